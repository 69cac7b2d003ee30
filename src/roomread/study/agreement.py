"""How far a study's raters agree."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from roomread.analysis.figures import Metric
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
    return {**counts, **_figures(votes, sets, [dialogue for dialogue, _ in chosen], {"sets": sets})}


def on_a_scale(ratings: Mapping[Hashable, Sequence[float]], clusters: Sequence[Hashable]) -> dict[str, Any]:
    """The raters' agreement on a scale. `ratings` and `clusters` have an entry for each rated unit."""
    if not any(len(own) > 1 for own in ratings.values()):
        return {"metrics": {}, "units": {}}
    points = sorted({value for own in ratings.values() for value in own})
    digits = 6 if len(points) <= 201 else 2 if points[-1] - points[0] <= 2 else 1 if points[-1] - points[0] <= 20 else 0
    votes = [Counter(round(value, digits) for value in own) for own in ratings.values()]
    return _figures(votes, sorted({value for own in votes for value in own}), clusters, {"ordered": True})


def _heaviest(ratings: Sequence[Rating]) -> tuple[str, ...]:
    if len(ratings) == 1:
        return (ratings[0].emotion,)
    most = max(rating.weight for rating in ratings)
    return tuple(sorted(rating.emotion for rating in ratings if rating.weight == most))


def _figures(
    votes: Sequence[Counter[Any]], categories: Sequence[Any], clusters: Sequence[Hashable], options: Mapping[str, Any]
) -> dict[str, Any]:
    metric = Metric("rater_agreement", uses_evaluate=False)
    figures = metric.figures({"counts": [[own[each] for each in categories] for own in votes]}, clusters, options)
    return {"metrics": figures, "units": {name: metric.unit(name) for name in figures}}
