"""The plots that every task has, and each benchmark's own. A function gives None where the runs hold nothing for it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from roomread.analysis.formats import label
from roomread.analysis.plots import COLOURS, draw_point, in_brackets, legend, rows_figure, series, short
from roomread.reports.collection import BASELINE, REPORTED, RUN, TaskRuns
from roomread.reports.curves import curve
from roomread.tasks.benchmark import TaskPlot
from roomread.tasks.registry import BENCHMARKS, benchmark_of

Tasks = Mapping[str, TaskRuns]
#: A plot's name, the task or benchmark that it is about, and what draws it.
Drawing = tuple[str, str, Callable[[], Figure | None]]

_GREY = "#777777"
_KINDS = {
    RUN: {"color": COLOURS[0]},
    BASELINE: {"color": _GREY},
    REPORTED: {"color": _GREY, "markerfacecolor": "white"},
}
_MOST_GROUPS = 40


def available(tasks: Tasks) -> Iterator[Drawing]:
    for name, task in tasks.items():
        for draw in (scores, curve, groups):
            yield draw.__name__, name, partial(draw, task)
        for plot in own_plots(task):
            yield plot.draw.__name__, name, partial(plot.draw, task.plotted)
        yield "ablation", name, partial(ablation, task)
    for benchmark in BENCHMARKS:
        own = {name: task.plotted for name, task in tasks.items() if benchmark_of(name) is benchmark}
        for overview in benchmark.overview_plots:
            yield overview.__name__, benchmark.name, partial(overview, own)


def own_plots(task: TaskRuns) -> list[TaskPlot]:
    benchmark = benchmark_of(task.name)
    return [plot for plot in benchmark.task_plots if plot.task in (None, task.name)] if benchmark else []


def comparisons(tasks: Tasks) -> Iterator[Drawing]:
    for name, task in tasks.items():
        yield "compare", name, partial(lambda task: _differences(task, task.comparisons), task)


def scores(task: TaskRuns) -> Figure | None:
    entries = [each for each in task.entries if each.figures.get(task.headline, {}).get("value") is not None]
    if not entries:
        return None
    names = [each.label + (" (reported)" if each.kind == REPORTED else "") for each in entries]
    has_intervals = any(each.figures[task.headline]["low"] is not None for each in entries)
    figure, axes = _rows_of(task, names, task.headline, "with its 95% interval" if has_intervals else "no intervals")
    if not has_intervals:  # Without 0 in view, small differences would fill the axis.
        axes.axvline(0, color=_GREY, linewidth=0.8)
    for at, entry in enumerate(entries):
        draw_point(axes, at, entry.figures[task.headline], is_labelled=True, **_KINDS[entry.kind])
    return figure


def groups(task: TaskRuns, most_each: float = math.inf) -> Figure | None:
    """A grouping with more than `most_each` groups is left out."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    unplotted = benchmark.unplotted_groupings if (benchmark := benchmark_of(task.name)) else ()
    for loaded in task.loaded_runs:
        for by, named in loaded.results.groups.items():
            if 1 < len(named) <= most_each and by not in unplotted:
                for name, each in named.items():
                    if each[task.headline]["value"] is not None:
                        found.setdefault((by, name), {})[loaded.label] = task.with_units(each)[task.headline]
    if not (keys := list(found)[:_MOST_GROUPS]):
        return None
    names = [f"{by}: {name}".replace("_", " ") for by, name in keys]
    figure, axes = _rows_of(task, names, task.headline, "by group", each_row=len(task.loaded_runs))
    for place, loaded in enumerate(task.loaded_runs):
        shift = (place - (len(task.loaded_runs) - 1) / 2) * 0.7 / len(task.loaded_runs)
        shown = [(at, found[key][loaded.label]) for at, key in enumerate(keys) if loaded.label in found[key]]
        for count, (at, value) in enumerate(shown):
            draw_point(axes, at + shift, value, label=None if count else short(loaded.label), **series(place))
    legend(figure)
    return figure


def ablation(task: TaskRuns) -> Figure | None:
    return _differences(task, task.ablations)


def _differences(task: TaskRuns, compared: Sequence[Mapping[str, Any]]) -> Figure | None:
    found = [(each["run"], each["metrics"][task.headline]) for own in compared for each in own["comparisons"]]
    if not (found := [(name, each) for name, each in found if each["value"] is not None]):
        return None
    figure, axes = _rows_of(task, [name for name, _ in found], task.headline, f"minus that of {compared[0]['base']}")
    axes.axvline(0, color="black", linewidth=0.8)
    for at, (_, each) in enumerate(found):
        draw_point(axes, at, {**each, "unit": task.units[task.headline]}, is_labelled=True, color=COLOURS[0])
    return figure


def _rows_of(task: TaskRuns, names: Sequence[str], name: str, how: str, each_row: int = 1) -> tuple[Figure, Any]:
    figure, axes = rows_figure(names, task.title, in_brackets(task.caveats), each_row)
    axes.set_xlabel(f"{label(name, task.units[name])}, {how}")
    return figure, axes
