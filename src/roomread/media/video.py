"""Frames by time: upright, at their displayed aspect, resized while decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from roomread.media import sampler
from roomread.media.codec import torchcodec
from roomread.media.timeline import as_clip_error, timeline_of
from roomread.request import Frames, Video

if TYPE_CHECKING:
    import torch
    from PIL.Image import Image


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
    timeline = timeline_of(part.path)
    times = timeline.frame_seconds
    if isinstance(part, Frames):
        for seconds in part.seconds:
            timeline.check_within(seconds)
        indices = [sampler.frame_at(times, seconds) for seconds in part.seconds]
        # The clip's own length would tell a model how much is still to come.
        duration, budget = max(part.seconds), float(part.max_pixels)
    else:
        start, end = timeline.span(part.start_seconds, part.end_seconds)
        duration, indices = end - start, sampler.sample(times, start, end, part.sampling)
        budget = min(part.sampling.max_pixels, (part.sampling.total_pixels or float("inf")) / len(indices))
    size = sampler.fit(timeline.shown_height, timeline.shown_width, budget)
    return FramePlan(tuple(indices), tuple(times[index] for index in indices), duration, *size)


def read_frames(part: Video | Frames) -> FrameSet:
    """Decode a part's frames. Raises ClipError for a missing or broken clip."""
    plan = plan_frames(part)
    return FrameSet(decode(part.path, plan.indices, plan.height, plan.width), plan.seconds, plan.duration_seconds)


def decode(path: Path, indices: Sequence[int], height: int, width: int) -> "torch.Tensor":
    codec = torchcodec()
    with as_clip_error(path):
        decoder = codec.decoders.VideoDecoder(
            path, seek_mode="exact", num_ffmpeg_threads=0, transforms=[codec.transforms.Resize((height, width))]
        )
        return decoder.get_frames_at(list(indices)).data
