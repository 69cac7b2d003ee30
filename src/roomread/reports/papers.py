"""The rows that the benchmarks' papers report, in the forms that tables and the leaderboard take."""

from collections.abc import Mapping
from typing import Any

from roomread.tasks.benchmark import PaperColumn
from roomread.tasks.registry import BENCHMARKS, benchmark_of


def is_papers_data(task: str, items: int, is_partial: bool, kind: str) -> bool:
    """Whether a run scored the very items that its benchmark's paper did."""
    benchmark = benchmark_of(task)
    expected = benchmark.paper_items.get(task, items) if benchmark else items
    return not is_partial and items == expected and kind == "benchmark"


def reported(column: PaperColumn) -> dict[str, dict[str, Any]]:
    """By model, a figure without an interval, on the scale that results use."""
    scale = 100 if column.unit == "fraction" else 1
    return {
        model: {"value": row[column.title] / scale, "low": None, "high": None, "unit": column.unit}
        for model, row in _reported(column.task)["rows"].items()
        if column.title in row
    }


def reported_overall(task: str, figure: str) -> dict[str, dict[str, Any]]:
    return next((reported(each) for each in _columns(task) if (each.figure, each.group) == (figure, None)), {})


def reported_entries(task: str) -> list[dict[str, Any]]:
    """A task's reported rows in the form of a leaderboard's entries, the best first."""
    entries: dict[str, dict[str, Any]] = {}
    for column in _columns(task):
        for model, figure in reported(column).items():
            weights = "proprietary" if model in _reported(task)["proprietary"] else "open"
            new = {"model": model, "metrics": {}, "groups": {}, "is_human": model == "Human", "first": figure["value"]}
            entry = entries.setdefault(model, {**new, "statement": {} if model == "Human" else {"weights": weights}})
            if column.group:
                entry["groups"].setdefault(column.group[0], {})[column.group[1]] = figure
            else:
                entry["metrics"][column.figure] = figure
    return sorted(entries.values(), key=lambda entry: -entry["first"])


def why_none_reported(task: str) -> str:
    benchmark = benchmark_of(task)
    return (benchmark and benchmark.why_none_reported) or "None of the four papers has a table of scores for this task."


def group_title(name: str) -> str:
    titles = {group: title for benchmark in BENCHMARKS for group, title in benchmark.group_titles.items()}
    first, *rest = name.split(" ")
    words = " ".join([titles.get(first, first.replace("_", " ")), *rest])
    return words[:1].upper() + words[1:]


def source_of(task: str) -> str:
    return str(_reported(task)["source"])


def _columns(task: str) -> list[PaperColumn]:
    return [column for benchmark in BENCHMARKS for column in benchmark.columns if column.task == task]


def _reported(task: str) -> Mapping[str, Any]:
    benchmark = benchmark_of(task)
    assert benchmark, "only a benchmark's columns have reported rows"
    return benchmark.reported
