"""How far a study's raters agree."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from roomread.analysis.scorer import Metric

# Ratings with more distinct values than this, as from a slider, are rounded to about as many.
_MOST_POINTS = 201


def on_a_scale(ratings: Mapping[Hashable, Sequence[float]], clusters: Sequence[Hashable]) -> dict[str, Any]:
    """The raters' agreement on a scale. `ratings` and `clusters` have an entry for each rated unit."""
    if not any(len(unit_ratings) > 1 for unit_ratings in ratings.values()):
        return {"metrics": {}, "units": {}}
    digits = _digits_to_keep(set().union(*ratings.values()))
    votes = []
    for unit_ratings in ratings.values():
        votes.append(Counter(round(rating, digits) for rating in unit_ratings))
    points = sorted(set().union(*votes))
    return on_votes(votes, points, clusters, {"ordered": True})


def on_votes(
    votes: Sequence[Counter[Any]], categories: Sequence[Any], clusters: Sequence[Hashable], options: Mapping[str, Any]
) -> dict[str, Any]:
    """The raters' agreement, from how many of them chose each category for each unit."""
    metric = Metric("rater_agreement", uses_evaluate=False)
    counts = []
    for unit_votes in votes:
        counts.append([unit_votes[category] for category in categories])
    estimates = metric.estimates({"counts": counts}, clusters, options)
    return {"metrics": estimates, "units": {name: metric.unit(name) for name in estimates}}


def _digits_to_keep(points: set[float]) -> int:
    if len(points) <= _MOST_POINTS:
        return 6
    length = max(points) - min(points)
    if length <= 2:
        return 2
    return 1 if length <= 20 else 0
