"""A model's ratings on a scale, against people's mean ratings. A missing rating is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Ratings = Sequence[float | None]

BOUNDS = {"spearman": (-1.0, 1.0), "pearson": (-1.0, 1.0), "mae": (0.0, np.inf)}
UNITS = {"spearman": "correlation", "pearson": "correlation", "mae": "number", "bias": "number"}
LOWER_IS_BETTER = ("mae",)

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "spearman": ("Spearman's rho", "the rank correlation with people's ratings"),
    "pearson": ("Pearson's r", "the linear correlation with people's ratings"),
    "mae": ("Mean error", "the mean distance from people's rating; lower is better"),
    "bias": ("Bias", "the model's mean rating minus people's"),
}


def counted(predictions: Ratings, references: Ratings, **others: Any) -> dict[str, NDArray[np.bool_]]:
    return dict.fromkeys(UNITS, ~np.isnan(np.array(predictions, float) + np.array(references, float)))


def compute(predictions: Ratings, references: Ratings, scales: Sequence[str] | None = None) -> dict[str, float | None]:
    """Each score is the mean of the scales' own, since pooling them would reward knowing which scale runs higher."""
    model = np.array(predictions, float)
    people = np.array(references, float)
    scale_of_item = np.array(scales or [""] * len(model))
    has_both = ~np.isnan(model + people)
    scores_by_scale = []
    for scale in np.unique(scale_of_item[has_both]):
        is_scored = has_both & (scale_of_item == scale)
        scores_by_scale.append(_scores(model[is_scored], people[is_scored]))
    return {name: _mean_over_scales(scores_by_scale, name) for name in UNITS}


def _mean_over_scales(scores_by_scale: Sequence[dict[str, float]], name: str) -> float | None:
    if not scores_by_scale:
        return None
    mean = np.mean([scores[name] for scores in scores_by_scale])
    return None if np.isnan(mean) else float(mean)


def _scores(model: NDArray[np.float64], people: NDArray[np.float64]) -> dict[str, float]:
    return {
        "spearman": _correlation(rankdata(model.round(9)), rankdata(people.round(9))),
        "pearson": _correlation(model, people),
        "mae": float(np.abs(model - people).mean()),
        "bias": float((model - people).mean()),
    }


def _correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    both_vary = min(np.ptp(x), np.ptp(y)) > 1e-9
    return float(np.corrcoef(x, y)[0, 1]) if both_vary else np.nan
