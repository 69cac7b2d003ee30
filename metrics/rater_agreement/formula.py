"""Agreement among raters. A unit's counts say how many of them chose each category."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = Sequence[Sequence[float]]

BOUNDS = dict.fromkeys(("alpha", "alpha_ordinal", "kappa"), (-1.0, 1.0))
UNITS = dict.fromkeys(BOUNDS, "number")


def item_scores(counts: Counts, ordered: bool = False) -> dict[str, NDArray[np.float64]]:
    """Each unit's part in the figures that are shares of units. NaN leaves out one with fewer than two ratings."""
    table = np.array(counts, float)
    return {"unanimity": np.where(table.sum(1) > 1, table.max(1) == table.sum(1), np.nan)}


def counted(counts: Counts, ordered: bool = False) -> dict[str, NDArray[np.bool_]]:
    return dict.fromkeys(BOUNDS, np.array(counts, float).sum(1) > 1)


def compute(counts: Counts, ordered: bool = False) -> dict[str, float | None]:
    """Krippendorff's alpha, unanimity and Fleiss' kappa. With `ordered`, the columns are a scale."""
    table = np.array(counts, float)
    table = table[table.sum(1) > 1]
    raters, totals = table.sum(1), table.sum(0)
    midranks = totals.cumsum() - totals / 2
    alphas = {"alpha": _alpha(table, 1 - np.eye(len(totals)))}
    if ordered:
        alphas["alpha_ordinal"] = _alpha(table, np.subtract.outer(midranks, midranks) ** 2)
    if not len(table):
        return {**alphas, "unanimity": None, "kappa": None}
    observed = np.mean((table * (table - 1)).sum(1) / (raters * (raters - 1)))
    kappa = _beyond_chance(observed, np.sum((table / raters[:, None]).mean(0) ** 2))
    return {**alphas, "unanimity": float(np.mean(table.max(1) == raters)), "kappa": kappa}


def cohen_kappa(first: Sequence[Any], second: Sequence[Any]) -> float | None:
    if not first:
        return None
    observed = np.mean([a == b for a, b in zip(first, second, strict=True)])
    return _beyond_chance(
        observed, sum(first.count(each) * second.count(each) for each in set(first)) / len(first) ** 2
    )


def _alpha(table: NDArray[np.float64], distances: NDArray[np.float64]) -> float | None:
    totals = table.sum(0)
    observed = np.sum(((table @ distances) * table).sum(1) / (table.sum(1) - 1))
    by_chance = totals @ distances @ totals
    return float(1 - observed * (totals.sum() - 1) / by_chance) if by_chance else None


def _beyond_chance(observed: Any, by_chance: Any) -> float | None:
    return float((observed - by_chance) / (1 - by_chance)) if by_chance < 1 - 1e-12 else None
