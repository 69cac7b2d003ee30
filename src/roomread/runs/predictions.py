"""Replies that were made elsewhere: a table of `id` and `reply`, or a result file of MimeQA's scripts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath

from roomread import io
from roomread.modules import metric_file
from roomread.tasks.base import Row, Task

_PLAIN = (io.Column("id"), io.Column("reply"))
_OFFICIAL = (
    io.Column("file", ("file_name",)),
    io.Column("question"),
    io.Column("generated_response"),
    io.Column("auto_eval", required=False),
)


@dataclass(frozen=True)
class Prediction:
    item: str
    reply: str
    #: The verdict that the file brought with it.
    verdict: bool | None = None


def read_predictions(path: Path, task: Task, rows: Sequence[Row]) -> list[Prediction]:
    table = io.read_table(path, _PLAIN, _OFFICIAL)
    predictions = list(_by_id(table, rows) if "reply" in table.columns else _by_question(table, task, rows))
    if not predictions:
        raise io.InputError(f"{path}: every reply is empty. Give a file that holds a model's replies.")
    return predictions


def _by_id(table: io.Table, rows: Sequence[Row]) -> Iterator[Prediction]:
    known = {row["id"] for row in rows}
    places: dict[str, str] = {}
    for line in table:
        item = line.require("id")
        # An apostrophe is how a spreadsheet keeps an id such as -35BPX from becoming a formula.
        item = item if item in known else item.removeprefix("'")
        if item not in known:
            nearest = get_close_matches(item, known, n=1, cutoff=0.5) or [rows[0]["id"]]
            raise line.error(
                f"unknown id {item!r}. This split's ids look like {nearest[0]!r}; check the id, --data and --split."
            )
        if item in places:
            twin = f" The data repeats this id, and its second question is {item + '#2'!r}." * (f"{item}#2" in known)
            raise line.error(f"the id {item!r} is repeated from {places[item]}. Keep one reply for it.{twin}")
        places[item] = line.place
        if (reply := line.cells["reply"]) is not None:
            yield Prediction(item, reply.strip())


def _by_question(table: io.Table, task: Task, rows: Sequence[Row]) -> Iterator[Prediction]:
    """These files have no ids. Rows are paired by video and question, never by position as the scripts do."""
    waiting: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        waiting[row["video_id"], io.plain_name(row["question"])].append(row["id"])
    for line in table:
        key = PureWindowsPath(line.require("file")).stem, io.plain_name(line.require("question"))
        if not waiting.get(key):
            fault = "is repeated" if key in waiting else "is not in the data"
            raise line.error(
                f"the question {line.get('question')!r} about {line.get('file')} {fault}. "
                "Remove the row, or check --data."
            )
        item = waiting[key].pop(0)
        # The scripts write every row from the start, so an empty response was never asked.
        if reply := line.get("generated_response"):
            yield Prediction(item, reply, _verdict(line, task))


def _verdict(line: io.Row, task: Task) -> bool | None:
    if not task.judged or not line.get("auto_eval"):
        return None
    verdict = metric_file(task.metric, "rubric").verdict_word(line.get("auto_eval"))
    if verdict is None:
        raise line.error(f"cannot read Auto Eval {line.get('auto_eval')!r}. Write True or False, or nothing.")
    return bool(verdict)
