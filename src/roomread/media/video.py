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
    #: When each was sampled, which is what a model is told. A span reads the same as a clip that was cut to it.
    told_seconds: tuple[float, ...]
    #: The time from one sampling to the next. Separate pictures have none.
    step_seconds: float | None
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
        # To a millisecond, so that the frame from just before a cut at 2 s is told as 2 s.
        told, step = [round(seconds, 3) for seconds in part.seconds], None
        # The clip's own length would tell a model how much is still to come.
        duration, budget, crop = max(part.seconds), float(part.max_pixels), part.crop_bottom
    else:
        start, end = timeline.span(part.start_seconds, part.end_seconds)
        duration = round(end - start, 6)
        indices, told, step = sampler.sample(times, start, end, part.sampling)
        budget = min(part.sampling.max_pixels, (part.sampling.total_pixels or float("inf")) / len(indices))
        crop = part.sampling.crop_bottom
    height, width = sampler.fit(timeline.shown_height * (1 - crop), timeline.shown_width, budget)
    cropped = math.ceil(height * crop / (1 - crop) - 1e-9)
    is_blank = (part if isinstance(part, Frames) else part.sampling).is_blank
    return FramePlan(
        indices=tuple(indices),
        seconds=tuple(times[index] for index in indices),
        told_seconds=tuple(round(seconds, 6) for seconds in told),
        step_seconds=step,
        duration_seconds=duration,
        height=height,
        width=width,
        cropped_rows=cropped,
        is_blank=is_blank,
    )


def caption(seconds: float) -> str:
    """The text that precedes a frame when it is shown as a separate image."""
    return f"\nFrame at {clock(seconds)}: "
