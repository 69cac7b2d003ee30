"""Accuracy and macro-F1 of chosen options."""

import re
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from .formula import compute

_INPUTS = """
Args:
    predictions: the chosen label of each item, such as "B" or 1, or None where none was chosen.
    references: the correct label of each item.
    labels: optional; all the labels. Macro-F1 then averages over these, and any other is refused.
Returns:
    accuracy and macro_f1, as fractions.
"""


class ChoiceAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy and macro-F1 of chosen options. A missing choice is wrong.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {"predictions": datasets.Value("string"), "references": datasets.Value("string")}
            ),
        )

    def add(self, *, prediction: Any = None, reference: Any = None) -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Sequence[Any], references: Sequence[Any]) -> None:
        """Add several items."""
        if len(predictions) != len(references):
            raise ValueError(f"There are {len(predictions)} predictions and {len(references)} references.")
        # A string column rejects a leading None, so a missing label travels as "".
        super().add_batch(predictions=list(map(_label, predictions)), references=list(map(_label, references)))

    def _compute(
        self, predictions: list[str], references: list[str], labels: Sequence[Any] | None = None
    ) -> dict[str, float]:
        if not references or "" in references:
            raise ValueError("Give at least one item, and a reference for every item.")
        allowed = None if labels is None else list(map(_label, labels))
        _refuse_other_than_labels(predictions, references, allowed)
        return compute([prediction or None for prediction in predictions], references, allowed)


def _label(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if value is None or value != value:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return text.upper() if len(text) == 1 else text


def _refuse_other_than_labels(predictions: list[str], references: list[str], allowed: list[str] | None) -> None:
    known = set(references if allowed is None else allowed)
    if strays := set(references) - known:
        raise ValueError(f"The reference {min(strays)!r} is not among the labels {allowed}.")
    # A letter that no reference happens to use is still a label; a number among letters is not.
    alphabets = [] if allowed else [a for a in ("[A-Z]", r"-?\d+") if all(re.fullmatch(a, k) for k in known)]
    for position, prediction in enumerate(predictions):
        if prediction and prediction not in known and not any(re.fullmatch(a, prediction) for a in alphabets):
            raise ValueError(
                f"predictions[{position}] is {prediction[:80]!r}, not a label such as {references[position]!r}. "
                "Read each reply with roomread.parse_option(reply, options) first; it gives a label, or None "
                "for a reply that holds no answer. If this is a label, list them all in labels=."
            )
