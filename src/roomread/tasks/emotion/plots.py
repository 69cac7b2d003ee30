"""The emotion tasks' own plot: each emotion's mean share, for models and for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from roomread.analysis.plots import in_brackets, legend, rows_figure, series, short
from roomread.tasks.benchmark import PlottedTask

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def emotions(task: PlottedTask) -> "Figure | None":
    import numpy as np

    from roomread.analysis.intervals import MIN_CLUSTERS

    shown = [run for run in task.runs if "emotions" in run.results.tables]
    if not shown:
        return None
    names = [row["emotion"] for row in shown[0].results.tables["emotions"]]
    figure, axes = rows_figure(names, f"{task.title}: each emotion's mean share", in_brackets(task.caveats), len(shown))
    places, by_dialogue = np.arange(len(names)), all(each.results.clusters >= MIN_CLUSTERS for each in shown)
    for place, run in enumerate(shown):
        rated = [(o, own) for o in run.outcomes if o.prediction and (own := o.reference)]
        units = [outcome.row["dialogue" if by_dialogue else "id"] for outcome, _ in rated]
        if any(len(outcome.row["labels"]) != len(names) for outcome in run.outcomes):
            continue
        if place == 0:
            means, errors = _mean_percent([people for _, people in rated], units)
            axes.barh(places, means, 0.8, color="#dcdcdc", label="people")
            axes.errorbar(means, places - 0.3, xerr=errors, linestyle="", color="#555555", linewidth=1)
        means, errors = _mean_percent([outcome.prediction for outcome, _ in rated], units)
        shift = -0.3 + 0.7 * (place + 1) / (len(shown) + 0.5)
        axes.errorbar(
            means, places + shift, xerr=errors, linestyle="", linewidth=1, label=short(run.label), **series(place)
        )
    axes.set_xlim(left=0)
    axes.set_xlabel(f"%, with a 95% interval over {'dialogues' if by_dialogue else 'utterances'}")
    legend(figure)
    return figure


def _mean_percent(shares: Sequence[Sequence[float]], units: Sequence[str]) -> tuple[Any, Any]:
    """Each column's mean, and half of its interval by a jackknife over the units."""
    import numpy as np
    from scipy import stats

    values, (_, codes, sizes) = 100 * np.array(shares), np.unique(units, return_inverse=True, return_counts=True)
    np.add.at(totals := np.zeros((len(sizes), values.shape[1])), codes, values)
    if len(sizes) < 2:
        return values.mean(0), None
    without = (values.sum(0) - totals) / (len(values) - sizes)[:, None]
    return values.mean(0), stats.t.ppf(0.975, len(sizes) - 1) * np.sqrt((len(sizes) - 1) * without.var(0))
