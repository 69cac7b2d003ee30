"""The differences between two sets of scores on the same items, with the cluster as the unit."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from roomread.analysis.estimates import Estimate
from roomread.analysis.intervals import leave_one_out
from roomread.analysis.metrics import metric_file
from roomread.analysis.scorer import Columns, Metric, take

_TEST_METRIC = "paired_difference"

_Scores = Mapping[str, float | None]


class Difference(Estimate):
    """One score of a run minus that of the base, with its interval and test. Like an estimate, it is a plain dict."""

    p: float | None
    #: The smallest true difference that such data shows four times in five.
    detectable: float | None
    base: float | None
    other: float | None
    #: Only a correlation has these two.
    fisher_z: NotRequired[float | None]
    fisher_p: NotRequired[float | None]
    #: `p`, corrected for the number of comparisons in its family.
    p_adjusted: float | None


#: By the score's name, with the headline score first.
Differences = dict[str, Difference]


class _FisherTest(TypedDict, total=False):
    fisher_z: float | None
    fisher_p: float | None


@dataclass(frozen=True)
class Side:
    """The metric's arguments for one of the two things that are compared."""

    columns: Columns
    options: Mapping[str, Any]

    def part(self, positions: Sequence[int]) -> "Side":
        return replace(self, columns=take(self.columns, positions))

    def facet(self, options: Mapping[str, Any]) -> "Side":
        return replace(self, options={**self.options, **options})

    @property
    def values_per_item(self) -> int:
        """How many values each item adds to a correlation."""
        labels = self.options.get("only") or self.options.get("labels")
        return len(labels) if labels else 1


def differences_between(metric: Metric, base: Side, other: Side, clusters: Sequence[Hashable]) -> Differences:
    """Each score's difference, with a jackknife that computes both scores again without each cluster.

    `p_adjusted` is left for `adjust_p_values` to fill in.
    """

    def scores_of(side: Side, positions: NDArray[np.intp]) -> _Scores:
        if not len(positions):
            return {}
        part = side.part(positions.tolist())
        scores: _Scores = metric.formula.compute(**part.columns, **part.options)
        return scores

    def both_scores(positions: NDArray[np.intp]) -> tuple[_Scores, _Scores]:
        return scores_of(base, positions), scores_of(other, positions)

    item_values = zip(*base.columns.values(), *other.columns.values(), strict=True)
    contents = [repr(values) for values in item_values]
    base_scores, other_scores = both_scores(np.arange(len(clusters)))
    replicates = leave_one_out(both_scores, clusters, contents)
    base_used = metric.used(base.columns, base.options)
    other_used = metric.used(other.columns, other.options)
    jackknife_test = metric_file(_TEST_METRIC, "formula").jackknife_test

    differences: Differences = {}
    for name, base_score in base_scores.items():
        if name not in other_scores:
            continue
        other_score = other_scores[name]
        used = base_used[name] | other_used[name]
        without_each_cluster = [
            _minus(other_rest.get(name), base_rest.get(name))
            for left_out, (base_rest, other_rest) in replicates
            if used[left_out].any()
        ]
        test = jackknife_test(_minus(other_score, base_score), without_each_cluster, span=metric.span(name))
        fisher: _FisherTest = {}
        if metric.unit(name) == "correlation":
            base_count = int(base_used[name].sum()) * base.values_per_item
            other_count = int(other_used[name].sum()) * other.values_per_item
            fisher = _fisher_test(base_score, other_score, base_count, other_count)
        differences[name] = {
            "value": test["difference"],
            "low": test["low"],
            "high": test["high"],
            "p": test["p"],
            "detectable": test["detectable"],
            "n": int(used.sum()),
            "base": base_score,
            "other": other_score,
            **fisher,
            "p_adjusted": None,
        }
    return differences


def adjust_p_values(family: Sequence[Differences]) -> None:
    """Fill in `p_adjusted` by Holm's method. Each score's p values in the family are corrected together."""
    by_score: dict[str, list[Difference]] = {}
    for differences in family:
        for name, difference in differences.items():
            by_score.setdefault(name, []).append(difference)
    holm = metric_file(_TEST_METRIC, "formula").holm
    for members in by_score.values():
        adjusted = holm([difference["p"] for difference in members])
        for difference, p in zip(members, adjusted, strict=True):
            difference["p_adjusted"] = p


def _fisher_test(base: float | None, other: float | None, base_count: int, other_count: int) -> _FisherTest:
    """Fisher's z test of two correlations. It treats all values as independent, so its p value is too small."""
    if base is None or other is None or max(abs(base), abs(other)) >= 1 or min(base_count, other_count) <= 3:
        return {"fisher_z": None, "fisher_p": None}
    standard_error = math.sqrt(1 / (base_count - 3) + 1 / (other_count - 3))
    z = (math.atanh(other) - math.atanh(base)) / standard_error
    return {"fisher_z": z, "fisher_p": math.erfc(abs(z) / math.sqrt(2))}


def _minus(left: float | None, right: float | None) -> float | None:
    return None if left is None or right is None else left - right
