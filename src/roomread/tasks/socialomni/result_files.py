"""SocialOmni's result files: the legacy JSON, the tables of arXiv v3, the hosted runner's exports, and plain tables."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from roomread.analysis.metrics import metric_file
from roomread.io import Column, Row, Table, parse_seconds
from roomread.io.values import truth_word
from roomread.request import Reply
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile

#: The fact that marks an uncovered item for which a file has no line.
NOT_GENERATED = "not_generated"

Decide = Callable[[str | None], bool | None]
#: A line's grade by each judge. None where the judge gave none.
_Grades = dict[str, int | None]


class _Step(NamedTuple):
    seconds: float
    reply: str


def _optional(*names: str) -> tuple[Column, ...]:
    return tuple(Column(name, required=False) for name in names)


_LEGACY_WHO = (Column("id"), Column("raw_response"), *_optional("skip_reason"))
_LEGACY_TURNS = (
    Column("id", ("video_id",)),
    Column("q1_response"),
    *_optional("q1_prediction", "q2_response", "q2_score", "error"),
)
_V3_WHEN = (Column("id", ("item_id",)), Column("q1_prediction"), *_optional("model", "request_failed"))
_COVERED = (Column("id", ("item_id",)), Column("candidate"), *_optional("model", "decision"))
_HOSTED = (Column("id", ("sample_id",)), Column("task"), Column("text"), *_optional("request_success"))
_SCORE_COLUMN = re.compile(r"score[ _](.+)|scores\.(.+)\.score", re.IGNORECASE)
_REQUEST_FAILED = "the request failed"


def line_key(item: str) -> str:
    return f"{item}:line"


def step_key(item: str, step: int) -> str:
    return f"{item}@{step}"


def who(file: PredictionsFile) -> Iterator[ImportedReply]:
    table = file.read(PLAIN, _HOSTED, _LEGACY_WHO)
    if "raw_response" in table.columns:
        yield from _legacy_speakers(file, table)
    elif "task" in table.columns:
        yield from _hosted(file, table, "who")
    else:
        yield from file.plain(table)


def when(file: PredictionsFile) -> Iterator[ImportedReply]:
    table = file.read(PLAIN, _HOSTED, _LEGACY_TURNS, _V3_WHEN)
    if "task" in table.columns:
        yield from _hosted(file, table, "when")
    elif "reply" in table.columns:
        yield from file.plain(table)
    elif "q1_response" in table.columns:
        for item, row in _legacy_rows(file, table).items():
            yield ImportedReply(item, _legacy_decision(item, row))
    else:
        yield from _v3_decisions(file, table)


def how(file: PredictionsFile, decide: Decide) -> Iterator[ImportedReply]:
    table = file.read((*PLAIN, Column("decision")), _HOSTED, _LEGACY_TURNS, _COVERED)
    if "task" in table.columns:
        yield from _hosted(file, table, "when")
        yield from _hosted(file, table, "how")
    elif "q1_response" in table.columns:
        yield from _legacy_turns(file, table, decide)
    else:
        yield from _table_turns(file, table, decide)


def stream(file: PredictionsFile, decide: Decide) -> Iterator[ImportedReply]:
    """A row for each step, or only for the last one: the first yes, or the no with which the clip ended."""
    steps_by_item: dict[str, list[_Step]] = {}
    for row in file.read((*PLAIN, Column("seconds"))):
        seconds = row.parse("seconds", parse_seconds)
        item = file.item(row, seconds)
        steps_by_item.setdefault(item, []).append(_Step(seconds, row.get("reply")))
    for item, steps in steps_by_item.items():
        for number, step in enumerate(sorted(steps), 1):
            facts = {"step": number, "seconds": step.seconds, "steps": len(steps)}
            yield ImportedReply(item, Reply(step_key(item, number), step.reply, facts=facts))
            if decide(step.reply) is not False:
                break


def _table_turns(file: PredictionsFile, table: Table, decide: Decide) -> Iterator[ImportedReply]:
    """A plain table of decisions and lines, or arXiv v3's table of covered replies."""
    decisions = {}
    for row in table:
        item = file.item(row)
        decisions[item] = row.get("decision") if "decision" in table.columns else "Yes"
        line = row.get("reply") or row.get("candidate")
        yield from _turn(item, Reply(item, decisions[item]), line, _grades(row), decide)

    absent_items = [data_row["id"] for data_row in file.rows if data_row["id"] not in decisions]
    if absent_items and all(decide(decision) for decision in decisions.values()):
        file.remarks.append(
            f"The file holds only covered replies, so the other {len(absent_items)} items count as not covered, "
            "and q_gold is unknown."
        )
        for item in absent_items:
            yield _not_generated(item, "")


def _turn(
    item: str, decision: Reply, line: str, grades: _Grades, decide: Decide, error: str = ""
) -> Iterator[ImportedReply]:
    """An item's decision whether to speak, and the line that it would say."""
    if not line and decision.status == "ok" and not decide(decision.text):
        yield _not_generated(item, decision.text)
        return
    yield ImportedReply(item, decision)
    yield ImportedReply(item, _reply_unless_missing(line_key(item), line, error), grades)


def _not_generated(item: str, decision: str | None) -> ImportedReply:
    return ImportedReply(item, Reply(item, decision, facts={NOT_GENERATED: True}))


def _hosted(file: PredictionsFile, table: Table, task: str) -> Iterator[ImportedReply]:
    for row in table:
        if row.get("task") != task:
            continue
        item = file.item(row, task)
        key = line_key(item) if task == "how" else item
        if truth_word(row.get("request_success")) in ("false", "0"):
            yield ImportedReply(item, Reply(key, status="failed", error=_REQUEST_FAILED))
        else:
            yield ImportedReply(item, Reply(key, row.get("text")))


def _v3_decisions(file: PredictionsFile, table: Table) -> Iterator[ImportedReply]:
    for row in table:
        item = file.item(row)
        if truth_word(row.get("request_failed")) in ("true", "1"):
            yield ImportedReply(item, Reply(item, status="failed", error=_REQUEST_FAILED))
        else:
            yield ImportedReply(item, Reply(item, row.get("q1_prediction")))


def _legacy_speakers(file: PredictionsFile, table: Table) -> Iterator[ImportedReply]:
    for row in table:
        item = file.item(row)
        skip_reason = row.get("skip_reason")
        if "block" in skip_reason:
            reply = Reply(item, status="refused", error=skip_reason)
        elif skip_reason:
            reply = Reply(item, status="failed", error=skip_reason)
        else:
            reply = Reply(item, row.get("raw_response"))
        yield ImportedReply(item, reply)


def _legacy_turns(file: PredictionsFile, table: Table, decide: Decide) -> Iterator[ImportedReply]:
    for item, row in _legacy_rows(file, table).items():
        grades: _Grades = {}
        if row.get("q2_score"):
            grades["q2_score"] = _grade(row, "q2_score", row.get("q2_score"))
        yield from _turn(item, _legacy_decision(item, row), row.get("q2_response"), grades, decide, row.get("error"))


def _legacy_rows(file: PredictionsFile, table: Table) -> dict[str, Row]:
    """The legacy code adds an item again when it retries it, and leaves the failed row in place."""
    rows: dict[str, Row] = {}
    for number, row in enumerate(table):
        earlier_row = rows.get(row.get("id"))
        is_retry = earlier_row is not None and earlier_row.get("error")
        item = file.item(row, request=number if is_retry else None)
        rows[item] = row
    return rows


def _legacy_decision(item: str, row: Row) -> Reply:
    return _reply_unless_missing(item, row.get("q1_response"), row.get("error"))


def _reply_unless_missing(key: str, text: str, error: str) -> Reply:
    """A legacy row has one error for both of its requests, so it counts only where the text is missing."""
    if error and not text:
        return Reply(key, status="failed", error=error)
    return Reply(key, text)


def _grades(row: Row) -> _Grades:
    grades: _Grades = {}
    for header, cell in row.others.items():
        match = _SCORE_COLUMN.fullmatch(header)
        if match:
            judge = match[1] or match[2]
            text = (cell or "").strip()
            grades[judge] = _grade(row, header, text) if text else None
    return grades


def _grade(row: Row, header: str, text: str) -> int:
    grade = metric_file("response_quality", "rubric").level(text)
    if grade is None:
        raise row.error(f"cannot read {header} {text!r}. Write 0, 25, 50, 75 or 100, or nothing.")
    return int(grade)
