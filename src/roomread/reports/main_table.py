"""A paper's main table: a row for each model, and a column for each benchmark's headline figure."""

from collections.abc import Mapping
from typing import Any

from roomread.analysis.estimates import Metric
from roomread.analysis.formats import number, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.reports.collection import TaskRuns, versions_of, warnings_on
from roomread.reports.writing import Printed
from roomread.runs.loading import LoadedRun


def main_table(tasks: Mapping[str, TaskRuns]) -> Printed:
    titles = [task.title for task in tasks.values()]
    headers = {
        name: f"{task.title if titles.count(task.title) == 1 else f'{task.title} ({name})'} {readable(task.headline)}"
        for name, task in tasks.items()
    }
    rows: dict[str, dict[str, Any]] = {}
    caveats: dict[str, dict[str, list[str]]] = {}
    for name, task in tasks.items():
        for loaded, figure in zip(task.loaded_runs, _headlines(task), strict=True):
            model = _row_name(loaded)
            rows.setdefault(model, {"Model": model, **dict.fromkeys(headers.values())})[headers[name]] = figure
            for mark in map(str, loaded.results.caveats()):
                caveats.setdefault(mark, {}).setdefault(name, []).append(model)
    notes = [f"{mark.capitalize()}: {_where(named, tasks)}." for mark, named in caveats.items()]
    figures = [each for row in rows.values() for each in row.values() if isinstance(each, dict)]
    if any(each["low"] is None and each["value"] is not None for each in figures):
        notes.append(f"An interval needs {MIN_CLUSTERS} clusters, and scores that vary between them.")
    for model, row in rows.items():
        row["note"] = ", ".join(mark for mark, named in caveats.items() if any(model in own for own in named.values()))
    units = " or ".join(dict.fromkeys(task.loaded_runs[0].task.cluster_noun for task in tasks.values()))
    caption = f"Each model's score on each benchmark, with a 95% interval that is clustered by {units}."
    caption += " The best in each column is in bold." if len(rows) > 1 else ""
    warnings = warnings_on(tasks.values())
    versions = versions_of(list(tasks.values()))
    return Printed("main", caption, list(rows.values()), warnings, notes, is_main=True, task_version=versions)


def _headlines(task: TaskRuns) -> list[dict[str, Any] | None]:
    """The headline figures, with the best marked. Scores that are equal when rounded are all marked."""
    figures = [task.with_units(loaded.results.metrics).get(task.headline) for loaded in task.loaded_runs]
    known = [each for each in figures if each and each["value"] is not None]
    if len(known) > 1:
        pick = min if Metric(task.loaded_runs[0].task.metric).is_lower_better(task.headline) else max
        best = pick(known, key=lambda each: each["value"])
        for each in known:
            each["is_best"] = number(each["value"], each["unit"]) == number(best["value"], best["unit"])
    return figures


def _where(models: Mapping[str, list[str]], tasks: Mapping[str, TaskRuns]) -> str:
    """Describe in words which runs of each task are meant."""
    partly = {name for name, own in models.items() if len(own) < len(tasks[name].loaded_runs)}
    if not partly and len(models) == len(tasks):
        return "all of the runs"
    return "; ".join(
        tasks[name].title + (f" ({', '.join(own)})" if name in partly else "") for name, own in models.items()
    )


def _row_name(loaded: LoadedRun) -> str:
    return (
        loaded.label
        if loaded.label.startswith(loaded.model) and (loaded.label == loaded.model or loaded.is_condition)
        else f"{loaded.model} ({loaded.label})"
    )
