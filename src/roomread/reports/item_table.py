"""`roomread.items`: a row for each item of each run."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.reports.collection import TaskRuns, collect, marks_of
from roomread.reports.items import Item, items_of
from roomread.runs.loading import LoadedRun, each_path
from roomread.runs.shown import frames_within

_FIRST = ("task", "model", "condition", "id", "clip")
_LAST = (
    *("question", "reply", "prediction", "reference", "score", "state", "outcome", "verdict", "truncated"),
    *("tokens", "input_tokens", "output_tokens", "start_seconds", "end_seconds", "frame_seconds", "frames_in_span"),
    *("prompt", "note"),
)
_NUMBERS = ("score", "tokens", "input_tokens", "output_tokens", "start_seconds", "end_seconds", "frames_in_span")


def items(*runs: str | Path | Sequence[str | Path]) -> Any:
    """A pandas DataFrame with a row for each item of each run.

    Args:
        runs: The runs' folders. A folder of several runs stands for them all.

    Example:
        roomread.items("runs/a", "runs/b").groupby(["model", "category"]).score.mean()
    """
    return data_frame(collect(each_path(runs)))


def item_rows(task: TaskRuns) -> list[dict[str, Any]]:
    rows = [_row(task, loaded, item) for loaded in task.loaded_runs for item in items_of(loaded)]
    names = _column_order(rows)
    return [{name: row.get(name) for name in names} for row in rows]


def data_frame(tasks: Mapping[str, TaskRuns]) -> Any:
    import pandas as pd

    rows = [row for task in tasks.values() for row in item_rows(task)]
    # One task answers with letters and another with numbers, and a column has one type.
    for name in ("prediction", "reference"):
        if len({type(row[name]) for row in rows} - {type(None)}) > 1:
            rows = [{**row, name: None if row[name] is None else str(row[name])} for row in rows]
    return pd.DataFrame(rows, columns=_column_order(rows)).astype(dict.fromkeys(_NUMBERS, float))


def as_parquet(tasks: Mapping[str, TaskRuns]) -> bytes:
    data_frame(tasks).to_parquet(content := io.BytesIO(), index=False)
    return content.getvalue()


def _column_order(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    groups = dict.fromkeys(name for row in rows for name in row if name not in _FIRST and name not in _LAST)
    return [*_FIRST, *groups, *_LAST]


def _row(task: TaskRuns, loaded: LoadedRun, item: Item) -> dict[str, Any]:
    run, row, outcome = loaded.run, item.row, item.result
    frames, reference = run.frames_shown(row), outcome.reference
    tokens = {name: item.tokens.get(name) for name in ("input_tokens", "output_tokens")}
    start, end = item.span or (None, None)
    own = {
        "task": task.name,
        "model": loaded.model if loaded.is_condition else loaded.label,
        "condition": loaded.condition,
        "id": row["id"],
        "clip": row["video_id"],
        "question": item.question,
        "reply": item.reply if outcome.replies else None,
        "prediction": item.prediction,
        "reference": reference if isinstance(reference, str | int | float) else item.reference,
        "score": item.score,
        "state": outcome.state,
        "outcome": item.outcome,
        "verdict": item.verdict,
        "truncated": outcome.is_truncated,
        "tokens": sum(filter(None, tokens.values())) if item.tokens else None,
        **tokens,
        "start_seconds": start,
        "end_seconds": end,
        "frame_seconds": frames,
        "frames_in_span": frames_within(item.span, frames) if item.span and frames else None,
        "prompt": run.last_prompt(row),
        "note": marks_of(loaded.results),
    }
    further = {name: value for name, value in row.get("table_cells", {}).items() if name not in own}
    groups = {f"group_{name}" if name in own else name: value for name, value in item.groups.items()}
    return {name: _whole(value) for name, value in {**own, **further, **groups}.items()}


def _whole(value: Any) -> Any:
    """Replace half of an emoji at the end of a reply, which pandas and Parquet refuse."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
