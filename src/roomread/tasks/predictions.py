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
        self.path = path
        self.rows = rows
        #: The model's name, from `--name` or else from the file.
        self.name = name
        #: Notes for the user about how the file was read.
        self.remarks: list[str] = []
        row_ids = [row["id"] for row in rows]
        self._known_ids = io.KnownIds([*ids, *row_ids])
        #: Where each item's request was read, to name that place if it comes again.
        self._places: dict[tuple[str, object], str] = {}

    def read(self, *layouts: Sequence[io.Column]) -> io.Table:
        """With a `model` column that names several, only the rows of the one that `--name` picks."""
        table = io.read_table(self.path, *layouts)
        models = list(dict.fromkeys(line.get("model") for line in table if line.get("model")))
        if len(models) > 1:
            self._check_name_among(models)
            return io.Table(table.columns, [line for line in table if line.get("model") == self.name])
        if not self.name:
            self.name = models[0] if models else None
        return table

    def item(self, line: io.Row, request: object = None) -> str:
        """A line's id, which must be known, and come once for each `request`."""
        item = line.id_among("id", self._known_ids) or line.get("id")[:200]
        if item not in self._known_ids:
            nearest = get_close_matches(item, self._known_ids, n=1, cutoff=0.5)
            example = nearest[0] if nearest else self.rows[0]["id"]
            raise line.error(
                f"unknown id {item!r}. This split's ids look like {example!r}; check the id, --data and --split."
            )
        earlier_place = self._places.get((item, request))
        if earlier_place:
            message = f"the id {item!r} is repeated from {earlier_place}. Keep one reply for it."
            second_id = f"{item}#2"
            if second_id in self._known_ids:
                message += f" The data repeats this id, and its second question is {second_id!r}."
            raise line.error(message)
        self._places[item, request] = line.place
        return item

    def plain(self, table: io.Table) -> Iterator[ImportedReply]:
        """Yield one reply for each item. A null reply means that the item was not asked."""
        for line in table:
            item = self.item(line)
            reply = line.cells["reply"]
            if reply is not None:
                yield ImportedReply(item, Reply(item, reply.strip()))

    def _check_name_among(self, models: Sequence[str]) -> None:
        if self.name in models:
            return
        hint = unknown("model", self.name, models) if self.name else f"It has: {', '.join(models)}."
        raise InputError(f"{self.path} holds several models. Pick one with --name. {hint}")
