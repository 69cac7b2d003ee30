"""Accuracy and macro-F1 over option labels. A missing prediction is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = Sequence[str | None]

BOUNDS = {"macro_f1": (0.0, 1.0), "consistency_gap": (-1.0, 1.0)}

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
    "macro_f1": ("Macro-F1", "the mean F1 over the possible answers; favouring one answer lowers it"),
    "consistency_gap": (
        "Consistency gap",
        "accuracy where the speaker is on screen, minus accuracy where they are not",
    ),
}


def item_scores(predictions: Labels, references: Labels, **others: Any) -> dict[str, list[float]]:
    """Each item's part in the scores that are shares of items."""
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
    chosen = np.array(predictions, dtype=object)
    correct = np.array(references, dtype=object)
    if not labels:
        labels = sorted(label for label in {*predictions, *references} if label)
    f1_by_label = []
    for label in labels:
        is_correct_label = correct == label
        uses = np.sum(chosen == label) + np.sum(is_correct_label)
        f1_by_label.append(2 * np.sum(hits & is_correct_label) / uses if uses else 0.0)
    scores: dict[str, float | None] = {"accuracy": float(hits.mean()), "macro_f1": float(np.mean(f1_by_label))}
    if consistent is not None:
        scores["consistency_gap"] = _consistency_gap(hits, np.array(consistent, dtype=bool))
    return scores


def _consistency_gap(hits: NDArray[np.bool_], is_on_screen: NDArray[np.bool_]) -> float | None:
    if is_on_screen.all() or not is_on_screen.any():
        return None
    return float(hits[is_on_screen].mean() - hits[~is_on_screen].mean())
