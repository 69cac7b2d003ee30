"""SocialOmni's own plots. Each function gives None where the runs hold nothing for it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from roomread.analysis.formats import label
from roomread.analysis.plots import COLOURS, draw_point, in_brackets, legend, new_figure, rows_figure, series, short
from roomread.tasks.benchmark import PlottedRun, PlottedTask

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROFILE = {"socialomni/who": "Who", "socialomni/when": "When", "socialomni/stream": "Stream", "socialomni/how": "How"}


def profile(tasks: Mapping[str, PlottedTask]) -> "Figure | None":
    shown = [tasks[name] for name in _PROFILE if name in tasks]
    labels = list(dict.fromkeys(run.label for task in shown for run in task.runs))
    if len(shown) < 2:
        return None
    names = [f"{_PROFILE[task.name]}: {label(*_headline_and_unit(task.runs[0]))}" for task in shown]
    figure, axes = rows_figure(
        names, "SocialOmni: who, when and how", in_brackets(*(task.caveats for task in shown)), each_row=len(labels)
    )
    axes.set_xlim(-3, 103)
    for place, name in enumerate(labels):
        shift = (place - (len(labels) - 1) / 2) * 0.7 / len(labels)
        values = [(at, _headline(task, name)) for at, task in enumerate(shown)]
        for count, (at, value) in enumerate((at, value) for at, value in values if value):
            draw_point(axes, at + shift, value, label=None if count else short(name), **series(place))
    legend(figure)
    return figure


def perception_and_generation(tasks: Mapping[str, PlottedTask]) -> "Figure | None":
    import numpy as np
    from scipy import stats

    if not {"socialomni/who", "socialomni/how"} <= tasks.keys():
        return None
    who, how = tasks["socialomni/who"], tasks["socialomni/how"]
    pairs = {run.label: (_headline(who, run.label), _headline(how, run.label)) for run in who.runs}
    points = {name: (100 * a["value"], b["value"]) for name, (a, b) in pairs.items() if a and b}
    if len(points) < 3:
        return None
    x, y = np.array(list(points.values())).T
    figure = new_figure(6.4, 4.2)
    axes = figure.subplots()
    for place, (name, point) in enumerate(points.items()):
        axes.plot(*point, linestyle="", label=short(name), **series(place))
    together = f"Spearman's rho {stats.spearmanr(x, y).statistic:.2f}" if np.ptp(x) and np.ptp(y) else "No correlation"
    title = f"{together} over {len(points)} models" + (", which is too few to rely on" if len(points) < 10 else "")
    axes.set(
        xlabel="Who: accuracy %",
        ylabel="How: q_joint",
        title=f"{title}\n{in_brackets(who.caveats, how.caveats)}".strip(),
    )
    axes.grid()
    legend(figure)
    return figure


def offsets(task: PlottedTask) -> "Figure | None":
    import numpy as np

    if task.has_other_class:
        return None
    found = {
        run.label: [
            o.prediction.seconds - o.row["seconds"]
            for o in run.outcomes
            if o.row["should_speak"] and o.prediction and o.prediction.seconds is not None
        ]
        for run in task.runs
    }
    if not (every := [offset for own in found.values() for offset in own]):
        return None
    figure = new_figure(7.2, 1.2 + 1.3 * len(found))
    rows = figure.subplots(len(found), sharex=True, squeeze=False)[:, 0]
    edges = np.arange(np.floor(min(*every, -3)) - 0.5, np.ceil(max(*every, 6)) + 1)
    for axes, run in zip(rows, task.runs, strict=True):
        settings = run.config.settings
        axes.axvspan(-settings["early_seconds"], settings["on_time_seconds"], color="#dff0e8", zorder=0)
        axes.hist(found[run.label], edges, color=COLOURS[0], rwidth=0.8)
        axes.margins(y=0.25)
        axes.set_title(short(run.label), loc="left", fontsize=9)
        axes.set_ylabel("items")
        axes.yaxis.get_major_locator().set_params(integer=True)
    rows[-1].set_xlabel("First yes minus the annotated time, in seconds. The shaded span is on time.")
    figure.suptitle(f"{task.name}\n{in_brackets(task.caveats)}".strip(), fontsize=10)
    return figure


def _headline_and_unit(run: PlottedRun) -> tuple[str, str]:
    return next(iter(run.results.units.items()))


def _headline(task: PlottedTask, run_label: str) -> Mapping[str, Any] | None:
    for run in task.runs:
        name, unit = _headline_and_unit(run)
        if run.label == run_label and run.results.metrics[name]["value"] is not None:
            return {**run.results.metrics[name], "unit": unit}
    return None
