"""The result files that MimeQA's official scripts write."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath

from roomread.analysis.metrics import metric_file
from roomread.io import Column, Row, Table, plain_name
from roomread.io.values import truth_word
from roomread.request import Reply
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile

_RESULT_FILE = (
    Column("file", ("file_name",)),
    Column("question"),
    Column("generated_response"),
    Column("auto_eval", required=False),
)

#: By video and question, the items that no line has answered yet.
_WaitingItems = dict[tuple[str, str], list[str]]


def read_replies(file: PredictionsFile) -> Iterator[ImportedReply]:
    """The replies in a script's result file, or in a plain table of `id` and `reply`."""
    table = file.read(PLAIN, _RESULT_FILE)
    return file.plain(table) if "reply" in table.columns else _read_by_question(table, file)


def _read_by_question(table: Table, file: PredictionsFile) -> Iterator[ImportedReply]:
    """The scripts' files have no ids. Rows are paired by video and question, never by position as the scripts do."""
    waiting: _WaitingItems = defaultdict(list)
    for row in file.rows:
        waiting[row["video_id"], plain_name(row["question"])].append(row["id"])
    for line in table:
        item = _take_item(line, waiting)
        reply = line.get("generated_response")
        # The scripts write every row from the start, so an empty response was never asked.
        if reply:
            yield ImportedReply(item, Reply(item, reply), _verdicts(line))


def _take_item(line: Row, waiting: _WaitingItems) -> str:
    video = PureWindowsPath(line.require("file")).stem
    key = (video, plain_name(line.require("question")))
    if not waiting.get(key):
        problem = "is repeated" if key in waiting else "is not in the data"
        raise line.error(
            f"the question {line.get('question')!r} about {line.get('file')} {problem}. "
            "Remove the row, or check --data."
        )
    return waiting[key].pop(0)


def _verdicts(line: Row) -> dict[str, bool]:
    """The verdict of the script's own judge, by that judge's name."""
    written = line.get("auto_eval")
    verdict = metric_file("judged_accuracy", "rubric").verdict_word(truth_word(written))
    if verdict is not None:
        return {"Auto Eval": verdict}
    if written:
        raise line.error(f"cannot read Auto Eval {written!r}. Write True or False, or nothing.")
    return {}
