"""Deciding whether to speak, with yes as the positive class. A missing prediction is None."""

from collections.abc import Sequence

import numpy as np

Decisions = Sequence[bool | None]

BOUNDS = {"f1": (0.0, 1.0), "macro_f1": (0.0, 1.0)}

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
    "precision": ("Precision", "of the times that it would speak, the share at which it should"),
    "recall": ("Recall", "of the times that it should speak, the share at which it would"),
    "f1": ("F1", "the harmonic mean of precision and recall"),
    "macro_f1": ("Macro-F1", "the mean F1 over the possible answers; favouring one answer lowers it"),
}


def item_scores(predictions: Decisions, references: Decisions) -> dict[str, list[float]]:
    """Each item's part in the figures that are shares of items. NaN leaves it out."""
    pairs = list(zip(predictions, references, strict=True))
    return {
        "accuracy": [float(said == gold) for said, gold in pairs],
        "precision": [float(said == gold) if said else np.nan for said, gold in pairs],
        "recall": [float(said == gold) if gold else np.nan for said, gold in pairs],
    }


def compute(predictions: Decisions, references: Decisions) -> dict[str, float]:
    """A missing prediction is a miss for its own class, and no false alarm for the other. 0 / 0 is 0."""
    pairs = list(zip(predictions, references, strict=True))
    hits = {label: pairs.count((label, label)) for label in (True, False)}
    said, gold = ({label: list(column).count(label) for label in hits} for column in (predictions, references))
    f1 = {label: _share(2 * hits[label], said[label] + gold[label]) for label in hits}
    return {
        "accuracy": _share(sum(hits.values()), len(pairs)),
        "precision": _share(hits[True], said[True]),
        "recall": _share(hits[True], gold[True]),
        "f1": f1[True],
        "macro_f1": (f1[True] + f1[False]) / 2,
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
