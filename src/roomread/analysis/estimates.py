"""A score with its interval. Tasks import this module, so it imports nothing heavy."""

from typing import TypedDict


class Estimate(TypedDict):
    """A score with its 95% interval, and the number of items that it rests on.

    It is a plain dict, because tasks put estimates into their tables and those are stored as they are.
    """

    value: float | None
    low: float | None
    high: float | None
    n: int


#: By the score's name, with the headline score first.
Estimates = dict[str, Estimate]
