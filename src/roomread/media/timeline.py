"""A clip's size and its frames' times. Most containers give them without any decoding."""

import contextlib
import functools
import itertools
import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, one_line
from roomread.io.digests import file_version
from roomread.media.codec import torchcodec
from roomread.media.decoding import raw_frames
from roomread.media.stills import is_still, open_still

# An interrupted download still opens, but is shorter than its header says.
_TRUNCATED_BELOW_SHARE = 0.98
_TRUNCATED_BY_SECONDS = 1.0
_CLOCK_RESTARTS_BY_SECONDS = 1.0
# torchcodec does not say which container a file has, and its name may be wrong.
_MP4_MATROSKA_OR_FLV = re.compile(rb"....(?:ftyp|moov|mdat|wide|free)|\x1a\x45\xdf\xa3|FLV", re.DOTALL)
_TRANSPORT_STREAM = re.compile(rb"(?:G.{187}){3}|(?:....G.{187}){3}", re.DOTALL)

#: In the file's own seconds: when each frame starts, when the last one ends, and when each keyframe starts.
Times = tuple[list[float], float, list[float]]


@dataclass(frozen=True)
class Timeline:
    path: Path
    #: The file's own time of the first video frame, from which all other times here count.
    first_pts_seconds: float
    frame_seconds: Sequence[float]
    duration_seconds: float
    shown_height: float
    shown_width: float
    #: The index of each of its sound tracks among the file's streams.
    sound_streams: tuple[int, ...]
    #: The upright height and width at which its frames are stored.
    stored_size: tuple[int, int] = (0, 0)
    #: Where decoding can start. There are none where the container's times do not tell frames apart.
    key_seconds: Sequence[float] = ()

    @property
    def has_sound(self) -> bool:
        return bool(self.sound_streams)

    def check_within(self, seconds: float) -> None:
        if not 0 <= seconds <= self.duration_seconds:
            raise ClipError(
                f"{self.path}: {seconds:g} s lies outside the clip, which lasts {self.duration_seconds:g} s."
            )

    def span(self, start: float, end: float | None) -> tuple[float, float]:
        """A span, ended at the clip's end if that comes first."""
        self.check_within(start)
        end = self.duration_seconds if end is None else min(end, self.duration_seconds)
        if end <= start:
            raise ClipError(f"{self.path}: nothing lies from {start:g} s to {end:g} s.")
        return start, end


def timeline_of(path: Path) -> Timeline:
    """A clip's timeline. Raises ClipError for a missing or broken clip."""
    with as_clip_error(path):
        return _scan(path, file_version(path))


@contextlib.contextmanager
def as_clip_error(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ClipError(f"{path}: no such file.") from None
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        remedy = "save it as an 8-bit PNG" if is_still(path) else "convert it to H.264"
        raise ClipError(
            f"{path}: cannot be decoded ({one_line(error, 160)}). Get the file again, or {remedy}."
        ) from None


# Large enough for a whole benchmark, whose clips are all checked before any is watched.
@functools.lru_cache(maxsize=2**16)
def _scan(path: Path, version: tuple[int, ...]) -> Timeline:
    if is_still(path):
        picture = open_still(path)
        return Timeline(path, 0.0, (0.0,), 1.0, picture.height, picture.width, sound_streams=())
    decoders = torchcodec().decoders
    (stream,) = decoders.Demuxer(path).streams
    header = stream.metadata
    starts, end, keys = _indexed(path, stream) or _decoded(path, header.average_fps_from_header)
    begin, duration = starts[0], end - starts[0]
    claimed = header.duration_seconds_from_header or 0
    # The header also counts the frames before the first one that decodes.
    held = max(duration, end - min(begin, header.begin_stream_seconds_from_header or begin))
    if held < min(claimed * _TRUNCATED_BELOW_SHARE, claimed - _TRUNCATED_BY_SECONDS):
        raise ClipError(
            f"{path}: cut short: it holds {duration:.1f} s of the {claimed:.1f} s that its header states. "
            "Get the file again."
        )
    height, width = float(header.height), float(header.width)
    # The header's size is already rotated, but the pixel aspect still refers to the stored width.
    stretch = float(header.pixel_aspect_ratio or 1)
    if round(header.rotation or 0) % 180 == 90:
        stretch = 1 / stretch
    height, width = (height, width * stretch) if stretch >= 1 else (height / stretch, width)
    seconds, key_seconds = (array("d", (round(pts - begin, 6) for pts in each)) for each in (starts, keys))
    streams = decoders.get_container_metadata(path).streams
    sound_streams = tuple(each.stream_index for each in streams if each.media_type == "audio")
    duration = round(max(duration, seconds[-1] + 1e-3), 6)
    return Timeline(
        path, begin, seconds, duration, height, width, sound_streams, (header.height, header.width), key_seconds
    )


def _indexed(path: Path, stream: Any) -> Times | None:
    """Frame times from the packets, for containers that give every frame a time."""
    with path.open("rb") as file:
        is_transport_stream = _TRANSPORT_STREAM.match(start := file.read(1024))
    if not (is_transport_stream or _MP4_MATROSKA_OR_FLV.match(start)):
        return None
    index = stream.scan()
    starts = index.pts_seconds.tolist()
    if not starts or any(map(math.isnan, starts)) or len(set(starts)) < len(starts):
        return None
    if is_transport_stream:
        packets = torchcodec().decoders.Demuxer(path)
        _check_clock(float(each.dts * stream.metadata.time_base) for each in packets if each.dts is not None)
    keys = index.pts_seconds[index.is_key_frame].tolist()
    if keys and keys[0] != starts[0]:  # The file was cut, so its first frames may depend on frames that are missing.
        first = next((each.pts_seconds for each in raw_frames(path) if each.pts_seconds >= starts[0]), math.inf)
        starts = [start for start in starts if start >= first]
    return (starts, index.end_stream_seconds_from_content, keys) if starts else None


def _decoded(path: Path, fps: float | None) -> Times:
    """Frame times by decoding, since AVI and MPEG program streams give some frames no time or a wrong one."""
    starts: list[float] = []
    step = 1 / (fps or 25)
    for frame in raw_frames(path):
        starts.append(frame.pts_seconds)
        step = frame.duration_seconds or step
    if not starts:
        raise ValueError("it holds no frames")
    known = [(at, start) for at, start in enumerate(starts) if not math.isnan(start)] or [(0, 0.0)]
    _check_clock(start for _, start in known)
    origin = known[0][1] - known[0][0] * step
    for at, start in enumerate(starts):
        starts[at] = start if not math.isnan(start) else starts[at - 1] + step if at else origin
    starts.sort()
    for at in range(1, len(starts)):
        starts[at] = starts[at] if starts[at] > starts[at - 1] else starts[at - 1] + step
    return starts, starts[-1] + step, []


def _check_clock(times: Iterable[float]) -> None:
    if any(later < earlier - _CLOCK_RESTARTS_BY_SECONDS for earlier, later in itertools.pairwise(times)):
        raise ValueError("its clock starts again on the way, as in files that were joined end to end")
