"""The difference between two systems on the same items, with the cluster as the unit."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

_LEAST_CLUSTERS = 5
_LEVEL, _POWER = 0.05, 0.8


def compute(
    first: Sequence[float], second: Sequence[float], clusters: Sequence[Hashable], span: float | None = None
) -> dict[str, float | None]:
    """The mean of the second's scores minus that of the first's."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    codes, gains = [numbers[cluster] for cluster in clusters], np.subtract(second, first, dtype=float)
    without = (gains.sum() - np.bincount(codes, gains)) / np.maximum(1, len(gains) - np.bincount(codes))
    return jackknife_test(float(gains.mean()), without.tolist(), span)


def jackknife_test(
    difference: float | None, without: Sequence[float | None], span: float | None = None
) -> dict[str, float | None]:
    """A t-test from the difference with each cluster left out in turn. `span` is the width of the figure's range.

    `detectable` is the smallest true difference that such data shows four times in five.
    """
    values, count = np.array(without, float), len(without)
    found = {"difference": difference, **dict.fromkeys(("low", "high", "p", "detectable"))}
    if difference is None or count < _LEAST_CLUSTERS or np.isnan(values).any():
        return found
    if np.ptp(values) > 1e-12:
        error, critical = math.sqrt((count - 1) * np.var(values)), float(stdtrit(count - 1, 1 - _LEVEL / 2))
        p = float(2 * stdtr(count - 1, -abs(difference) / error))
        half, detectable = critical * error, (critical + float(stdtrit(count - 1, _POWER))) * error
    elif span is not None:
        # All the clusters agree, which leaves no spread to go by. This share of others might still not.
        half = detectable = span * (1 - (_LEVEL / 2) ** (1 / count))
        p = 1.0 if abs(difference) < 1e-12 else 2 * 0.5**count
    else:
        return found
    limit = math.inf if span is None else span
    bounds = {"low": max(-limit, difference - half), "high": min(limit, difference + half)}
    return {**found, **bounds, "p": p, "detectable": detectable}


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction, which bounds the chance of any false alarm among them. None stays None."""
    order = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(order):
        adjusted[at] = highest = max(highest, min(1.0, p * (len(order) - rank)))
    return adjusted
