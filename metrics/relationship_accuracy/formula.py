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
    said, gold = np.array(predictions, float), np.array(references, float)
    codes, error = _codes(dimensions, len(gold)), np.abs(said - gold)
    sizes, given = np.bincount(codes), ~np.isnan(said)
    counts = np.bincount(codes * 5 + (gold + 2).astype(int), minlength=5 * len(sizes)).reshape(-1, 5)
    figures = {
        "accuracy": float(np.mean(np.bincount(codes, error == 0) / sizes)),
        "within_one": float(np.mean(np.bincount(codes, error <= 1) / sizes)),
        "mae": float(error[given].mean()) if given.any() else None,
        "weighted_kappa": _quadratic_kappa(said[given], gold[given]),
        "commonest_label": float(np.mean(counts.max(1) / sizes)),
    }
    if pairs is not None:
        told = _direction(said, gold, pairs)
        figures["direction"] = None if np.isnan(told).all() else float(np.nanmean(told))
    return figures


def _quadratic_kappa(said: NDArray[np.float64], gold: NDArray[np.float64]) -> float | None:
    by_chance = said.var() + gold.var() + (said.mean() - gold.mean()) ** 2 if len(said) else 0
    return float(1 - np.mean((said - gold) ** 2) / by_chance) if by_chance else None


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
