"""How far a study's raters agree."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from roomread.analysis.estimates import Metric


def on_a_scale(ratings: Mapping[Hashable, Sequence[float]], clusters: Sequence[Hashable]) -> dict[str, Any]:
    """The raters' agreement on a scale. `ratings` and `clusters` have an entry for each rated unit."""
    if not any(len(own) > 1 for own in ratings.values()):
        return {"metrics": {}, "units": {}}
    points = sorted({value for own in ratings.values() for value in own})
    digits = 6 if len(points) <= 201 else 2 if points[-1] - points[0] <= 2 else 1 if points[-1] - points[0] <= 20 else 0
    votes = [Counter(round(value, digits) for value in own) for own in ratings.values()]
    return on_votes(votes, sorted({value for own in votes for value in own}), clusters, {"ordered": True})


def on_votes(
    votes: Sequence[Counter[Any]], categories: Sequence[Any], clusters: Sequence[Hashable], options: Mapping[str, Any]
) -> dict[str, Any]:
    """The raters' agreement, from how many of them chose each category for each unit."""
    metric = Metric("rater_agreement", uses_evaluate=False)
    figures = metric.estimates({"counts": [[own[each] for each in categories] for own in votes]}, clusters, options)
    return {"metrics": figures, "units": {name: metric.unit(name) for name in figures}}
