"""`roomread.items`: a row for each item of each run."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.reports.collection import TaskRuns, Tasks, collect
from roomread.reports.items import item_scores, item_tokens, outcome_name, verdict_text
from roomread.runs.caveats import in_words
from roomread.runs.loading import LoadedRun, each_path
from roomread.runs.shown import frames_within
from roomread.runs.stored_run import StoredRun
from roomread.tasks.records import ScoredItem

#: Values by column. Between the first and the last columns stand the task's groupings and the data's further columns.
ItemRow = dict[str, Any]

_FIRST_COLUMNS = ("task", "model", "condition", "id", "clip")
_LAST_COLUMNS = (
    *("question", "reply", "prediction", "reference", "score", "state", "outcome", "verdict", "truncated"),
    *("tokens", "input_tokens", "output_tokens", "start_seconds", "end_seconds", "frame_seconds", "frames_in_span"),
    *("prompt", "note"),
)
_FIXED_COLUMNS = frozenset((*_FIRST_COLUMNS, *_LAST_COLUMNS))
_NUMBERS = ("score", "tokens", "input_tokens", "output_tokens", "start_seconds", "end_seconds", "frames_in_span")


def items(*runs: str | Path | Sequence[str | Path]) -> Any:
    """A pandas DataFrame with a row for each item of each run.

    Args:
        runs: The runs' folders. A folder of several runs stands for them all.

    Example:
        roomread.items("runs/a", "runs/b").groupby(["model", "category"]).score.mean()
    """
    return _data_frame(collect(each_path(runs)))


def item_rows(task: TaskRuns) -> list[ItemRow]:
    """Rows that all have the same columns."""
    rows: list[ItemRow] = []
    for loaded in task.loaded_runs:
        rows += _rows_of_run(task.name, loaded)
    columns = _column_order(rows)
    return [{column: row.get(column) for column in columns} for row in rows]


def as_parquet(tasks: Tasks) -> bytes:
    content = io.BytesIO()
    _data_frame(tasks).to_parquet(content, index=False)
    return content.getvalue()


def _data_frame(tasks: Tasks) -> Any:
    import pandas as pd

    rows = []
    for task in tasks.values():
        rows += item_rows(task)
    for column in ("prediction", "reference"):
        _give_one_type(rows, column)
    return pd.DataFrame(rows, columns=_column_order(rows)).astype(dict.fromkeys(_NUMBERS, float))


def _give_one_type(rows: Sequence[ItemRow], column: str) -> None:
    """One task answers with letters and another with numbers. A column that holds both becomes text."""
    filled = [row for row in rows if row[column] is not None]
    if len({type(row[column]) for row in filled}) > 1:
        for row in filled:
            row[column] = str(row[column])


def _column_order(rows: Sequence[ItemRow]) -> list[str]:
    columns = dict.fromkeys(column for row in rows for column in row)
    further = [column for column in columns if column not in _FIXED_COLUMNS]
    return [*_FIRST_COLUMNS, *further, *_LAST_COLUMNS]


def _rows_of_run(task_name: str, loaded: LoadedRun) -> Iterator[ItemRow]:
    about_run = {
        "task": task_name,
        "model": loaded.model if loaded.is_condition else loaded.label,
        "condition": loaded.condition,
        "note": in_words(loaded.results.caveats()),
    }
    scores = item_scores(loaded)
    tokens = item_tokens(loaded)
    for item in loaded.items:
        row = {
            **about_run,
            **_answer_columns(item),
            "score": scores.get(item.id),
            **_token_columns(tokens[item.id]),
            **_request_columns(loaded.run, item),
            **_further_columns(item),
        }
        yield {column: _without_surrogates(value) for column, value in row.items()}


def _answer_columns(item: ScoredItem) -> ItemRow:
    is_plain_reference = isinstance(item.reference, str | int | float)
    return {
        "id": item.id,
        "clip": item.row["video_id"],
        "question": item.shown.question,
        "reply": item.shown.replies if item.replies else None,
        "prediction": item.shown.prediction,
        "reference": item.reference if is_plain_reference else item.shown.reference,
        "state": item.state,
        "outcome": outcome_name(item),
        "verdict": verdict_text(item),
        "truncated": item.is_truncated,
    }


def _token_columns(tokens: Mapping[str, float]) -> ItemRow:
    counts = {kind: tokens.get(kind) for kind in ("input_tokens", "output_tokens")}
    total = sum(count for count in counts.values() if count)
    return {"tokens": total if tokens else None, **counts}


def _request_columns(run: StoredRun, item: ScoredItem) -> ItemRow:
    frame_seconds = run.frames_shown(item.row)
    start_seconds, end_seconds = item.span or (None, None)
    return {
        "start_seconds": start_seconds,
        "end_seconds": end_seconds,
        "frame_seconds": frame_seconds,
        "frames_in_span": frames_within(item.span, frame_seconds) if item.span and frame_seconds else None,
        "prompt": run.last_prompt(item.row),
    }


def _further_columns(item: ScoredItem) -> ItemRow:
    """The other cells of a user's table, and the item's groups. Neither replaces a fixed column."""
    columns = {name: value for name, value in item.row.get("table_cells", {}).items() if name not in _FIXED_COLUMNS}
    for grouping, group in item.groups.items():
        columns[f"group_{grouping}" if grouping in _FIXED_COLUMNS else grouping] = group
    return columns


def _without_surrogates(value: Any) -> Any:
    """Replace half of an emoji at the end of a reply, which pandas and Parquet refuse."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
