"""Figures as people read them: fractions in percent, and all else in its own unit."""

from collections.abc import Iterable, Mapping
from typing import Any

_FORMATS = {"fraction": (100, ".1f"), "points": (1, ".1f"), "seconds": (1, "+.2f")}
_NAMES = {"q_joint": "joint quality", "spearman": "Spearman's rho", "pearson": "Pearson's r", "macro_f1": "macro-F1"}


def readable(name: str) -> str:
    """A figure's name as a paper has it."""
    return _NAMES.get(name, name.replace("_", " "))


def label(name: str, unit: str) -> str:
    return f"{name} %" if unit == "fraction" else name


def number(value: float | None, unit: str) -> str:
    scale, form = _FORMATS.get(unit, (1, ".3f"))
    return "-" if value is None else format(value * scale + 0.0, form)


def bounded(value: float, digits: int = 2) -> str:
    """A number that cannot exceed 1, as the APA writes it: without a leading zero."""
    text = f"{round(value, digits) + 0.0:.{digits}f}"
    return text.replace("0.", ".", 1) if abs(float(text)) < 1 else text


def interval(figure: Mapping[str, Any], unit: str) -> str:
    return "-" if figure["low"] is None else f"{number(figure['low'], unit)} to {number(figure['high'], unit)}"


def cell(value: Any, unit: str = "number") -> str:
    """A cell of one of the results' tables: a figure with its interval, a number or text."""
    if isinstance(value, Mapping):
        return number(value["value"], unit) + ("" if value["low"] is None else f" ({interval(value, unit)})")
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else str(value)


def counted(count: int, plural: str) -> str:
    """Such as `1 clip` or `3 clips`."""
    return f"{count} {plural.removesuffix('s') if count == 1 else plural}"


def listed(words: Iterable[str]) -> str:
    """Such as `a, b, and c`, without repeats."""
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)}{',' if len(others) > 1 else ''} and {last}" if others else last
