"""A training's checkpoints as a curve over its steps."""

from typing import Any

from matplotlib.figure import Figure

from roomread.analysis.formats import label
from roomread.analysis.plots import in_brackets, legend, new_figure, series, short
from roomread.reports.collection import TaskRuns
from roomread.runs.loading import LoadedRun
from roomread.runs.naming import STEP


def curve(task: TaskRuns) -> Figure | None:
    """Plot scores against training steps. Runs belong to one training if their names differ only in the step."""
    trainings: dict[str, dict[int, LoadedRun]] = {}
    for loaded in task.loaded_runs:
        name = next(filter(STEP.search, (loaded.model, loaded.label)), "")
        if name and loaded.results.metrics[task.headline]["value"] is not None:
            *_, step = STEP.finditer(name)
            training = (name[: step.start()] + name[step.end() :]).strip("/-_ ")
            folder = loaded.run.folder.path.resolve()
            if loaded.is_condition:
                training += f" {folder.name}"
            elif not training:  # `ScoreCallback` keeps each training's steps in one folder.
                training = next(
                    (each.parent.name for each in (folder, *folder.parents) if STEP.fullmatch(each.name)), ""
                )
            trainings.setdefault(training.strip() or "checkpoints", {})[int(step[1])] = loaded
    if not any(len(steps) > 1 for steps in trainings.values()):
        return None
    unit = task.units[task.headline]
    scale, figure = 100 if unit == "fraction" else 1, new_figure(6.4, 3.8)
    axes = figure.subplots()
    for place, (name, loaded_runs) in enumerate(trainings.items()):
        points: dict[int, Any] = {
            step: loaded_runs[step].results.metrics[task.headline] for step in sorted(loaded_runs)
        }
        axes.plot(list(points), [scale * each["value"] for each in points.values()], label=short(name), **series(place))
        if bounded := {step: each for step, each in points.items() if each["low"] is not None}:
            low, high = ([scale * each[end] for each in bounded.values()] for end in ("low", "high"))
            axes.fill_between(list(bounded), low, high, color=series(place)["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel="training step", ylabel=f"{label(task.headline, unit)}, with its 95% interval")
    axes.locator_params(axis="x", integer=True)
    axes.grid()
    figure.suptitle(f"{task.title}\n{in_brackets(task.caveats)}".strip(), fontsize=10)
    legend(figure)
    return figure
