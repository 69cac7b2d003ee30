"""When each of a video's frames starts. Most containers tell without any decoding."""

import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from roomread.media.packets import open_demuxer, raw_frames

_CLOCK_RESTARTS_BY_SECONDS = 1.0
_USUAL_FPS = 25
# torchcodec does not say which container a file has, and its name may be wrong.
_MP4_MATROSKA_OR_FLV = re.compile(rb"....(?:ftyp|moov|mdat|wide|free)|\x1a\x45\xdf\xa3|FLV", re.DOTALL)
_TRANSPORT_STREAM = re.compile(rb"(?:G.{187}){3}|(?:....G.{187}){3}", re.DOTALL)


class FrameTimes(NamedTuple):
    """Times in the file's own seconds."""

    starts: list[float]
    #: When the last frame ends.
    end: float
    keyframe_starts: list[float]


def frame_times(path: Path, stream: Any) -> FrameTimes:
    """The times of an open video stream's frames. Raises ValueError if it has none, or if its clock starts again."""
    return _from_packets(path, stream) or _from_decoding(path, stream.metadata.average_fps_from_header)


def _from_packets(path: Path, stream: Any) -> FrameTimes | None:
    """Frame times from the packets, for containers that give every frame a time."""
    with path.open("rb") as file:
        head = file.read(1024)
    is_transport_stream = _TRANSPORT_STREAM.match(head)
    if not is_transport_stream and not _MP4_MATROSKA_OR_FLV.match(head):
        return None
    index = stream.scan()
    starts = index.pts_seconds.tolist()
    if not starts or any(map(math.isnan, starts)) or len(set(starts)) < len(starts):
        return None
    if is_transport_stream:
        time_base = stream.metadata.time_base
        with open_demuxer(path) as packets:
            _check_clock(float(packet.dts * time_base) for packet in packets if packet.dts is not None)
    keyframe_starts = index.pts_seconds[index.is_key_frame].tolist()
    if keyframe_starts and keyframe_starts[0] != starts[0]:
        # The file was cut, so its first frames may depend on frames that are missing.
        first_start = _first_that_decodes(path, starts[0])
        starts = [start for start in starts if start >= first_start]
    if not starts:
        return None
    return FrameTimes(starts, index.end_stream_seconds_from_content, keyframe_starts)


def _first_that_decodes(path: Path, earliest_start: float) -> float:
    with raw_frames(path) as frames:
        for frame in frames:
            if frame.pts_seconds >= earliest_start:
                return float(frame.pts_seconds)
    return math.inf


def _from_decoding(path: Path, fps: float | None) -> FrameTimes:
    """Frame times by decoding, since AVI and MPEG program streams give some frames no time or a wrong one."""
    stated_starts: list[float] = []
    step = 1 / (fps or _USUAL_FPS)
    with raw_frames(path) as frames:
        for frame in frames:
            stated_starts.append(frame.pts_seconds)
            step = frame.duration_seconds or step
    if not stated_starts:
        raise ValueError("it holds no frames")
    _check_clock(start for start in stated_starts if not math.isnan(start))
    starts = sorted(_without_gaps(stated_starts, step))
    for index in range(1, len(starts)):
        if starts[index] <= starts[index - 1]:
            starts[index] = starts[index - 1] + step
    return FrameTimes(starts, starts[-1] + step, [])


def _without_gaps(stated_starts: list[float], step: float) -> list[float]:
    """A frame without a time comes one step after the one before it."""
    first_start = 0.0
    for index, start in enumerate(stated_starts):
        if not math.isnan(start):
            first_start = start - index * step
            break
    starts = [first_start]
    for start in stated_starts[1:]:
        starts.append(starts[-1] + step if math.isnan(start) else start)
    return starts


def _check_clock(times: Iterable[float]) -> None:
    for earlier, later in itertools.pairwise(times):
        if later < earlier - _CLOCK_RESTARTS_BY_SECONDS:
            raise ValueError("its clock starts again on the way, as in files that were joined end to end")
