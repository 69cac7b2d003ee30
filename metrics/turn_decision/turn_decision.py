"""Accuracy, precision, recall and F1 of decisions to speak."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from .formula import compute

_INPUTS = """
Args:
    predictions: each decision: True or False, 1 or 0, "yes" or "no", or SocialOmni's "A" (yes) or "B" (no).
        None or "" where a reply held no decision.
    references: the correct decisions, written in the same ways.
Returns:
    accuracy, precision, recall, f1 and macro_f1, as fractions, and the number of unparsed items.
"""
_WORDS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "a"), "yes"),
    **dict.fromkeys(("false", "0", "0.0", "no", "b"), "no"),
    **dict.fromkeys(("", "none", "nan", "<na>"), ""),
}
_DECISIONS = {"yes": True, "no": False, "": None}


class TurnDecision(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, precision, recall and F1 of decisions to speak. A missing decision is wrong.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({name: datasets.Value("string") for name in ("predictions", "references")}),
        )

    def add(self, *, prediction: Any = None, reference: Any = None) -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Sequence[Any], references: Sequence[Any]) -> None:
        """Add several items."""
        if len(predictions) != len(references):
            raise ValueError(f"There are {len(predictions)} predictions and {len(references)} references.")
        # A bool column would read "no" as True.
        super().add_batch(predictions=_words("predictions", predictions), references=_words("references", references))

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        if not references or "" in references:
            raise ValueError("Give at least one item, and a reference for every item.")
        decisions = [_DECISIONS[word] for word in predictions]
        correct = [_DECISIONS[word] for word in references]
        return {**compute(decisions, correct), "unparsed": decisions.count(None)}


def _words(name: str, values: Sequence[Any]) -> list[str]:
    texts = [str(value).strip() for value in values]
    for position, text in enumerate(texts):
        if text.lower() not in _WORDS:
            raise ValueError(
                f"{name}[{position}] is {text[:80]!r}, not a decision. Read each reply with "
                "roomread.parse_decision(reply) first; it gives True, False, or None for a reply that holds neither."
            )
    return [_WORDS[text.lower()] for text in texts]
