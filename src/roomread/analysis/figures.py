"""A metric's values with their intervals.

A metric's `formula.py` has `compute`, and may have: `item_scores`, each item's part in the figures that are shares
(NaN leaves it out); `counted`, which items each other figure rests on; `BOUNDS`; and `UNITS`, for the figures that
are not fractions: `correlation`, `number`, `points` or `seconds`.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roomread.analysis.intervals import Interval, jackknife_interval, leave_one_out, share_interval
from roomread.modules import load_metric, metric_file

Columns = Mapping[str, Sequence[Any]]
Figures = dict[str, dict[str, Any]]


class Metric:
    """Values come from the `evaluate` module. Intervals call its formula directly, which is far quicker."""

    def __init__(self, name: str | Path) -> None:
        self._module, self.formula = load_metric(name), metric_file(name, "formula")

    def unit(self, figure: str) -> str:
        return str(getattr(self.formula, "UNITS", {}).get(figure, "fraction"))

    def figures(self, columns: Columns, clusters: Sequence[Hashable], options: Mapping[str, Any]) -> Figures:
        values = self._module.compute(**columns, **options)
        shares, counted = (self._optional(name, columns, options) for name in ("item_scores", "counted"))
        replicates = None
        figures = {}
        for name in self.formula.compute(**columns, **options):
            interval: Interval = (None, None)
            used = np.array(counted.get(name, [True] * len(clusters)), dtype=bool)
            if name in shares:
                used = ~np.isnan(scores := np.array(shares[name], dtype=float))
                if values[name] is not None:
                    interval = share_interval(
                        scores[used].tolist(), [clusters[at] for at in np.flatnonzero(used).tolist()]
                    )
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

        return leave_one_out(figures, clusters, list(map(repr, zip(*columns.values(), strict=True))))

    def _optional(self, function: str, columns: Columns, options: Mapping[str, Any]) -> dict[str, Any]:
        return getattr(self.formula, function)(**columns, **options) if hasattr(self.formula, function) else {}


def take(columns: Columns, positions: Sequence[int]) -> dict[str, list[Any]]:
    return {name: [column[at] for at in positions] for name, column in columns.items()}
