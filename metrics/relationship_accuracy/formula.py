"""Agreement on ratings from -2 to 2. A missing prediction is None."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

Ratings = Sequence[float | None]
Keys = Sequence[Hashable] | None

BOUNDS = {
    **dict.fromkeys(("accuracy", "within_one", "commonest_label"), (0.0, 1.0)),
    "mae": (0.0, 4.0),
    "weighted_kappa": (-1.0, 1.0),
}
UNITS = {"mae": "number", "weighted_kappa": "number"}

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
    "within_one": ("Within one", "the share of ratings at most one point from people's"),
    "commonest_label": ("Commonest label", "what always giving the commonest rating would score"),
    "mae": ("Mean error", "the mean distance from people's rating; lower is better"),
    "bias": ("Bias", "the model's mean rating minus people's"),
    "weighted_kappa": ("Weighted kappa", "agreement beyond chance, with near misses counted in part"),
}


def item_scores(
    predictions: Ratings, references: Ratings, dimensions: Keys = None, pairs: Keys = None
) -> dict[str, NDArray[np.float64]]:
    """Each item's part in the figures that are shares of items. NaN leaves it out."""
    said, gold = np.array(predictions, float), np.array(references, float)
    shares = {} if pairs is None else {"direction": _direction(said, gold, pairs)}
    # A mean over dimensions is a share of items only if the dimensions are of one size.
    if np.ptp(np.bincount(_codes(dimensions, len(gold)))) == 0:
        shares |= {"accuracy": (said == gold).astype(float), "within_one": (np.abs(said - gold) <= 1).astype(float)}
    return shares


def counted(predictions: Ratings, **others: object) -> dict[str, NDArray[np.bool_]]:
    return dict.fromkeys(("mae", "weighted_kappa"), ~np.isnan(np.array(predictions, float)))


def compute(
    predictions: Ratings, references: Ratings, dimensions: Keys = None, pairs: Keys = None
) -> dict[str, float | None]:
    """Shares are the unweighted mean over the dimensions. A missing prediction is wrong, and is in no error."""
    return compute_without([np.array([], int)], predictions, references, dimensions, pairs)[0]


def compute_without(
    sets: Sequence[NDArray[np.intp]],
    predictions: Ratings,
    references: Ratings,
    dimensions: Keys = None,
    pairs: Keys = None,
) -> list[dict[str, float | None]]:
    """The figures without each set of items, from sums. A pair's two items lie in the same set."""
    said, gold = np.array(predictions, float), np.array(references, float)
    codes, error, given = _codes(dimensions, len(gold)), np.abs(said - gold), ~np.isnan(said)
    told = np.full(len(gold), np.nan) if pairs is None else _direction(said, gold, pairs)
    tallies = np.column_stack([error == 0, error <= 1, *(gold == label for label in range(-2, 3))])
    moments = np.nan_to_num([given, error, error**2, said, gold * given, said**2 + gold**2, ~np.isnan(told), told]).T

    def by_dimension(at: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.eye(codes.max() + 1)[codes[at]].T @ tallies[at]

    all_tallies, all_moments = by_dimension(np.arange(len(gold))), moments.sum(0)
    return [_figures(all_tallies - by_dimension(at), all_moments - moments[at].sum(0), pairs) for at in sets]


def _figures(tallies: NDArray[np.float64], moments: NDArray[np.float64], pairs: Keys) -> dict[str, float | None]:
    tallies = tallies[tallies[:, 2:].any(1)]
    if not len(sizes := tallies[:, 2:].sum(1)):
        return {}
    given, error, squared_error, said, gold, squares, differing, told = moments.tolist()
    by_chance = squares - 2 * said * gold / given if given else 0
    figures = {
        "accuracy": float(np.mean(tallies[:, 0] / sizes)),
        "within_one": float(np.mean(tallies[:, 1] / sizes)),
        "mae": error / given if given else None,
        "weighted_kappa": 1 - squared_error / by_chance if by_chance else None,
        "commonest_label": float(np.mean(tallies[:, 2:].max(1) / sizes)),
    }
    return figures if pairs is None else {**figures, "direction": told / differing if differing else None}


def _direction(said: NDArray[np.float64], gold: NDArray[np.float64], pairs: Sequence[Hashable]) -> NDArray[np.float64]:
    """On one item of each pair whose two labels differ: whether the predictions differ the same way."""
    last = dict(zip(pairs, range(len(pairs)), strict=True))
    other = np.fromiter(map(last.__getitem__, pairs), int, len(pairs))
    return np.where(gold != gold[other], np.sign(said - said[other]) == np.sign(gold - gold[other]), np.nan)


def _codes(keys: Keys, count: int) -> NDArray[np.int_]:
    if keys is None:
        return np.zeros(count, int)
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(numbers.__getitem__, keys), int, count)
