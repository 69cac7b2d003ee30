"""A metric's values with their intervals.

A metric's `formula.py` has `compute`, and may have: `item_scores`, each item's part in the figures that are shares
(NaN leaves it out); `counted`, which items each other figure rests on; `compute_without`, a quicker way to
the figures with each set of positions left out; `BOUNDS`; `LOWER_IS_BETTER`, the names of such figures; `UNITS`,
for the figures that are not fractions: `correlation`, `number`, `points` or `seconds`; and `DESCRIPTIONS`,
each figure's title and meaning.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from roomread.analysis.intervals import Interval, jackknife_interval, leave_one_out, left_out_together, share_interval
from roomread.analysis.metrics import is_evaluate_module, load_metric, metric_file

Columns = Mapping[str, Sequence[Any]]


class Estimate(TypedDict):
    """A score with its 95% interval, and the number of items that it rests on.

    It is a plain dict, because tasks put estimates into their tables and those are stored as they are.
    """

    value: float | None
    low: float | None
    high: float | None
    n: int


#: By the score's name, with the headline score first.
Estimates = dict[str, Estimate]


class Metric:
    """Values come from the `evaluate` module. Intervals call its formula directly, which is far quicker."""

    def __init__(self, name: str | Path, *, uses_evaluate: bool = True) -> None:
        """With `uses_evaluate=False` the formula is called directly, which skips the input checks and the import of
        torch.
        """
        self._uses_evaluate = uses_evaluate
        self._name, self.formula = name, metric_file(name, "formula")

    @cached_property
    def _module(self) -> Any:
        return load_metric(self._name) if self._uses_evaluate and is_evaluate_module(self._name) else self.formula

    def unit(self, figure: str) -> str:
        return str(getattr(self.formula, "UNITS", {}).get(figure, "fraction"))

    def is_lower_better(self, figure: str) -> bool:
        return figure in getattr(self.formula, "LOWER_IS_BETTER", ())

    def span(self, figure: str) -> float | None:
        """The width of a figure's range, if it has one."""
        low, high = getattr(self.formula, "BOUNDS", {}).get(
            figure, (0, 1 if self.unit(figure) == "fraction" else math.inf)
        )
        return None if math.isinf(high - low) else high - low

    def used(self, columns: Columns, options: Mapping[str, Any]) -> defaultdict[str, Any]:
        """Which items count towards each figure."""
        everything = np.ones(len(next(iter(columns.values()))), dtype=bool)
        counted, shares = (self._optional(name, columns, options) for name in ("counted", "item_scores"))
        masks = {name: np.array(each, dtype=bool) for name, each in counted.items()}
        masks |= {name: ~np.isnan(np.array(each, dtype=float)) for name, each in shares.items()}
        return defaultdict(lambda: everything, masks)

    def estimates(self, columns: Columns, clusters: Sequence[Hashable], options: Mapping[str, Any]) -> Estimates:
        values = self._module.compute(**columns, **options)
        shares, masks = self._optional("item_scores", columns, options), self.used(columns, options)
        replicates = None
        figures: Estimates = {}
        for name in self.formula.compute(**columns, **options):
            interval: Interval = (None, None)
            used = masks[name]
            if values[name] is not None and name in shares:
                at = np.flatnonzero(used).tolist()
                interval = share_interval([shares[name][i] for i in at], [clusters[i] for i in at])
            elif values[name] is not None:
                replicates = replicates or self.replicates(columns, clusters, options)
                without = [others.get(name) for left_out, others in replicates if used[left_out].any()]
                bounds = getattr(self.formula, "BOUNDS", {}).get(name, (-math.inf, math.inf))
                is_correlation = self.unit(name) == "correlation"
                interval = jackknife_interval(values[name], without, bounds, is_correlation=is_correlation)
            figures[name] = {"value": values[name], "low": interval[0], "high": interval[1], "n": int(used.sum())}
        return figures

    def replicates(
        self, columns: Columns, clusters: Sequence[Hashable], options: Mapping[str, Any]
    ) -> list[tuple[Any, dict[str, float | None]]]:
        """Every figure, with each cluster left out in turn."""

        def figures(positions: Any) -> dict[str, float | None]:
            return self.formula.compute(**take(columns, positions.tolist()), **options) if len(positions) else {}

        if hasattr(self.formula, "compute_without"):
            values = ([tuple(each) if isinstance(each, list) else each for each in own] for own in columns.values())
            sets = left_out_together(clusters, list(zip(*values, strict=True)))
            return list(zip(sets, self.formula.compute_without(sets, **columns, **options), strict=True))
        return leave_one_out(figures, clusters, list(map(repr, zip(*columns.values(), strict=True))))

    def _optional(self, function: str, columns: Columns, options: Mapping[str, Any]) -> dict[str, Any]:
        return getattr(self.formula, function)(**columns, **options) if hasattr(self.formula, function) else {}


def take(columns: Columns, positions: Sequence[int]) -> dict[str, list[Any]]:
    return {name: [column[at] for at in positions] for name, column in columns.items()}
