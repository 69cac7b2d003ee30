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

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "spearman": ("Spearman's rho", "the rank correlation with people's ratings"),
    "pearson": ("Pearson's r", "the linear correlation with people's ratings"),
    "mae": ("Mean error", "the mean distance from people's rating; lower is better"),
    "bias": ("Bias", "the model's mean rating minus people's"),
}


def counted(predictions: Ratings, references: Ratings, **others: Any) -> dict[str, NDArray[np.bool_]]:
    return dict.fromkeys(UNITS, ~np.isnan(np.array(predictions, float) + np.array(references, float)))


def compute(predictions: Ratings, references: Ratings, scales: Sequence[str] | None = None) -> dict[str, float | None]:
    """Each figure is the mean of the scales' own, since pooling them would reward knowing which scale runs higher."""
    model, people = np.array(predictions, float), np.array(references, float)
    names, known = np.array(scales or [""] * len(model)), ~np.isnan(model + people)
    each = [
        _figures(model[known & (names == name)], people[known & (names == name)]) for name in np.unique(names[known])
    ]
    means = {name: np.mean([own[name] for own in each]) if each else np.nan for name in UNITS}
    return {name: None if np.isnan(mean) else float(mean) for name, mean in means.items()}


def _figures(model: NDArray[np.float64], people: NDArray[np.float64]) -> dict[str, float]:
    return {
        "spearman": _correlation(rankdata(model.round(9)), rankdata(people.round(9))),
        "pearson": _correlation(model, people),
        "mae": float(np.abs(model - people).mean()),
        "bias": float((model - people).mean()),
    }


def _correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if min(np.ptp(x), np.ptp(y)) > 1e-9 else np.nan
