"""A metric's values with their intervals.

A metric's `formula.py` has `compute`, and may have: `item_scores`, each item's part in the scores that are shares
(NaN leaves it out); `counted`, which items each other score rests on; `compute_without`, a quicker way to
the scores with each set of positions left out; `BOUNDS`; `LOWER_IS_BETTER`, the names of such scores; `UNITS`,
for the scores that are not fractions: `correlation`, `number`, `points` or `seconds`; and `DESCRIPTIONS`,
each score's title and meaning.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roomread.analysis.estimates import Estimate, Estimates
from roomread.analysis.intervals import Interval, jackknife_interval, leave_one_out, left_out_together, share_interval
from roomread.analysis.metrics import is_evaluate_module, load_metric, metric_file

Columns = Mapping[str, Sequence[Any]]
#: The positions that are left out, and the scores without them.
_Replicate = tuple[Any, dict[str, float | None]]


class Metric:
    """Values come from the `evaluate` module. Intervals call its formula directly, which is far quicker."""

    def __init__(self, name: str | Path, *, uses_evaluate: bool = True) -> None:
        """With `uses_evaluate=False` the formula is called directly, which skips the input checks and the import of
        torch.
        """
        self._uses_evaluate = uses_evaluate
        self._name = name
        self.formula = metric_file(name, "formula")

    @cached_property
    def _module(self) -> Any:
        return load_metric(self._name) if self._uses_evaluate and is_evaluate_module(self._name) else self.formula

    def unit(self, score: str) -> str:
        return str(getattr(self.formula, "UNITS", {}).get(score, "fraction"))

    def is_lower_better(self, score: str) -> bool:
        return score in getattr(self.formula, "LOWER_IS_BETTER", ())

    def span(self, score: str) -> float | None:
        """The width of a score's range, if it has one."""
        default = (0, 1) if self.unit(score) == "fraction" else (0, math.inf)
        low, high = self._bounds(score, default)
        return None if math.isinf(high - low) else high - low

    def used(self, columns: Columns, options: Mapping[str, Any]) -> defaultdict[str, Any]:
        """By score, a mask of the items that count towards it."""
        item_count = len(next(iter(columns.values())))
        everything = np.ones(item_count, dtype=bool)
        masks: defaultdict[str, Any] = defaultdict(lambda: everything)
        for name, is_counted in self._optional("counted", columns, options).items():
            masks[name] = np.array(is_counted, dtype=bool)
        for name, item_scores in self._optional("item_scores", columns, options).items():
            masks[name] = ~np.isnan(np.array(item_scores, dtype=float))
        return masks

    def estimates(self, columns: Columns, clusters: Sequence[Hashable], options: Mapping[str, Any]) -> Estimates:
        """Every score with its interval. `clusters` has each item's cluster."""
        values = self._module.compute(**columns, **options)
        item_scores = self._optional("item_scores", columns, options)
        masks = self.used(columns, options)
        replicates: list[_Replicate] = []
        estimates = {}
        for name in self.formula.compute(**columns, **options):
            value = values[name]
            used = masks[name]
            if value is None:
                low, high = None, None
            elif name in item_scores:
                positions = np.flatnonzero(used).tolist()
                shares = [item_scores[name][position] for position in positions]
                low, high = share_interval(shares, [clusters[position] for position in positions])
            else:
                replicates = replicates or self._replicates(columns, clusters, options)
                low, high = self._jackknife_interval(name, value, used, replicates)
            estimates[name] = Estimate(value=value, low=low, high=high, n=int(used.sum()))
        return estimates

    def _jackknife_interval(self, score: str, value: float, used: Any, replicates: Sequence[_Replicate]) -> Interval:
        without = [scores.get(score) for left_out, scores in replicates if used[left_out].any()]
        bounds = self._bounds(score, (-math.inf, math.inf))
        return jackknife_interval(value, without, bounds, is_correlation=self.unit(score) == "correlation")

    def _replicates(
        self, columns: Columns, clusters: Sequence[Hashable], options: Mapping[str, Any]
    ) -> list[_Replicate]:
        """Every score, with each cluster left out in turn."""
        if hasattr(self.formula, "compute_without"):
            hashable = [[_hashable(value) for value in column] for column in columns.values()]
            left_out = left_out_together(clusters, list(zip(*hashable, strict=True)))
            return list(zip(left_out, self.formula.compute_without(left_out, **columns, **options), strict=True))

        def scores_of(positions: Any) -> dict[str, float | None]:
            return self.formula.compute(**take(columns, positions.tolist()), **options) if len(positions) else {}

        contents = [repr(item) for item in zip(*columns.values(), strict=True)]
        return leave_one_out(scores_of, clusters, contents)

    def _bounds(self, score: str, default: tuple[float, float]) -> tuple[float, float]:
        return getattr(self.formula, "BOUNDS", {}).get(score, default)

    def _optional(self, function: str, columns: Columns, options: Mapping[str, Any]) -> dict[str, Any]:
        return getattr(self.formula, function)(**columns, **options) if hasattr(self.formula, function) else {}


def take(columns: Columns, positions: Sequence[int]) -> dict[str, list[Any]]:
    return {name: [column[position] for position in positions] for name, column in columns.items()}


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
