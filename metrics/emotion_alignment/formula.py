"""How closely a model's distributions over emotions follow people's. One that is missing is None or empty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr
from scipy.stats import rankdata

Distributions = Sequence[Sequence[float] | None]
Names = Sequence[str] | None

BOUNDS = {"js_divergence": (0.0, 1.0)}
UNITS = {"spearman": "correlation", "pearson": "correlation", "js_divergence": "number"}

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "spearman": ("Spearman's rho", "the rank correlation with people's ratings"),
    "pearson": ("Pearson's r", "the linear correlation with people's ratings"),
    "js_divergence": ("JS divergence", "the distance between the model's emotions and people's; lower is better"),
    "top1": ("Top emotion", "the share of utterances at which the model's likeliest emotion is people's"),
}


def item_scores(
    predictions: Distributions, references: Distributions, labels: Names = None, only: Names = None
) -> dict[str, NDArray[np.float64]]:
    """Each item's part in the figures that are shares of items. NaN leaves it out."""
    model, people = matrices(predictions, references)
    return {"top1": _top1(model, people, _columns(labels, only))}


def counted(predictions: Distributions, references: Distributions, **others: Any) -> dict[str, NDArray[np.bool_]]:
    model, people = matrices(predictions, references)
    return dict.fromkeys(UNITS, ~np.isnan((model + people)[:, 0]))


def compute(
    predictions: Distributions, references: Distributions, labels: Names = None, only: Names = None
) -> dict[str, float | None]:
    """Correlations are over all the cells of utterances by labels, or by `only` those labels."""
    model, people = matrices(predictions, references)
    columns, both = _columns(labels, only), ~np.isnan(model + people).any(1)
    top1 = _top1(model, people, columns)
    model, people = model[both], people[both]
    divergence = _divergence(model, people)
    x, y = model[:, columns].ravel(), people[:, columns].ravel()
    return {
        "spearman": _pearson(rankdata(x), rankdata(y)),
        "pearson": _pearson(x, y),
        "js_divergence": float(divergence.mean()) if both.any() and only is None else None,
        "top1": None if np.isnan(top1).all() else float(np.nanmean(top1)),
    }


def compute_without(
    sets: Sequence[NDArray[np.intp]],
    predictions: Distributions,
    references: Distributions,
    labels: Names = None,
    only: Names = None,
) -> list[dict[str, float | None]]:
    """The correlations and the divergence without each set of items. Cells that are alike are counted together."""
    model, people = matrices(predictions, references)
    columns, both = _columns(labels, only), np.asarray(~np.isnan(model + people).any(1))
    divergence = np.where(both, _divergence(model, people), 0)
    (xs, x), (ys, y) = (np.unique(each[both][:, columns].ravel(), return_inverse=True) for each in (model, people))
    kinds, cells, totals = np.unique(x * len(ys) + y, return_inverse=True, return_counts=True)
    x, y = np.divmod(kinds, max(1, len(ys)))
    cells, rows = cells.reshape(-1, model[:, columns].shape[1]), np.cumsum(both) - 1
    count, total, results = int(both.sum()), divergence.sum(), []
    for at in sets:
        gone = rows[at[both[at]]]
        weights, left = totals - np.bincount(cells[gone].ravel(), minlength=len(kinds)), count - len(gone)
        across, down = np.bincount(x, weights, len(xs)), np.bincount(y, weights, len(ys))
        varies = np.count_nonzero(across) > 1 and np.count_nonzero(down) > 1
        # Tied cells share the middle of their ranks.
        ranks = np.cumsum(across) - across / 2, np.cumsum(down) - down / 2
        results.append(
            {
                "spearman": _weighted_pearson(ranks[0][x], ranks[1][y], weights) if varies else None,
                "pearson": _weighted_pearson(xs[x], ys[y], weights) if varies else None,
                "js_divergence": float((total - divergence[at].sum()) / left) if left and only is None else None,
            }
        )
    return results


def matrices(*columns: Distributions) -> list[NDArray[np.float64]]:
    """A row for each item that sums to 1, or is all NaN. Rounding lets equal shares tie."""
    width = max((len(each) for column in columns for each in column if each is not None), default=1) or 1
    absent = [np.nan] * width
    arrays = [np.array([absent if each is None or not len(each) else each for each in column]) for column in columns]
    return [np.round(array / array.sum(1, keepdims=True), 12) for array in arrays]


def _divergence(model: NDArray[np.float64], people: NDArray[np.float64]) -> NDArray[np.float64]:
    mixture = (model + people) / 2
    return (rel_entr(model, mixture) + rel_entr(people, mixture)).sum(1) / (2 * np.log(2))


def _weighted_pearson(x: NDArray[np.float64], y: NDArray[np.float64], weights: NDArray[np.intp]) -> float:
    shares = weights / weights.sum()
    x, y = x - x @ shares, y - y @ shares
    return round(float((x * y) @ shares / np.sqrt((x * x) @ shares * ((y * y) @ shares))), 14)


def _columns(labels: Names, only: Names) -> Any:
    return slice(None) if only is None or labels is None else [list(labels).index(name) for name in only]


def _top1(model: NDArray[np.float64], people: NDArray[np.float64], columns: Any) -> NDArray[np.float64]:
    """The share of the model's likeliest labels that are among people's, where one of those is in `columns`."""
    ours, theirs = (each == each.max(1, keepdims=True) for each in (model, people))
    hits = (ours & theirs).sum(1) / np.maximum(1, ours.sum(1))
    return np.where(theirs[:, columns].any(1), hits, np.nan)


def _pearson(x: NDArray[np.float64], y: NDArray[np.float64]) -> float | None:
    return round(float(np.corrcoef(x, y)[0, 1]), 14) if len(x) > 1 and np.ptp(x) > 0 and np.ptp(y) > 0 else None
