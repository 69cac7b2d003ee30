"""The overlap of chosen and correct cues. Both are option positions, A to E; a missing prediction is None."""

from collections.abc import Sequence

import numpy as np

Letters = Sequence[Sequence[str] | None]
Options = Sequence[Sequence[str]] | None

POSITIONS = "ABCDE"

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "score": ("Cue score", "half a point for each of the two right cues"),
    "full_credit": ("Both cues", "the share of items with both cues right"),
}


def item_scores(
    predictions: Letters, references: Letters, options: Options = None, cue: str | None = None
) -> dict[str, list[float]]:
    """With `cue`, only the items of which it is a correct cue count, and `score` is whether it was chosen."""
    overlaps = []
    full_credits = []
    for item, (prediction, reference) in enumerate(zip(predictions, references, strict=True)):
        chosen = set(prediction or ())
        correct = set(reference or ())
        scored = correct
        if cue is not None and options is not None:
            scored = {letter for letter in correct if options[item][POSITIONS.index(letter)] == cue}
        overlaps.append(len(chosen & scored) / len(scored) if scored else np.nan)
        full_credits.append(float(chosen == correct) if scored else np.nan)
    return {"score": overlaps, "full_credit": full_credits}


def compute(
    predictions: Letters, references: Letters, options: Options = None, cue: str | None = None
) -> dict[str, float | None]:
    scores = item_scores(predictions, references, options, cue)
    return {name: _mean(values) for name, values in scores.items()}


def _mean(values: Sequence[float]) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
