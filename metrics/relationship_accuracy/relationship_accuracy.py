"""Agreement with people's ratings of a relationship."""

import math
from collections import Counter
from typing import Any

import datasets
import evaluate

from .formula import compute

_INPUTS = """
Args:
    predictions: each rating, from -2 to 2, or None where a reply held none.
    references: people's ratings. An item whose reference is None is left out.
    dimensions: optional; each item's dimension. Shares are then the unweighted mean over the dimensions.
    pairs: optional; a key that the two directions of one pair and dimension share.
Returns:
    accuracy, within_one and commonest_label, as fractions; mae; weighted_kappa; and with pairs, direction.
"""


class RelationshipAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("float64")
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Exact and near agreement on ratings from -2 to 2. A missing rating is wrong.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {"predictions": number, "references": number, "dimensions": text, "pairs": text}
            ),
        )

    def compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> Any:
        """Compute the metric. `dimensions` and `pairs` are optional."""
        optional = {"dimensions": None, "pairs": None}
        return super().compute(predictions=predictions, references=references, **{**optional, **kwargs})

    def add(self, *, prediction: Any = None, reference: Any = None, dimension: str = "", pair: str = "") -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], references=[reference], dimensions=[dimension], pairs=[pair])

    def add_batch(self, *, predictions: Any, references: Any, dimensions: Any = None, pairs: Any = None) -> None:
        """Add several items."""
        batch = {"predictions": _ratings("predictions", predictions), "references": _ratings("references", references)}
        for name, keys in (("dimensions", dimensions), ("pairs", pairs)):
            batch[name] = [""] * len(predictions) if keys is None else list(map(str, keys))
        for name, values in batch.items():
            if len(values) != len(predictions):
                raise ValueError(f"There are {len(predictions)} predictions and {len(values)} {name}.")
        super().add_batch(**batch)

    def _compute(
        self, predictions: list[float], references: list[float], dimensions: list[str], pairs: list[str]
    ) -> dict[str, float | None]:
        items = zip(predictions, references, dimensions, pairs, strict=True)
        rated_items = [item for item, reference in zip(items, references, strict=True) if not math.isnan(reference)]
        if not rated_items:
            raise ValueError("Give at least one item with a reference.")
        model, people, rated_dimensions, pair_keys = zip(*rated_items, strict=True)
        if not any(pair_keys):
            return compute(model, people, rated_dimensions)
        if max(Counter(pair_keys).values()) > 2:
            raise ValueError("A key in pairs= belongs to at most two items: the two directions of one dimension.")
        return compute(model, people, rated_dimensions, pair_keys)


def _ratings(name: str, values: Any) -> list[Any]:
    ratings = []
    for position, value in enumerate(values):
        rating = _number(value)
        is_valid = rating is not None and (math.isnan(rating) or rating in (-2, -1, 0, 1, 2))
        if not is_valid:
            raise ValueError(f"{name}[{position}] is {value!r:.80}. Give a whole number from -2 to 2, or None.")
        ratings.append(rating)
    return ratings


def _number(value: Any) -> float | None:
    """NaN for a value that is missing, and None for one that is no number."""
    if value is None or str(value).strip() == "":
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
