"""Times written as seconds or as clock values."""

import re
import unicodedata
from collections.abc import Callable

from roomread.io.notation import plain_number

_TIME = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d(?:[.,]\d*+)?[eE](?:-\d\d|\+0[0-8])|\d{1,9}(?:[.,]\d*+)?|[.,]\d++)"
    r"\s*(?:s|secs?|seconds?)?"
)
# Tried in turn, so that the comma in "1,5; 3" stays a decimal one.
_SEPARATORS = (r";", r"-->|[-–—]|\bto\b", r",\s+", r",", r"\s+")


def parse_seconds(text: str) -> float:
    """Read `12.5`, `12,5`, `1.25e+01`, `1:05.5` or `00:01:05,500`. Raises ValueError otherwise, and for `1,250`.

    Given to `Row.parse`, it reads `1,250` and `1.250` as the rest of the table tells.
    """
    match = _TIME.fullmatch(unicodedata.normalize("NFKC", plain_number(text)).strip())
    if not match:
        raise ValueError("write a time as seconds (65.5) or as a clock value (1:05.5)")
    written_hours, written_minutes, written_seconds = match.groups()
    hours = float(written_hours or 0)
    minutes = float(written_minutes or 0)
    seconds = float(written_seconds.replace(",", "."))
    if (written_minutes and seconds >= 60) or (written_hours and minutes >= 60):
        raise ValueError("keep the minutes and seconds of a clock value below 60")
    return round(hours * 3600 + minutes * 60 + seconds, 6)


def parse_span(
    text: str, *, in_any_order: bool = False, plain: Callable[[str], str] = plain_number
) -> tuple[float, float]:
    """Read a start and an end: `(12.0, 18.5)`, `[12, 18]` or `0:12-0:18`. Raises ValueError otherwise.

    `plain` writes each of them with a decimal point.
    """
    ends = span_ends(text)
    if not ends:
        raise ValueError("write a start and an end in seconds, such as (12.0, 18.5)")
    start = parse_seconds(plain(ends[0]))
    end = parse_seconds(plain(ends[1]))
    if end < start and not in_any_order:
        raise ValueError("put the start before the end")
    return start, end


def span_ends(text: str) -> list[str]:
    """A span's start and end as they are written, or nothing."""
    inner = text.strip().strip("()[]{}").strip()
    for separator in _SEPARATORS:
        parts = re.split(separator, inner)
        if len(parts) == 2:
            return [part.strip(" '\"") for part in parts]
    return []


def clock(seconds: float) -> str:
    """`01:05` or `01:05.5`: minutes and seconds, to a tenth."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes:02d}:{tenths / 10:04.1f}".removesuffix(".0")
