"""How far a study's raters agree on emotions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from roomread.analysis.agreement import on_votes
from roomread.tasks.emotion.dialogues import Rating

# The distances between so many sets of emotions fill about 100 MB.
_MOST_SETS = 3500


def on_emotions(task: str, ratings: Sequence[Rating], notes: list[str]) -> dict[str, Any]:
    """The raters' agreement on emotions. A rater's answer is the set of their highest-weighted emotions."""
    chosen: dict[tuple[str, int], dict[str, list[Rating]]] = {}
    for rating in ratings:
        chosen.setdefault((rating.dialogue, rating.utterance), {}).setdefault(rating.rater, []).append(rating)
    counts = {"choices": len(ratings), "raters": len({rating.rater for rating in ratings})}
    if not any(len(raters) > 1 for raters in chosen.values()):
        notes.append(f"No utterance has two raters for {task}, so their agreement is unknown.")
        return {**counts, "metrics": {}, "units": {}}
    votes = [Counter(map(_heaviest, raters.values())) for raters in chosen.values()]
    sets = sorted({each for own in votes for each in own})
    if len(sets) > _MOST_SETS:
        notes.append(f"The raters chose {len(sets)} different sets for {task}. Agreement needs {_MOST_SETS} or fewer.")
        return {**counts, "metrics": {}, "units": {}}
    if any(len(each) > 1 for each in sets):
        notes.append(
            f"Some raters chose several emotions for {task}. Alpha gives sets that overlap some credit, by the MASI "
            "distance; unanimity and kappa ask for the same set."
        )
    return {**counts, **on_votes(votes, sets, [dialogue for dialogue, _ in chosen], {"sets": sets})}


def _heaviest(ratings: Sequence[Rating]) -> tuple[str, ...]:
    if len(ratings) == 1:
        return (ratings[0].emotion,)
    most = max(rating.weight for rating in ratings)
    return tuple(sorted(rating.emotion for rating in ratings if rating.weight == most))
