"""The leaderboard as one piece of HTML, for the static page and for the app."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

from roomread.analysis.formats import interval, number
from roomread.analysis.metrics import figure_meaning, figure_title
from roomread.reports import papers
from roomread.reports.pages import render
from roomread.tasks.base import Task, title_of
from roomread.tasks.benchmark import Benchmark
from roomread.tasks.registry import BENCHMARKS, benchmark_of, benchmark_tasks

BOARDS = "leaderboard.json"
OVERALL = "overall"

_FIGURES = 4
_STATED = {
    "weights": "Weights",
    "size": "Size",
    "trained_on_benchmark": "Trained on it",
    "inputs": "Inputs",
    "frames": "Frames",
    "prompt": "Prompt",
    "date": "Date",
}
_RANGES = {"fraction": (0, 1), "points": (0, 100), "correlation": (-1, 1)}
_NO_SUBMISSIONS: dict[str, Any] = {"boards": [], "unranked": [], "units": {}}

BoardEntry = Mapping[str, Any]


def leaderboard_html(boards: Mapping[str, Any], *, is_page: bool = False) -> str:
    tasks = {
        name: task for name, task in benchmark_tasks().items() if not task.reader.is_optional or name in boards["tasks"]
    }
    views = [_task_view(task, boards["tasks"].get(name, _NO_SUBMISSIONS)) for name, task in tasks.items()]
    cards = [_card(benchmark, views) for benchmark in BENCHMARKS]
    template = "leaderboard.html.jinja" if is_page else "boards.html.jinja"
    return render(template, script="boards.js", cards=cards, views=views, caveat=boards["caveat"])


def _task_view(task: Task, own: Mapping[str, Any]) -> dict[str, Any]:
    reported = papers.reported_entries(task.name)
    units = own["units"] or {name: each["unit"] for entry in reported for name, each in entry["metrics"].items()}
    units = dict(list(units.items())[:_FIGURES]) or {"accuracy": "fraction"}
    tables = []
    # The standard protocol's fullest board comes first.
    for board in sorted(
        own["boards"], key=lambda each: (each["terms"]["protocol"] != "standard", -len(each["entries"]))
    ):
        terms = board["terms"]
        judged = f", judged by {' and '.join(terms['judges'])}" if terms["judges"] else ""
        about = f"The {terms['protocol']} protocol{judged}, on {terms['items']} items ({terms['data']})."
        tables.append(_table(task, "Rescored submissions", about, _ranked(board["entries"], next(iter(units))), units))
        tables.append(
            _table(task, "Baselines", "Answers that use no model, on the same items.", board["baselines"], units)
        )
    if reported:
        about = (
            f"From {papers.source_of(task.name)}. Their prompts differ, so they are never ranked with rescored rows."
        )
        tables.append(_table(task, "Reported, and not rescored", about, reported, units))
    tables.append(_table(task, "Not ranked", "These cannot be compared with a board.", own["unranked"], units))
    tables = [table for table in tables if table["rows"]]
    return {
        "name": task.name,
        "title": title_of(task),
        "summary": task.summary,
        "tables": tables,
        "sets": list(
            dict.fromkeys([OVERALL, *(column["set"] for each in tables for column in each["columns"] if column["set"])])
        ),
        "has_submissions": any(board["entries"] for board in own["boards"]),
        "why_no_reported": None if reported else papers.why_none_reported(task.name),
        "key": [
            (figure_title(task.metric, name), figure_meaning(task.metric, name))
            for name in units
            if tables and figure_meaning(task.metric, name)
        ],
    }


def _ranked(entries: Sequence[BoardEntry], figure: str) -> list[dict[str, Any]]:
    """Rank a board's entries. Ranks do not change when the page's filters hide rows."""
    values = [-(entry["metrics"][figure]["value"] or 0) for entry in entries]
    ordered = sorted(values)
    ranked = [{**each, "rank": 1 + bisect.bisect_left(ordered, own)} for each, own in zip(entries, values, strict=True)]
    return sorted(ranked, key=lambda entry: entry["rank"])


def _table(
    task: Task, title: str, about: str, entries: Sequence[BoardEntry], units: Mapping[str, str]
) -> dict[str, Any]:
    """Each column belongs to a set: the overall figures, or one grouping's. One set is shown at a time."""
    headline = next(iter(units))
    columns: list[dict[str, Any]] = [
        {
            "set": OVERALL,
            "title": figure_title(task.metric, name),
            "unit": unit,
            "cells": [e["metrics"].get(name) for e in entries],
        }
        for name, unit in units.items()
        if any(name in entry["metrics"] for entry in entries)
    ]
    groups = dict.fromkeys(
        (by, name) for each in entries for by, named in each.get("groups", {}).items() for name in named
    )
    for by, name in groups:
        cells = [entry.get("groups", {}).get(by, {}).get(name) for entry in entries]
        heading = f"{name} {by}" if name.isdecimal() else papers.group_title(name)
        columns.append({"set": by, "title": heading, "unit": units[headline], "cells": cells})
    sets = list(dict.fromkeys(column["set"] for column in columns))
    stated = [key for key in _STATED if any(entry.get("statement", {}).get(key) for entry in entries)]
    rows = [
        {
            **{key: entry.get(key) for key in ("rank", "model", "link", "file_link", "why_unranked", "is_human")},
            "weights": entry.get("statement", {}).get("weights", ""),
            "stated": [entry.get("statement", {}).get(key) or "-" for key in stated],
            "figures": [_cell(column["cells"][at], column["unit"]) for column in columns],
        }
        for at, entry in enumerate(entries)
    ]
    return {
        "title": title,
        "about": about,
        "columns": columns,
        "first_set": sets[0] if sets else OVERALL,
        "stated": [_STATED[key] for key in stated],
        "rows": rows,
    }


def _cell(figure: BoardEntry | None, unit: str) -> dict[str, Any] | None:
    if not figure or figure["value"] is None:
        return None
    cell = {"value": figure["value"], "text": number(figure["value"], unit)}
    cell["interval"] = "" if figure.get("low") is None else interval(figure, unit)
    if unit in _RANGES and figure["value"] >= _RANGES[unit][0]:
        lowest, highest = _RANGES[unit]
        ends = [figure["value"]] * 2 if figure.get("low") is None else [figure["low"], figure["high"]]
        at, low, high = (
            round(100 * (max(lowest, each) - lowest) / (highest - lowest), 1) for each in (figure["value"], *ends)
        )
        cell["bar"] = {"at": at, "left": low, "width": round(high - low, 1)}
    return cell


def _card(benchmark: Benchmark, views: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    own = [view for view in views if benchmark_of(view["name"]) is benchmark]

    def leader(title: str) -> dict[str, Any] | None:
        for view in own:
            for table in (each for each in view["tables"] if each["title"].startswith(title)):
                if rows := [row for row in table["rows"] if row["figures"][0] and not row["is_human"]]:
                    best, column = max(rows, key=lambda row: row["figures"][0]["value"]), table["columns"][0]
                    figure = column["title"].lower() if column["set"] == OVERALL else f"accuracy on {column['title']}"
                    score = best["figures"][0]["text"] + ("%" if column["unit"] == "fraction" else "")
                    return {
                        "model": best["model"],
                        "score": score,
                        "on": f"{figure}, {view['title']}" if len(own) > 1 else figure,
                    }
        return None

    return {"benchmark": benchmark, "views": own, "rescored": leader("Rescored"), "reported": leader("Reported")}
