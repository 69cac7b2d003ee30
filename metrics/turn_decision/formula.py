"""Deciding whether to speak, with yes as the positive class. A missing prediction is None."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

Decisions = Sequence[bool | None]

BOUNDS = {"f1": (0.0, 1.0), "macro_f1": (0.0, 1.0)}

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
    "precision": ("Precision", "of the times that it would speak, the share at which it should"),
    "recall": ("Recall", "of the times that it should speak, the share at which it would"),
    "f1": ("F1", "the harmonic mean of precision and recall"),
    "macro_f1": ("Macro-F1", "the mean F1 over the possible answers; favouring one answer lowers it"),
}


def item_scores(predictions: Decisions, references: Decisions) -> dict[str, list[float]]:
    """Each item's part in the scores that are shares of items. NaN leaves it out."""
    pairs = list(zip(predictions, references, strict=True))
    return {
        "accuracy": [float(decision == correct) for decision, correct in pairs],
        "precision": [float(decision == correct) if decision else np.nan for decision, correct in pairs],
        "recall": [float(decision == correct) if correct else np.nan for decision, correct in pairs],
    }


def compute(predictions: Decisions, references: Decisions) -> dict[str, float]:
    """A missing prediction is a miss for its own class, and no false alarm for the other. 0 / 0 is 0."""
    pairs = Counter(zip(predictions, references, strict=True))
    true_yes = pairs[True, True]
    true_no = pairs[False, False]
    said: Counter[bool | None] = Counter()
    correct: Counter[bool | None] = Counter()
    for (decision, reference), count in pairs.items():
        said[decision] += count
        correct[reference] += count
    f1_of_yes = _share(2 * true_yes, said[True] + correct[True])
    f1_of_no = _share(2 * true_no, said[False] + correct[False])
    return {
        "accuracy": _share(true_yes + true_no, pairs.total()),
        "precision": _share(true_yes, said[True]),
        "recall": _share(true_yes, correct[True]),
        "f1": f1_of_yes,
        "macro_f1": (f1_of_yes + f1_of_no) / 2,
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
