"""The overlap of chosen and correct cues. Both are option positions, A to E; a missing prediction is None."""

from collections.abc import Sequence

import numpy as np

Letters = Sequence[Sequence[str] | None]
Options = Sequence[Sequence[str]] | None

POSITIONS = "ABCDE"

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "score": ("Cue score", "half a point for each of the two right cues"),
    "full_credit": ("Both cues", "the share of items with both cues right"),
}


def item_scores(
    predictions: Letters, references: Letters, options: Options = None, cue: str | None = None
) -> dict[str, list[float]]:
    """With `cue`, only the items of which it is a correct cue count, and `score` is whether it was chosen."""
    scores, full = [], []
    for at, (said, gold) in enumerate(zip(predictions, references, strict=True)):
        chosen, wanted = set(said or ()), set(gold or ())
        is_full = float(chosen == wanted)
        if cue is not None and options is not None:
            wanted = {letter for letter in wanted if options[at][POSITIONS.index(letter)] == cue}
        scores.append(len(chosen & wanted) / len(wanted) if wanted else np.nan)
        full.append(is_full if wanted else np.nan)
    return {"score": scores, "full_credit": full}


def compute(
    predictions: Letters, references: Letters, options: Options = None, cue: str | None = None
) -> dict[str, float | None]:
    scores = item_scores(predictions, references, options, cue)
    return {name: None if np.isnan(each).all() else float(np.nanmean(each)) for name, each in scores.items()}
