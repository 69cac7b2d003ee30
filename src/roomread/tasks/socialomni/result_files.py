"""SocialOmni's result files: the legacy JSON, the tables of arXiv v3, the hosted runner's exports, and plain tables."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from roomread.analysis.metrics import metric_file
from roomread.io import Column, Row, Table, parse_seconds
from roomread.io.values import truth_word
from roomread.request import Reply
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile

#: The fact that marks an uncovered item for which a file has no line.
NOT_GENERATED = "not_generated"

Decide = Callable[[str | None], bool | None]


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


def line_key(item: str) -> str:
    return f"{item}:line"


def step_key(item: str, step: int) -> str:
    return f"{item}@{step}"


def who(file: PredictionsFile) -> Iterator[ImportedReply]:
    table = file.read(PLAIN, _HOSTED, _LEGACY_WHO)
    if "raw_response" not in table.columns:
        yield from _hosted(file, table, "who") if "task" in table.columns else file.plain(table)
        return
    for line in table:
        item, skipped = file.item(line), line.get("skip_reason")
        if "block" in skipped:
            yield ImportedReply(item, Reply(item, status="refused", error=skipped))
        else:
            yield ImportedReply(item, _reply(item, line.get("raw_response"), skipped))


def when(file: PredictionsFile) -> Iterator[ImportedReply]:
    table = file.read(PLAIN, _HOSTED, _LEGACY_TURNS, _V3_WHEN)
    if "reply" in table.columns or "task" in table.columns:
        yield from _hosted(file, table, "when") if "task" in table.columns else file.plain(table)
    elif "q1_response" in table.columns:
        yield from (
            ImportedReply(item, _legacy_decision(item, line)) for item, line in _legacy_rows(file, table).items()
        )
    else:
        for line in table:
            item, failed = file.item(line), truth_word(line.get("request_failed")) in ("true", "1")
            yield ImportedReply(item, _reply(item, line.get("q1_prediction"), "the request failed" if failed else ""))


def how(file: PredictionsFile, decide: Decide) -> Iterator[ImportedReply]:
    table = file.read((*PLAIN, Column("decision")), _HOSTED, _LEGACY_TURNS, _COVERED)
    if "task" in table.columns:
        yield from _hosted(file, table, "when")
        yield from _hosted(file, table, "how")
    elif "q1_response" in table.columns:
        for item, line in _legacy_rows(file, table).items():
            decision = _legacy_decision(item, line)
            grades = {"q2_score": _grade(line, "q2_score", line.get("q2_score"))} if line.get("q2_score") else {}
            yield from _with_line(item, decision, line.get("q2_response"), grades, decide, line.get("error"))
    else:
        yield from _lines(file, table, decide)


def stream(file: PredictionsFile, decide: Decide) -> Iterator[ImportedReply]:
    """A row for each step, or only for the last one: the first yes, or the no with which the clip ended."""
    steps: dict[str, list[tuple[float, str]]] = {}
    for line in file.read((*PLAIN, Column("seconds"))):
        seconds = line.parse("seconds", parse_seconds)
        steps.setdefault(file.item(line, seconds), []).append((seconds, line.get("reply")))
    for item, replies in steps.items():
        for step, (seconds, text) in enumerate(sorted(replies), 1):
            facts = {"step": step, "seconds": seconds, "steps": len(replies)}
            yield ImportedReply(item, Reply(step_key(item, step), text, facts=facts))
            if decide(text) is not False:
                break


def _lines(file: PredictionsFile, table: Table, decide: Decide) -> Iterator[ImportedReply]:
    decisions = {}
    for line in table:
        item = file.item(line)
        decisions[item] = line.get("decision") if "decision" in table.columns else "Yes"
        headers = {header: match for header in line.others if (match := _SCORE_COLUMN.fullmatch(header))}
        cells = {header: (line.others[header] or "").strip() for header in headers}
        grades = {m[1] or m[2]: _grade(line, h, cells[h]) if cells[h] else None for h, m in headers.items()}
        text = line.get("reply") or line.get("candidate")
        yield from _with_line(item, Reply(item, decisions[item]), text, grades, decide)
    absent = [row["id"] for row in file.rows if row["id"] not in decisions]
    if absent and all(map(decide, decisions.values())):
        file.remarks.append(
            f"The file holds only covered replies, so the other {len(absent)} items count as not covered, "
            "and q_gold is unknown."
        )
        yield from (ImportedReply(item, Reply(item, "", facts={NOT_GENERATED: True})) for item in absent)


def _with_line(
    item: str, decision: Reply, line: str, grades: dict[str, Any], decide: Decide, error: str = ""
) -> Iterator[ImportedReply]:
    if not line and decision.status == "ok" and not decide(decision.text):
        yield ImportedReply(item, Reply(item, decision.text, facts={NOT_GENERATED: True}))
        return
    yield ImportedReply(item, decision)
    yield ImportedReply(item, _reply(line_key(item), line, "" if line else error), grades)


def _hosted(file: PredictionsFile, table: Table, task: str) -> Iterator[ImportedReply]:
    for line in (line for line in table if line.get("task") == task):
        item, failed = file.item(line, task), truth_word(line.get("request_success")) in ("false", "0")
        key = line_key(item) if task == "how" else item
        yield ImportedReply(item, _reply(key, line.get("text"), "the request failed" if failed else ""))


def _legacy_rows(file: PredictionsFile, table: Table) -> dict[str, Row]:
    """The legacy code adds an item again when it retries it, and leaves the failed row in place."""
    rows: dict[str, Row] = {}
    for number, line in enumerate(table):
        is_retry = line.get("id") in rows and rows[line.get("id")].get("error")
        rows[file.item(line, number if is_retry else None)] = line
    return rows


def _legacy_decision(item: str, line: Row) -> Reply:
    return _reply(item, line.get("q1_response"), "" if line.get("q1_response") else line.get("error"))


def _reply(key: str, text: str, error: str) -> Reply:
    return Reply(key, status="failed", error=error) if error else Reply(key, text)


def _grade(line: Row, header: str, text: str) -> int:
    grade = metric_file("response_quality", "rubric").level(text)
    if grade is None:
        raise line.error(f"cannot read {header} {text!r}. Write 0, 25, 50, 75 or 100, or nothing.")
    return int(grade)
