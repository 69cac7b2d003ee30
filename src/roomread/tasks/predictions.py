"""Files of replies that were made elsewhere. Each task knows its own official ones."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from roomread import io
from roomread.errors import InputError, unknown
from roomread.request import Reply

PLAIN = (io.Column("id"), io.Column("reply"))


@dataclass(frozen=True)
class ImportedReply:
    item: str
    reply: Reply
    #: The verdicts that the file brought with it, by judge.
    verdicts: Mapping[str, Any] = field(default_factory=dict)


class PredictionsFile:
    def __init__(self, path: Path, rows: Sequence[Mapping[str, Any]], ids: Collection[str], name: str | None) -> None:
        """`rows` are the items to score, and `ids` all that the data knows, which a file may hold too."""
        self.path, self.rows, self.name = path, rows, name
        #: Notes for the user about how the file was read.
        self.remarks: list[str] = []
        self._known = io.KnownIds([*ids, *(row["id"] for row in rows)])
        self._places: dict[tuple[str, object], str] = {}

    def read(self, *layouts: Sequence[io.Column]) -> io.Table:
        """With a `model` column that names several, only the rows of the one that `--name` picks."""
        table = io.read_table(self.path, *layouts)
        models = dict.fromkeys(line.get("model") for line in table if line.get("model"))
        if len(models) > 1:
            if self.name not in models:
                wrong = unknown("model", self.name, models) if self.name else f"It has: {', '.join(models)}."
                raise InputError(f"{self.path} holds several models. Pick one with --name. {wrong}")
            return io.Table(table.columns, [line for line in table if line.get("model") == self.name])
        self.name = self.name or next(iter(models), None)
        return table

    def item(self, line: io.Row, request: object = None) -> str:
        """A line's id, which must be known, and come once for each `request`."""
        item = line.id_among("id", self._known) or line.get("id")[:200]
        if item not in self._known:
            nearest = get_close_matches(item, self._known, n=1, cutoff=0.5) or [self.rows[0]["id"]]
            raise line.error(
                f"unknown id {item!r}. This split's ids look like {nearest[0]!r}; check the id, --data and --split."
            )
        if earlier := self._places.get((item, request)):
            message = f"the id {item!r} is repeated from {earlier}. Keep one reply for it."
            if f"{item}#2" in self._known:
                message += f" The data repeats this id, and its second question is {item + '#2'!r}."
            raise line.error(message)
        self._places[item, request] = line.place
        return item

    def plain(self, table: io.Table) -> Iterator[ImportedReply]:
        """Yield one reply for each item. A null reply means that the item was not asked."""
        for line in table:
            item = self.item(line)
            if (reply := line.cells["reply"]) is not None:
                yield ImportedReply(item, Reply(item, reply.strip()))
