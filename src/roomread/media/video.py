"""Choosing frames by time, and their size: upright, and at their displayed aspect."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roomread.io.times import clock
from roomread.media import sampler
from roomread.media.parts import Frames, Video
from roomread.media.timeline import timeline_of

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
    #: The rows that are cut off below `height`.
    cropped_rows: int = 0
    is_blank: bool = False

    @property
    def form(self) -> tuple[int, ...]:
        """Everything except the frame's index that affects its pixels."""
        return self.height, self.width, self.cropped_rows, self.is_blank


@dataclass(frozen=True)
class FrameSet:
    #: uint8 RGB, shaped (frames, 3, height, width).
    pixels: "torch.Tensor"
    seconds: tuple[float, ...]
    duration_seconds: float

    def images(self) -> list["Image"]:
        return list(map(to_image, self.pixels))


def to_image(frame: "torch.Tensor") -> "Image":
    from PIL.Image import fromarray

    return fromarray(frame.permute(1, 2, 0).contiguous().numpy())


def plan_frames(part: Video | Frames) -> FramePlan:
    """Choose a part's frames. Raises ClipError for a missing or broken clip."""
    timeline = timeline_of(part.path)
    times = timeline.frame_seconds
    if isinstance(part, Frames):
        for seconds in part.seconds:
            timeline.check_within(seconds)
        indices = [sampler.frame_at(times, seconds) for seconds in part.seconds]
        # The clip's own length would tell a model how much is still to come.
        duration, budget, crop = max(part.seconds), float(part.max_pixels), part.crop_bottom
    else:
        start, end = timeline.span(part.start_seconds, part.end_seconds)
        duration, indices = end - start, sampler.sample(times, start, end, part.sampling)
        budget = min(part.sampling.max_pixels, (part.sampling.total_pixels or float("inf")) / len(indices))
        crop = part.sampling.crop_bottom
    height, width = sampler.fit(timeline.shown_height * (1 - crop), timeline.shown_width, budget)
    cropped = math.ceil(height * crop / (1 - crop) - 1e-9)
    is_blank = (part if isinstance(part, Frames) else part.sampling).is_blank
    return FramePlan(tuple(indices), tuple(times[at] for at in indices), duration, height, width, cropped, is_blank)


def told_seconds(part: Video | Frames) -> tuple[float, ...]:
    """The times that a model is told: a span reads the same as a clip that was cut to it."""
    origin = part.start_seconds if isinstance(part, Video) else 0.0
    return tuple(round(max(0.0, seconds - origin), 6) for seconds in plan_frames(part).seconds)


def caption(seconds: float) -> str:
    """The text that precedes a frame when it is shown as a separate image."""
    return f"\nFrame at {clock(seconds)}: "
