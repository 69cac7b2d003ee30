"""Krippendorff's alpha, unanimity and kappa."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from .formula import cohen_kappa, compute

# A set of categories travels as one text.
_BETWEEN = "\x1f"

_INPUTS = """
Give either ratings or counts.
Args:
    ratings: for each unit, a list with each rater's category (or list of categories), or None where a rater gave none.
    counts: for each unit, how many raters chose each category.
    order: optional, with ratings; the categories from lowest to highest. Numbers are in order by themselves.
    ordered: optional, with counts; True if the columns are a scale.
Returns:
    alpha (nominal), unanimity, kappa (Fleiss') and units; for a scale, alpha_ordinal; for two raters, cohen_kappa.
"""


class RaterAgreement(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        columns = {"ratings": datasets.Value("string"), "counts": datasets.Value("float64")}
        return evaluate.MetricInfo(
            description="Agreement among any number of raters, with missing ratings.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({name: datasets.List(kind) for name, kind in columns.items()}),
        )

    def compute(self, *, ratings: Any = None, counts: Any = None, **kwargs: Any) -> Any:
        """Compute the metric, from either `ratings` or `counts`."""
        return super().compute(ratings=ratings, counts=counts, **kwargs)

    def add(self, *, ratings: Any = None, counts: Any = None) -> None:
        """Add one unit."""
        batch_of_ratings = None if ratings is None else [ratings]
        batch_of_counts = None if counts is None else [counts]
        self.add_batch(ratings=batch_of_ratings, counts=batch_of_counts)

    def add_batch(self, *, ratings: Any = None, counts: Any = None) -> None:
        """Add several units."""
        if (ratings is None) == (counts is None):
            raise ValueError("Give either ratings= or counts=.")
        if ratings is None:
            super().add_batch(ratings=[[]] * len(counts), counts=[list(map(float, unit)) for unit in counts])
            return
        if any(isinstance(unit, str) for unit in ratings):
            raise ValueError("Give each unit's ratings as a list, with a place for each rater.")
        units = [[] if unit is None else list(map(_category, unit)) for unit in ratings]
        super().add_batch(ratings=units, counts=[[]] * len(units))

    def _compute(
        self,
        ratings: list[list[str]],
        counts: list[list[float]],
        order: Sequence[Any] | None = None,
        ordered: bool = False,
    ) -> dict[str, Any]:
        if any(any(unit) for unit in ratings):
            return _from_ratings(ratings, order, ordered)
        if order is not None:
            raise ValueError("order= goes with ratings=. With counts=, give ordered=True.")
        _check_counts(counts)
        return {**compute(counts, ordered), "units": _units_with_several_raters(counts)}


def _from_ratings(ratings: list[list[str]], order: Sequence[Any] | None, ordered: bool) -> dict[str, Any]:
    used = set().union(*ratings) - {""}
    are_numbers = all(_is_number(category) for category in used)
    if order is not None:
        categories = [_category(value) for value in order]
    elif ordered and not are_numbers:
        raise ValueError("Give the categories from lowest to highest as order=.")
    else:
        categories = sorted(used, key=float if are_numbers else str)
    unknown = used - set(categories)
    if unknown:
        raise ValueError(f"The rating {min(unknown)!r} is not in order=.")

    counts = []
    for unit in ratings:
        counts.append([unit.count(category) for category in categories])
    has_sets = any(_BETWEEN in category for category in used)
    sets = [category.split(_BETWEEN) for category in categories] if has_sets else None
    scores = compute(counts, are_numbers or bool(order), sets)
    has_two_raters = all(len(unit) in (0, 2) for unit in ratings)
    if has_two_raters:
        pairs = [unit for unit in ratings if unit and all(unit)]
        scores["cohen_kappa"] = cohen_kappa([first for first, _ in pairs], [second for _, second in pairs])
    return {**scores, "units": _units_with_several_raters(counts)}


def _check_counts(counts: list[list[float]]) -> None:
    widths = {len(unit) for unit in counts}
    are_whole = all(0 <= count < math.inf and count == int(count) for count in itertools.chain(*counts))
    if not any(counts) or len(widths) > 1 or not are_whole:
        raise ValueError("Give at least one rating; or for every unit, a whole number for each category.")


def _units_with_several_raters(counts: Sequence[Sequence[float]]) -> int:
    return sum(sum(unit) > 1 for unit in counts)


def _is_number(category: str) -> bool:
    return category.lstrip("-").replace(".", "", 1).isdecimal()


def _category(value: Any) -> str:
    if isinstance(value, list | tuple | set | frozenset):
        members = {_category(member) for member in value}
        return _BETWEEN.join(sorted(members - {""}))
    if hasattr(value, "item"):
        value = value.item()
    is_missing = value is None or value != value
    if is_missing:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()
