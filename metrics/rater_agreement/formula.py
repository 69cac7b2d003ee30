"""Agreement among raters. A unit's counts say how many of them chose each category."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Counts = Sequence[Sequence[float]]
Sets = Sequence[Sequence[str]] | None

BOUNDS = dict.fromkeys(("alpha", "alpha_ordinal", "kappa"), (-1.0, 1.0))
UNITS = dict.fromkeys(BOUNDS, "number")


class _Terms(NamedTuple):
    """What the scores are computed from: either a row for each unit, or the sum of such rows."""

    #: Whether a unit has two ratings or more. Any other adds nothing to the other terms.
    is_counted: Any
    #: For each category, how many of the raters chose it, and what share of them.
    votes: Any
    shares: Any
    #: Krippendorff's observed disagreement, and Fleiss' share of pairs of raters who agree.
    disagreement: Any
    agreement: Any
    is_unanimous: Any

    def summed(self, units: NDArray[np.intp] | slice) -> "_Terms":
        return _Terms(*(term[units].sum(0) for term in self))

    def less(self, other: "_Terms") -> "_Terms":
        return _Terms(*(term - other_term for term, other_term in zip(self, other, strict=True)))


def item_scores(counts: Counts, **others: Any) -> dict[str, NDArray[np.float64]]:
    """Each unit's part in the scores that are shares of units. NaN leaves out one with fewer than two ratings."""
    table = np.array(counts, float)
    raters = table.sum(1)
    return {"unanimity": np.where(raters > 1, table.max(1) == raters, np.nan)}


def counted(counts: Counts, **others: Any) -> dict[str, NDArray[np.bool_]]:
    return dict.fromkeys(BOUNDS, np.array(counts, float).sum(1) > 1)


def compute(counts: Counts, ordered: bool = False, sets: Sets = None) -> dict[str, float | None]:
    """Krippendorff's alpha, unanimity and Fleiss' kappa.

    With `ordered`, the columns are a scale. With `sets`, each column is a set of labels that a rater chose.
    """
    no_units = np.array([], int)
    return compute_without([no_units], counts, ordered, sets)[0]


def compute_without(
    left_out_sets: Sequence[NDArray[np.intp]], counts: Counts, ordered: bool = False, sets: Sets = None
) -> list[dict[str, float | None]]:
    """The scores without each set of units."""
    table = np.array(counts, float)
    table[table.sum(1) < 2] = 0
    raters = np.maximum(table.sum(1), 2)
    distances = _masi_distances(sets) if sets else 1 - np.eye(table.shape[1])
    terms = _Terms(
        is_counted=table.sum(1) > 0,
        votes=table,
        shares=table / raters[:, None],
        disagreement=((table @ distances) * table).sum(1) / (raters - 1),
        agreement=(table * (table - 1)).sum(1) / (raters * (raters - 1)),
        is_unanimous=table.max(1) == raters,
    )
    all_sums = terms.summed(slice(None))
    results = []
    for left_out in left_out_sets:
        sums = all_sums.less(terms.summed(left_out))
        scores = {"alpha": _alpha(sums.disagreement, sums.votes, distances)}
        if ordered:
            scores["alpha_ordinal"] = _ordinal_alpha(table, raters, left_out, sums.votes)
        results.append({**scores, **_unanimity_and_kappa(sums)})
    return results


def cohen_kappa(first: Sequence[Any], second: Sequence[Any]) -> float | None:
    if not first:
        return None
    observed = np.mean([a == b for a, b in zip(first, second, strict=True)])
    agreeing_pairs = sum(first.count(category) * second.count(category) for category in set(first))
    return _beyond_chance(observed, agreeing_pairs / len(first) ** 2)


def _alpha(disagreement: float, votes: NDArray[np.float64], distances: NDArray[np.float64]) -> float | None:
    by_chance = votes @ distances @ votes
    return float(1 - disagreement * (votes.sum() - 1) / by_chance) if by_chance else None


def _ordinal_alpha(
    table: NDArray[np.float64], raters: NDArray[np.float64], left_out: NDArray[np.intp], votes: NDArray[np.float64]
) -> float | None:
    """Ordinal distances depend on the remaining `votes`, so each unit's disagreement is computed anew."""
    midranks = votes.cumsum() - votes / 2
    distances = np.subtract.outer(midranks, midranks) ** 2
    disagreements = 2 * (table.sum(1) * (table @ midranks**2) - (table @ midranks) ** 2) / (raters - 1)
    return _alpha(disagreements.sum() - disagreements[left_out].sum(), votes, distances)


def _unanimity_and_kappa(sums: _Terms) -> dict[str, float | None]:
    units = sums.is_counted
    if not units:
        return {"unanimity": None, "kappa": None}
    by_chance = np.sum((sums.shares / units) ** 2)
    return {"unanimity": float(sums.is_unanimous / units), "kappa": _beyond_chance(sums.agreement / units, by_chance)}


def _masi_distances(sets: Sequence[Sequence[str]]) -> NDArray[np.float64]:
    """Passonneau's distance. Jaccard's overlap counts 2/3 where one set holds the other, and 1/3 where neither does."""
    labels = sorted(set().union(*sets))
    membership = np.zeros((len(sets), len(labels)))
    for row, members in enumerate(sets):
        membership[row] = [label in members for label in labels]
    sizes = membership.sum(1)
    shared = membership @ membership.T
    jaccard = shared / (np.add.outer(sizes, sizes) - shared)
    is_subset = shared == np.minimum.outer(sizes, sizes)
    monotonicity = np.where(jaccard == 1, 1, np.where(is_subset, 2 / 3, 1 / 3))
    return 1 - jaccard * monotonicity


def _beyond_chance(observed: Any, by_chance: Any) -> float | None:
    return float((observed - by_chance) / (1 - by_chance)) if by_chance < 1 - 1e-12 else None
