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
    if 0 < share < 1:
        variance = count / (count - 1) * float(np.sum((totals - share * sizes) ** 2)) / n**2
        # Clusters that look more even than chance do not add up to more than n items.
        effective = min(n, share * (1 - share) / variance) if variance else n
    else:
        # Identical scores say nothing of how alike a cluster's items are, so assume the worst.
        effective = n**2 / float(np.sum(sizes**2))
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


def _number(clusters: Sequence[Hashable]) -> tuple[NDArray[np.intp], int]:
    numbers: dict[Hashable, int] = {}
    codes = [numbers.setdefault(cluster, len(numbers)) for cluster in clusters]
    return np.array(codes, dtype=np.intp), len(numbers)


def _t(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))
