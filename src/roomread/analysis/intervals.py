"""95% intervals that treat a clip as the unit, since questions about one clip tend to fail together."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Interval = tuple[float, float] | tuple[None, None]

MIN_CLUSTERS = 5


def share_interval(scores: Sequence[float], clusters: Sequence[Hashable]) -> Interval:
    """Wilson's interval on the effective sample size, with t on one less than the number of clusters."""
    codes, count = _number(clusters)
    if count < MIN_CLUSTERS:
        return None, None
    sizes, totals = np.bincount(codes), np.bincount(codes, weights=scores)
    n = len(codes)
    share = float(totals.sum() / n)
    effective = n / _design_effect(sizes, totals)
    weight = _t(count) ** 2 / effective
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def jackknife_interval(
    statistic: Callable[[NDArray[np.intp]], float | None],
    clusters: Sequence[Hashable],
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Interval:
    """Leave one cluster out at a time. `statistic` is given the positions of the items to use."""
    codes, count = _number(clusters)
    if count < MIN_CLUSTERS:
        return None, None
    value = statistic(np.arange(len(codes)))
    without = np.array([statistic(np.flatnonzero(codes != code)) for code in range(count)], dtype=float)
    # With no spread at all, the interval would claim certainty.
    if value is None or np.isnan(without).any() or np.ptp(without) == 0:
        return None, None
    half = _t(count) * math.sqrt((count - 1) * float(np.var(without)))
    return max(bounds[0], value - half), min(bounds[1], value + half)


def _design_effect(sizes: NDArray[np.intp], totals: NDArray[np.number]) -> float:
    """How many items it takes to tell as much as one independent item."""
    count, n = len(sizes), int(sizes.sum())
    share = float(totals.sum() / n)
    worst, rarer = float(np.sum(sizes**2)) / n, n * min(share, 1 - share)
    if rarer == 0:
        return worst
    # The jackknife's variance: the usual sandwich runs too small where clusters are few and unequal.
    variance = (count - 1) / count * float(np.sum(((totals - share * sizes) / (n - sizes)) ** 2))
    seen = variance * n / (share * (1 - share))
    # A few hits (or misses) say little of how they bunch, so the worst case gets the weight of half a one.
    return max(1.0, seen, (rarer * seen + worst / 2) / (rarer + 1 / 2))


def _number(clusters: Sequence[Hashable]) -> tuple[NDArray[np.intp], int]:
    numbers: dict[Hashable, int] = {}
    codes = [numbers.setdefault(cluster, len(numbers)) for cluster in clusters]
    return np.array(codes, dtype=np.intp), len(numbers)


def _t(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))
