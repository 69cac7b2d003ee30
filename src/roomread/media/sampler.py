"""The one frame sampler. It works on a clip's true frame times, never on index over rate."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from roomread.media.parts import Sampling

# Frame times are fractions of a time base, so 0.3 may be stored as 0.30000000000000004.
_SLACK_SECONDS = 1e-6


def frame_at(frame_seconds: Sequence[float], seconds: float) -> int:
    """The index of the frame on screen at that time."""
    return max(0, bisect_right(frame_seconds, seconds + _SLACK_SECONDS) - 1)


def sample(frame_seconds: Sequence[float], start: float, end: float, sampling: Sampling) -> list[int]:
    """Indices of frames on screen within [start, end). None is repeated, so a short span gives fewer."""
    first = frame_at(frame_seconds, start)
    last = max(first, bisect_left(frame_seconds, end - _SLACK_SECONDS) - 1)
    count, length = sampling.max_frames, end - start
    if sampling.fps and (on_grid := max(1, math.ceil(length * sampling.fps - _SLACK_SECONDS))) <= count:
        times = [start + step / sampling.fps for step in range(on_grid)]
    elif count > last - first:
        return list(range(first, last + 1))
    elif sampling.spread == "ends" and count > 1:
        times = [start + (frame_seconds[last] - start) * step / (count - 1) for step in range(count)]
    else:
        times = [start + length * (step + 0.5) / count for step in range(count)]
    return sorted({min(frame_at(frame_seconds, time), last) for time in times})


def fit(height: float, width: float, max_pixels: float) -> tuple[int, int]:
    """The size at which a picture keeps its shape within a pixel budget."""
    scale = math.sqrt(max_pixels / (height * width))
    if scale >= 1:
        return max(1, round(height)), max(1, round(width))
    return max(1, int(height * scale)), max(1, int(width * scale))
