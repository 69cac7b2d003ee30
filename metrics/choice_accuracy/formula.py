"""Accuracy and macro-F1 over option labels. A missing prediction is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Labels = Sequence[str | None]

BOUNDS = {"macro_f1": (0.0, 1.0), "consistency_gap": (-1.0, 1.0)}

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
    "macro_f1": ("Macro-F1", "the mean F1 over the possible answers; favouring one answer lowers it"),
    "consistency_gap": (
        "Consistency gap",
        "accuracy where the speaker is on screen, minus accuracy where they are not",
    ),
}


def item_scores(predictions: Labels, references: Labels, **others: Any) -> dict[str, list[float]]:
    """Each item's part in the figures that are shares of items."""
    pairs = zip(predictions, references, strict=True)
    return {"accuracy": [float(chosen is not None and chosen == correct) for chosen, correct in pairs]}


def compute(
    predictions: Labels,
    references: Labels,
    labels: Sequence[str] | None = None,
    consistent: Sequence[bool] | None = None,
) -> dict[str, float | None]:
    """A missing prediction is a false negative for its reference, and nobody's false positive."""
    hits = np.array(item_scores(predictions, references)["accuracy"], dtype=bool)
    chosen, correct = np.array(predictions, dtype=object), np.array(references, dtype=object)
    f1 = []
    for label in labels or sorted(filter(None, {*predictions, *references})):
        uses = np.sum(chosen == label) + np.sum(correct == label)
        f1.append(2 * np.sum(hits & (correct == label)) / uses if uses else 0.0)
    figures: dict[str, float | None] = {"accuracy": float(hits.mean()), "macro_f1": float(np.mean(f1))}
    if consistent is not None:
        seen = np.array(consistent, dtype=bool)
        has_both = seen.any() and not seen.all()
        figures["consistency_gap"] = float(hits[seen].mean() - hits[~seen].mean()) if has_both else None
    return figures
