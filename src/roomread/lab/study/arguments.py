"""The imports' arguments that may be one value or several."""

from collections.abc import Sequence
from pathlib import Path


def rating_paths(ratings: str | Path | Sequence[str | Path] | None) -> list[Path]:
    if isinstance(ratings, str | Path):
        ratings = [ratings]
    return [Path(path).expanduser() for path in ratings or ()]


def tier_names(tiers: str | Sequence[str] | None) -> list[str]:
    """From a list, or from one text with commas."""
    if isinstance(tiers, str):
        return [name.strip() for name in tiers.split(",") if name.strip()]
    return list(tiers or ())


def exclusion_texts(exclude: str | Sequence[str] | None) -> list[str]:
    """Each `ID` or `ID=REASON`. An id may be given as a number."""
    if isinstance(exclude, str):
        return [exclude]
    return [str(entry) for entry in exclude or ()]
