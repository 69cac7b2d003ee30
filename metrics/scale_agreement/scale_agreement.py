"""Agreement with people's ratings on scales such as valence and arousal."""

import math
from typing import Any

import datasets
import evaluate

from .formula import compute

_INPUTS = """
Args:
    predictions: the model's rating of each item, or None where a reply held none.
    references: people's mean rating of each item.
    scales: optional; each item's scale. Every score is then the mean over the scales.
Returns:
    spearman and pearson; and in the scale's points, mae and bias.
"""


class ScaleAgreement(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("float64")
        return evaluate.MetricInfo(
            description="Correlation with people's ratings, and the distance from them. A missing rating is left out.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {"predictions": number, "references": number, "scales": datasets.Value("string")}
            ),
        )

    def compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> Any:
        """Compute the metric. `scales` is optional."""
        return super().compute(predictions=predictions, references=references, **{"scales": None, **kwargs})

    def add(self, *, prediction: Any = None, reference: Any = None, scale: str = "") -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], references=[reference], scales=[scale])

    def add_batch(self, *, predictions: Any, references: Any, scales: Any = None) -> None:
        """Add several items."""
        scales = [""] * len(predictions) if scales is None else list(map(str, scales))
        if not len(predictions) == len(references) == len(scales):
            raise ValueError(f"There are {len(predictions)} predictions, so give as many references (and scales).")
        super().add_batch(
            predictions=_numbers("predictions", predictions),
            references=_numbers("references", references),
            scales=scales,
        )

    def _compute(self, predictions: list[float], references: list[float], scales: list[str]) -> dict[str, float | None]:
        return compute(predictions, references, scales)


def _numbers(name: str, values: Any) -> list[float]:
    numbers = []
    for position, value in enumerate(values):
        number = _number(value)
        if number is None or math.isinf(number):
            raise ValueError(f"{name}[{position}] is {value!r:.80}. Give a number, or None.")
        numbers.append(number)
    return numbers


def _number(value: Any) -> float | None:
    """NaN for a value that is missing, and None for one that is no number."""
    if value is None or str(value).strip() == "":
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
