"""The difference between two systems on the same items, with the cluster as the unit."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

_LEAST_CLUSTERS = 5
_LEVEL = 0.05
_POWER = 0.8


def compute(
    first: Sequence[float], second: Sequence[float], clusters: Sequence[Hashable], span: float | None = None
) -> dict[str, float | None]:
    """The mean of the second's scores minus that of the first's."""
    code_by_cluster = {cluster: code for code, cluster in enumerate(dict.fromkeys(clusters))}
    codes = [code_by_cluster[cluster] for cluster in clusters]
    gains = np.subtract(second, first, dtype=float)
    sums_without = gains.sum() - np.bincount(codes, gains)
    counts_without = np.maximum(1, len(gains) - np.bincount(codes))
    return jackknife_test(float(gains.mean()), (sums_without / counts_without).tolist(), span)


def jackknife_test(
    difference: float | None, without: Sequence[float | None], span: float | None = None
) -> dict[str, float | None]:
    """A t-test from the difference with each cluster left out in turn. `span` is the width of the score's range.

    `detectable` is the smallest true difference that such data shows four times in five.
    """
    values = np.array(without, float)
    count = len(without)
    untested = {"difference": difference, "low": None, "high": None, "p": None, "detectable": None}
    if difference is None or count < _LEAST_CLUSTERS or np.isnan(values).any():
        return untested
    if np.ptp(values) > 1e-12:
        df = count - 1
        standard_error = math.sqrt(df * np.var(values))
        critical_t = float(stdtrit(df, 1 - _LEVEL / 2))
        p = float(2 * stdtr(df, -abs(difference) / standard_error))
        margin = critical_t * standard_error
        detectable = (critical_t + float(stdtrit(df, _POWER))) * standard_error
    elif span is not None:
        # All the clusters agree, which leaves no spread to go by. This share of others might still not.
        disagreeing_share = 1 - (_LEVEL / 2) ** (1 / count)
        p = 1.0 if abs(difference) < 1e-12 else 2 * 0.5**count
        margin = span * disagreeing_share
        detectable = margin
    else:
        return untested
    limit = math.inf if span is None else span
    low = max(-limit, difference - margin)
    high = min(limit, difference + margin)
    return {"difference": difference, "low": low, "high": high, "p": p, "detectable": detectable}


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction, which bounds the chance of any false alarm among them. None stays None."""
    smallest_first = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest_so_far = 0.0
    for rank, (p, position) in enumerate(smallest_first):
        remaining_tests = len(smallest_first) - rank
        highest_so_far = max(highest_so_far, min(1.0, p * remaining_tests))
        adjusted[position] = highest_so_far
    return adjusted
