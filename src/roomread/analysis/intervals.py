"""95% intervals that treat a clip as the unit, since questions about one clip tend to fail together."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Interval = tuple[float, float] | tuple[None, None]

T = TypeVar("T")

MIN_CLUSTERS = 5
_MOST_REPLICATES = 500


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


def leave_one_out(
    statistic: Callable[[NDArray[np.intp]], T], clusters: Sequence[Hashable], contents: Sequence[Hashable] | None = None
) -> list[tuple[NDArray[np.intp], T]]:
    """Each cluster's positions, and `statistic` computed on all the other positions.

    `contents` identifies each item's values. Clusters with equal contents give equal results, so only one of them is
    computed.
    """
    members, everything = left_out_together(clusters, contents), np.arange(len(clusters))
    kinds = [_kind(at, contents) for at in members]
    results = {
        kind: statistic(np.delete(everything, at)) for kind, at in dict(zip(kinds, members, strict=True)).items()
    }
    return [(at, results[kind]) for kind, at in zip(kinds, members, strict=True)]


def left_out_together(clusters: Sequence[Hashable], contents: Sequence[Hashable] | None) -> list[NDArray[np.intp]]:
    """The sets of positions that the jackknife leaves out: one for each cluster, or at most 500, to bound the cost."""
    codes, count = _number(clusters)
    members = _members(codes) if count else []
    if count > _MOST_REPLICATES and len({_kind(at, contents) for at in members}) > _MOST_REPLICATES:
        return _members(codes % _MOST_REPLICATES)
    return members


def _members(codes: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _kind(at: NDArray[np.intp], contents: Sequence[Hashable] | None) -> Hashable:
    return tuple(at.tolist() if contents is None else (contents[i] for i in at.tolist()))


def jackknife_error(without: Sequence[float | None]) -> float | None:
    """The standard error, from a statistic's values with each cluster left out."""
    values = np.array(without, dtype=float)
    if len(values) < MIN_CLUSTERS or not np.isfinite(values).all():
        return None
    # With no spread beyond rounding, an interval would claim certainty.
    return None if np.ptp(values) < 1e-12 else math.sqrt((len(values) - 1) * float(np.var(values)))


def jackknife_interval(
    value: float,
    without: Sequence[float | None],
    bounds: tuple[float, float] = (-math.inf, math.inf),
    *,
    is_correlation: bool = False,
) -> Interval:
    """A jackknife interval, with t on one less than the number of clusters. A correlation's is on Fisher's z."""
    if is_correlation:
        with np.errstate(divide="ignore", invalid="ignore"):
            centre, *others = np.arctanh(np.array([value, *without], dtype=float)).tolist()
        low, high = jackknife_interval(centre, others)
        return (None, None) if low is None or high is None else (math.tanh(low), math.tanh(high))
    if (error := jackknife_error(without)) is None or not math.isfinite(value):
        return None, None
    half = _t(len(without)) * error
    return max(bounds[0], value - half), min(bounds[1], value + half)


def _design_effect(sizes: NDArray[np.intp], totals: NDArray[np.number]) -> float:
    """The design effect: how many clustered items carry as much information as one independent item."""
    count, n = len(sizes), int(sizes.sum())
    share = float(totals.sum() / n)
    worst, rarer = float(np.sum(sizes**2)) / n, n * min(share, 1 - share)
    if rarer == 0:
        return worst
    # This is the jackknife's variance, because the sandwich estimator is too small with few, unequal clusters.
    variance = (count - 1) / count * float(np.sum(((totals - share * sizes) / (n - sizes)) ** 2))
    observed = variance * n / (share * (1 - share))
    # A few hits (or misses) say little about their clustering, so the worst case is added with the weight of half a
    # hit.
    return max(1.0, observed, (rarer * observed + worst / 2) / (rarer + 1 / 2))


def _number(clusters: Sequence[Hashable]) -> tuple[NDArray[np.intp], int]:
    numbers: dict[Hashable, int] = {}
    codes = [numbers.setdefault(cluster, len(numbers)) for cluster in clusters]
    return np.array(codes, dtype=np.intp), len(numbers)


def _t(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))
