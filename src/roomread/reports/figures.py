"""The plots that every task has, and each benchmark's own. A function gives None where the runs hold nothing for it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from roomread.analysis.formats import label
from roomread.analysis.plots import COLOURS, draw_point, in_brackets, legend, rows_figure, series, short
from roomread.experiments.paired import Comparison
from roomread.reports.collection import Origin, TaskRuns, Tasks
from roomread.reports.curves import curve
from roomread.reports.explorer import Group
from roomread.reports.table import Score
from roomread.tasks.benchmark import TaskPlot
from roomread.tasks.registry import BENCHMARKS, benchmark_of

_GREY = "#777777"
_POINT_STYLES: dict[Origin, dict[str, Any]] = {
    Origin.RUN: {"color": COLOURS[0]},
    Origin.BASELINE: {"color": _GREY},
    Origin.REPORTED: {"color": _GREY, "markerfacecolor": "white"},
}
_MOST_GROUPS = 40
# The part of a row's height over which the runs' points are spread.
_ROW_SPREAD = 0.7


class Plot(NamedTuple):
    #: Its name for `export --table`.
    name: str
    #: The name of the task or the benchmark that it is about.
    subject: str
    draw: Callable[[], Figure | None]


def report_plots(tasks: Tasks) -> list[Plot]:
    plots = []
    for name, task in tasks.items():
        plots.append(Plot("scores", name, partial(scores, task)))
        plots.append(Plot("curve", name, partial(curve, task)))
        plots.append(Plot("groups", name, partial(groups, task)))
        plots += [Plot(plot.draw.__name__, name, partial(plot.draw, task.plotted)) for plot in benchmark_plots(task)]
        plots.append(Plot("ablation", name, partial(_ablation, task)))
    for benchmark in BENCHMARKS:
        plotted = {name: task.plotted for name, task in tasks.items() if benchmark_of(name) is benchmark}
        plots += [Plot(draw.__name__, benchmark.name, partial(draw, plotted)) for draw in benchmark.overview_plots]
    return plots


def export_plots(tasks: Tasks) -> list[Plot]:
    """A report's plots and the comparisons, which it leaves out because its runs need not be comparable."""
    comparisons = [Plot("compare", name, partial(_comparison, task)) for name, task in tasks.items()]
    return [*report_plots(tasks), *comparisons]


def benchmark_plots(task: TaskRuns) -> list[TaskPlot]:
    """The plots that a task's benchmark has for it."""
    benchmark = benchmark_of(task.name)
    if benchmark is None:
        return []
    return [plot for plot in benchmark.task_plots if plot.task in (None, task.name)]


def scores(task: TaskRuns) -> Figure | None:
    """The headline score of each run, baseline and reported model."""
    rows = []
    for row in task.score_rows:
        if task.headline in row.scores and row.scores[task.headline].value is not None:
            rows.append(row)
    if not rows:
        return None
    names = [f"{row.label} (reported)" if row.origin is Origin.REPORTED else row.label for row in rows]
    has_intervals = any(row.scores[task.headline].low is not None for row in rows)
    figure, axes = _rows_figure(task, names, "with its 95% interval" if has_intervals else "no intervals")
    if not has_intervals:  # Without 0 in view, small differences would fill the axis.
        axes.axvline(0, color=_GREY, linewidth=0.8)
    for position, row in enumerate(rows):
        draw_point(axes, position, asdict(row.scores[task.headline]), is_labelled=True, **_POINT_STYLES[row.origin])
    return figure


def groups(task: TaskRuns, largest_grouping: float = math.inf) -> Figure | None:
    """Each run's headline score in each group. A grouping with more groups than `largest_grouping` is left out."""
    scores_by_group = _group_scores(task, largest_grouping)
    shown_groups = list(scores_by_group)[:_MOST_GROUPS]
    if not shown_groups:
        return None
    run_count = len(task.loaded_runs)
    names = [str(group).replace("_", " ") for group in shown_groups]
    figure, axes = _rows_figure(task, names, "by group", points_each_row=run_count)
    for run_number, loaded in enumerate(task.loaded_runs):
        shift = (run_number - (run_count - 1) / 2) * _ROW_SPREAD / run_count
        legend_label: str | None = short(loaded.label)
        for position, group in enumerate(shown_groups):
            score = scores_by_group[group].get(loaded.label)
            if score:
                draw_point(axes, position + shift, asdict(score), label=legend_label, **series(run_number))
                legend_label = None  # Only a run's first point goes into the legend.
    legend(figure)
    return figure


def _group_scores(task: TaskRuns, largest_grouping: float) -> dict[Group, dict[str, Score]]:
    """The headline scores that are known, by group and by the run's label."""
    benchmark = benchmark_of(task.name)
    unplotted = benchmark.unplotted_groupings if benchmark else ()
    scores_by_group: dict[Group, dict[str, Score]] = {}
    for loaded in task.loaded_runs:
        for grouping, estimates_by_name in loaded.results.groups.items():
            if grouping in unplotted or not 1 < len(estimates_by_name) <= largest_grouping:
                continue
            for name, estimates in estimates_by_name.items():
                score = Score.of(estimates[task.headline], task.headline_unit)
                if score.value is not None:
                    scores_by_group.setdefault(Group(grouping, name), {})[loaded.label] = score
    return scores_by_group


def _ablation(task: TaskRuns) -> Figure | None:
    return _differences(task, task.ablations)


def _comparison(task: TaskRuns) -> Figure | None:
    return _differences(task, task.comparisons)


def _differences(task: TaskRuns, comparisons: Sequence[Comparison]) -> Figure | None:
    names = []
    differences = []
    for comparison in comparisons:
        for compared in comparison.comparisons:
            difference = Score.of(compared.metrics[task.headline], task.headline_unit)
            if difference.value is not None:
                names.append(compared.run)
                differences.append(difference)
    if not differences:
        return None
    figure, axes = _rows_figure(task, names, f"minus that of {comparisons[0].base}")
    axes.axvline(0, color="black", linewidth=0.8)
    for position, difference in enumerate(differences):
        draw_point(axes, position, asdict(difference), is_labelled=True, color=COLOURS[0])
    return figure


def _rows_figure(
    task: TaskRuns, names: Sequence[str], axis_remark: str, points_each_row: int = 1
) -> tuple[Figure, Any]:
    """An empty figure with a row for each name and the headline score along it, and its axes."""
    figure, axes = rows_figure(names, task.title, in_brackets(task.plotted.caveats), points_each_row)
    axes.set_xlabel(f"{label(task.headline, task.headline_unit)}, {axis_remark}")
    return figure, axes
