"""The share of answers that a judge accepted. A verdict that was not given is None."""

from collections.abc import Sequence

import numpy as np

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "accuracy": ("Accuracy", "the share of items that are right"),
}


def item_scores(predictions: Sequence[bool | None]) -> dict[str, list[float]]:
    """Each item's part in the scores that are shares of items."""
    return {"accuracy": [np.nan if verdict is None else float(verdict) for verdict in predictions]}


def compute(predictions: Sequence[bool | None]) -> dict[str, float | None]:
    """Accuracy is unknown while any verdict is: counting it wrong, or leaving it out, would both bias it."""
    accuracy = float(np.mean(item_scores(predictions)["accuracy"]))
    return {"accuracy": None if np.isnan(accuracy) else accuracy}
