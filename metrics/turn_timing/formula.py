"""The timing of a first yes. A prediction of None is no response; a reference of None, that none is due."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Seconds = Sequence[float | None]
Grades = Sequence[Sequence[float | None] | None]

BOUNDS = {"f1": (0.0, 1.0), "line_quality": (0.0, 100.0)}
UNITS = {"mean_offset_seconds": "seconds", "line_quality": "points"}

_OUTCOMES = ("on_time", "interrupted", "delayed", "too_late", "no_response")

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "on_time": ("On time", "the share of turns at which it comes in on time"),
    "interrupted": ("Interrupts", "the share at which it comes in too early; lower is better"),
    "delayed": ("Delayed", "the share at which it comes in a little late; lower is better"),
    "too_late": ("Too late", "the share at which it comes in far too late; lower is better"),
    "precision": ("Precision", "of the times that it would speak, the share at which it should"),
    "recall": ("Recall", "of the times that it should speak, the share at which it would"),
    "f1": ("F1", "the harmonic mean of precision and recall"),
}


def item_scores(
    predictions: Seconds,
    references: Seconds,
    readable: Sequence[bool] | None = None,
    grades: Grades | None = None,
    early_seconds: float = 1.0,
    on_time_seconds: float = 2.0,
    late_seconds: float = 5.0,
    tolerance_seconds: float = 1.0,
) -> dict[str, NDArray[np.float64]]:
    """Each item's part in the figures that are shares of items. NaN leaves it out."""
    offsets = _offsets(predictions, references, readable)
    read = np.ones(len(offsets), bool) if readable is None else np.array(readable, bool)
    spoke, due = read & ~np.isnan(np.array(predictions, float)), ~np.isnan(np.array(references, float))
    hit = np.abs(offsets) <= tolerance_seconds
    shares = {
        "on_time": ((offsets >= -early_seconds) & (offsets <= on_time_seconds), due),
        "interrupted": (offsets < -early_seconds, due),
        "delayed": ((offsets > on_time_seconds) & (offsets <= late_seconds), due),
        "too_late": (offsets > late_seconds, due),
        "no_response": (read & ~spoke, due),
        "false_alarm": (spoke, read & ~due),
        "precision": (hit, spoke),
        "recall": (hit, due),
    }
    return {name: np.where(among, holds, np.nan) for name, (holds, among) in shares.items()}


def counted(
    predictions: Seconds, references: Seconds, readable: Sequence[bool] | None = None, **others: Any
) -> dict[str, NDArray[np.bool_]]:
    timed = ~np.isnan(_offsets(predictions, references, readable))
    return {"mean_offset_seconds": timed, "line_quality": timed}


def compute(
    predictions: Seconds,
    references: Seconds,
    readable: Sequence[bool] | None = None,
    grades: Grades | None = None,
    **limits: float,
) -> dict[str, float | None]:
    """A figure that rests on no item is None."""
    shares = item_scores(predictions, references, readable, None, **limits)
    offsets = _offsets(predictions, references, readable)
    attempts = int(np.sum(~np.isnan(shares["precision"])) + np.sum(~np.isnan(shares["recall"])))
    figures = {
        **{name: _mean(shares[name]) for name in _OUTCOMES},
        "mean_offset_seconds": _mean(offsets),
        **{name: _mean(shares[name]) for name in ("false_alarm", "precision", "recall")},
        "f1": float(2 * np.nansum(shares["recall"]) / attempts) if attempts else None,
    }
    if grades is not None:
        spoken = [list(panel or [0.0]) for panel, offset in zip(grades, offsets, strict=True) if not np.isnan(offset)]
        means = np.array([np.mean(np.array(panel, float)) for panel in spoken])
        figures["line_quality"] = None if np.isnan(means).any() else _mean(means)
    return figures


def _offsets(predictions: Seconds, references: Seconds, readable: Sequence[bool] | None) -> NDArray[np.float64]:
    # Rounded, so that 0.1 + 0.2 seconds lies on the right side of a threshold.
    offsets = np.round(np.array(predictions, float) - np.array(references, float), 6)
    return offsets if readable is None else np.where(readable, offsets, np.nan)


def _mean(values: NDArray[np.float64]) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
