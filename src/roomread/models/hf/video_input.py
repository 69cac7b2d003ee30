"""Handing frames that are already sampled to a processor, so that it tells the model their true times."""

from collections.abc import Sequence
from typing import Any

from transformers.processing_utils import OmniModalProcessorMixin
from transformers.video_utils import VideoMetadata

from roomread.media import FrameSet
from roomread.media.sampler import evenly_spaced
from roomread.models.hf.content import DecodedFrames

#: The inputs by which Qwen's models are told the seconds from one group of frames to the next.
RATE_INPUTS = ("second_per_grid_ts", "video_second_per_grid")

# Processors compute a time as index over rate. At this rate, an index is a time in microseconds.
_TICKS_EACH_SECOND = 1_000_000


class VideoInput:
    def __init__(self, processor: Any) -> None:
        self._ignores_metadata = isinstance(processor, OmniModalProcessorMixin)
        self._takes_rate = self._ignores_metadata or bool(set(RATE_INPUTS) & set(processor.model_input_names))
        #: How many frames the model reads as one.
        self.group_size: int = getattr(processor.video_processor, "temporal_patch_size", None) or 1

    def fitted(self, video: DecodedFrames) -> FrameSet:
        """The frames as the processor needs them."""
        frames = video.frames
        seconds = frames.seconds
        original_order = list(range(len(seconds)))
        order = original_order
        if self._takes_rate and video.step_seconds:
            order = evenly_spaced(seconds, video.step_seconds)
            seconds = tuple(seconds[0] + number * video.step_seconds for number in range(len(order)))
        # Models that read frames in pairs reject a single one, so it is shown twice.
        missing = max(0, self.group_size - len(order))
        order = order + order[-1:] * missing
        seconds = seconds + seconds[-1:] * missing
        pixels = frames.pixels if order == original_order else frames.pixels[order]
        return FrameSet(pixels, seconds, frames.duration_seconds)

    def options(self, videos: Sequence[DecodedFrames]) -> dict[str, Any]:
        options = {"do_sample_frames": False, "video_metadata": [self._metadata(video) for video in videos]}
        if self._ignores_metadata:
            options["fps"] = 1 / step_of(videos[0])
        return options

    def _metadata(self, video: DecodedFrames) -> VideoMetadata:
        frames = self.fitted(video)
        # A processor takes the rate of sampling to be the frames that it got, over this length.
        length = len(frames.seconds) * step_of(video)
        return VideoMetadata(
            total_num_frames=max(1, round(length * _TICKS_EACH_SECOND)),
            fps=_TICKS_EACH_SECOND,
            duration=frames.duration_seconds,
            frames_indices=[round(seconds * _TICKS_EACH_SECOND) for seconds in frames.seconds],
            height=frames.pixels.shape[2],
            width=frames.pixels.shape[3],
        )


def step_of(video: DecodedFrames) -> float:
    """The seconds from one frame to the next. For separate pictures that go as a video, their average."""
    if video.step_seconds:
        return video.step_seconds
    seconds = video.frames.seconds
    span = seconds[-1] - seconds[0]
    return span / (len(seconds) - 1) if span > 0 else 1.0
