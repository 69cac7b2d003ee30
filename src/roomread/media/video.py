"""Frames by time: upright, at their displayed aspect, resized while decoding."""

import contextlib
import functools
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from roomread.errors import ClipError, one_line
from roomread.io.digests import file_version
from roomread.media import sampler
from roomread.media.codec import torchcodec
from roomread.request import Frames, Video

if TYPE_CHECKING:
    import torch
    from PIL.Image import Image

# A download that broke off still opens; its header gives it away.
_TRUNCATED_BELOW_SHARE = 0.98
_TRUNCATED_BY_SECONDS = 1.0


@dataclass(frozen=True)
class _Clip:
    frame_seconds: Sequence[float]
    duration_seconds: float
    shown_height: float
    shown_width: float


@dataclass(frozen=True)
class FramePlan:
    """The frames that a part stands for, known without decoding any."""

    indices: tuple[int, ...]
    #: When each frame really starts.
    seconds: tuple[float, ...]
    #: The length of the span that the frames stand for.
    duration_seconds: float
    height: int
    width: int


@dataclass(frozen=True)
class FrameSet:
    #: uint8 RGB, shaped (frames, 3, height, width).
    pixels: "torch.Tensor"
    seconds: tuple[float, ...]
    duration_seconds: float

    def images(self) -> list["Image"]:
        from PIL.Image import fromarray

        return [fromarray(frame.permute(1, 2, 0).numpy()) for frame in self.pixels]


def plan_frames(part: Video | Frames) -> FramePlan:
    """Choose a part's frames. Raises ClipError for a missing or broken clip."""
    with _as_clip_error(part.path):
        clip = _scan(part.path, file_version(part.path))
    times = clip.frame_seconds
    if isinstance(part, Frames):
        for seconds in part.seconds:
            _check_within(part.path, seconds, clip)
        indices = [sampler.frame_at(times, seconds) for seconds in part.seconds]
        # The clip's own length would tell a model how much is still to come.
        duration, budget = max(part.seconds), float(part.max_pixels)
    else:
        _check_within(part.path, part.start_seconds, clip)
        end = min(clip.duration_seconds, float("inf") if part.end_seconds is None else part.end_seconds)
        duration = end - part.start_seconds
        if duration <= 0:
            raise ClipError(f"{part.path}: no frame lies from {part.start_seconds:g} s to {end:g} s.")
        indices = sampler.sample(times, part.start_seconds, end, part.sampling)
        budget = min(part.sampling.max_pixels, (part.sampling.total_pixels or float("inf")) / len(indices))
    size = sampler.fit(clip.shown_height, clip.shown_width, budget)
    return FramePlan(tuple(indices), tuple(times[index] for index in indices), duration, *size)


def read_frames(part: Video | Frames) -> FrameSet:
    """Decode a part's frames. Raises ClipError for a missing or broken clip."""
    plan, codec = plan_frames(part), torchcodec()
    with _as_clip_error(part.path):
        decoder = codec.decoders.VideoDecoder(
            part.path,
            seek_mode="exact",
            num_ffmpeg_threads=0,
            transforms=[codec.transforms.Resize((plan.height, plan.width))],
        )
        pixels = decoder.get_frames_at(list(plan.indices)).data
    return FrameSet(pixels, plan.seconds, plan.duration_seconds)


def _check_within(path: Path, seconds: float, clip: _Clip) -> None:
    if not 0 <= seconds <= clip.duration_seconds:
        raise ClipError(f"{path}: {seconds:g} s lies outside the clip, which lasts {clip.duration_seconds:g} s.")


@contextlib.contextmanager
def _as_clip_error(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ClipError(f"{path}: no such file.") from None
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        raise ClipError(
            f"{path}: cannot be decoded ({one_line(error, 160)}). Get the file again, or convert it to H.264."
        ) from None


@functools.lru_cache(maxsize=16)
def _scan(path: Path, version: tuple[int, ...]) -> _Clip:
    (stream,) = torchcodec().decoders.Demuxer(path).streams
    header, index = stream.metadata, stream.scan()
    if not len(index):
        raise ValueError("it holds no frames")
    begin = index.begin_stream_seconds_from_content
    duration = index.end_stream_seconds_from_content - begin
    claimed = header.duration_seconds_from_header or 0
    if duration < min(claimed * _TRUNCATED_BELOW_SHARE, claimed - _TRUNCATED_BY_SECONDS):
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
    seconds = array("d", (round(pts - begin, 6) for pts in index.pts_seconds.tolist()))
    return _Clip(seconds, round(max(duration, seconds[-1] + 1e-3), 6), height, width)
