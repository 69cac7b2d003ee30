"""PIVOTSBench's own plot: the model's ratings against people's, in each dimension."""

from typing import TYPE_CHECKING

from roomread.analysis.plots import in_brackets, new_figure, short
from roomread.tasks.benchmark import PlottedTask

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def confusions(task: PlottedTask) -> "Figure | None":
    import numpy as np

    shown = [run for run in task.runs if any(outcome.prediction is not None for outcome in run.outcomes)]
    if not shown or task.has_other_class:
        return None
    figure = new_figure(9, 0.6 + 1.9 * len(shown))
    for run, panel in zip(shown, figure.subfigures(len(shown), squeeze=False)[:, 0], strict=True):
        panel.suptitle(short(run.label), x=0.01, ha="left", fontsize=9)
        for dimension, axes in zip("PIVOTS", panel.subplots(1, 6, sharey=True), strict=True):
            counts = np.zeros((5, 5), int)
            for outcome in (o for o in run.outcomes if o.row["dimension"] == dimension and o.prediction is not None):
                counts[outcome.row["score"] + 2, outcome.prediction + 2] += 1
            axes.imshow(counts, cmap="Blues", origin="lower", vmin=0, vmax=max(1, counts.max()), extent=(-2.5, 2.5) * 2)
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if count > counts.max() / 2 else "black"
                axes.text(column - 2, row - 2, count or "", ha="center", va="center", fontsize=7, color=colour)
            axes.set(title=dimension, xticks=range(-2, 3), yticks=range(-2, 3), xlabel="model")
            axes.set_ylabel("people" if dimension == "P" else "")
    figure.suptitle(f"{task.name}: ratings by dimension. {in_brackets(task.caveats)}", fontsize=10)
    return figure
