"""Labelling one clip, a window at a time. Only one window's poses are held."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from roomread.experiments.action_labels.heatmaps import VIEW_FRAMES, Floats
from roomread.experiments.action_labels.label_table import TimedLabel
from roomread.experiments.action_labels.ntu60 import ACTIONS
from roomread.experiments.action_labels.poses import with_skeletons
from roomread.media import plan_frames, timeline_of
from roomread.media.parts import Frames
from roomread.media.reader import MediaReader
from roomread.media.video import to_image
from roomread.media.write import video_writer

_FRAMES_IN_A_BATCH = 8
_MOST_PIXELS = 854 * 480

#: Takes keypoints, their scores and the frames' height and width, and gives each action's probability.
_Classify = Callable[[Floats, Floats, tuple[int, int]], Floats]


@dataclass(frozen=True)
class Windows:
    seconds: float
    stride_seconds: float
    fps: float

    def spans(self, frames: int) -> list[tuple[int, int]]:
        """The windows' ranges of frames. The last window ends with the clip, so that none is short."""
        length = max(1, round(self.seconds * self.fps))
        stride = max(1, round(self.stride_seconds * self.fps))
        last_start = max(0, frames - length)
        starts = [*range(0, last_start, stride), last_start]
        return [(start, min(frames, start + length)) for start in starts]


def frame_count(path: Path, fps: float) -> int:
    return max(1, math.ceil(timeline_of(path).duration_seconds * fps - 1e-6))


def poses_in(
    path: Path, fps: float, estimate: Callable[[Sequence[Image.Image]], Floats], drawing: Path | None
) -> Iterator[Floats]:
    """Each sampled frame's people. With `drawing`, that clip shows their skeletons."""
    count = frame_count(path, fps)
    with contextlib.closing(MediaReader(cache_bytes=0)) as reader, contextlib.ExitStack() as stack:
        draw = stack.enter_context(video_writer(drawing, fps=fps)) if drawing else None
        for first in range(0, count, _FRAMES_IN_A_BATCH):
            indices = range(first, min(count, first + _FRAMES_IN_A_BATCH))
            seconds = tuple(index / fps for index in indices)
            plan = plan_frames(Frames(path, seconds, max_pixels=_MOST_PIXELS))
            images = [to_image(frame) for frame in reader.frames(path, plan, keep=False)]
            poses = estimate(images)
            if draw:
                draw([with_skeletons(image, people) for image, people in zip(images, poses, strict=True)])
            yield from poses


def label_clip(path: Path, poses: Iterable[Floats], windows: Windows, classify: _Classify) -> list[TimedLabel]:
    """A label for each stretch with one action. A window with nobody in it gets none."""
    plan = plan_frames(Frames(path, (0.0,), max_pixels=_MOST_PIXELS))
    duration_seconds = timeline_of(path).duration_seconds
    spans = windows.spans(frame_count(path, windows.fps))
    labels: list[TimedLabel] = []
    for start, end, window in _poses_by_window(poses, spans):
        if not window[..., 2].any():
            continue
        stretched = _stretched(window)
        probabilities = classify(stretched[..., :2], stretched[..., 2], (plan.height, plan.width))
        label = TimedLabel(
            start=round(start / windows.fps, 2),
            end=round(min(duration_seconds, end / windows.fps), 2),
            label=ACTIONS[int(probabilities.argmax())],
            probability=round(float(probabilities.max()), 3),
        )
        _append_or_merge(labels, label)
    return labels


def _poses_by_window(poses: Iterable[Floats], spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int, Floats]]:
    """Each window's first frame, its end, and its poses, shaped (people, frames, 17, 3)."""
    start_by_end = {end: start for start, end in spans}
    _, length = spans[0]
    recent: deque[Floats] = deque(maxlen=length)
    for end, people in enumerate(poses, 1):
        recent.append(people)
        if end in start_by_end:
            yield start_by_end[end], end, np.stack(recent, axis=1)


def _stretched(window: Floats) -> Floats:
    """Repeat a short window's frames. PoseC3D would loop it, and so see its movement twice and too fast."""
    frames = window.shape[1]
    if frames >= VIEW_FRAMES:
        return window
    return window[:, np.arange(VIEW_FRAMES) * frames // VIEW_FRAMES]


def _append_or_merge(labels: list[TimedLabel], new: TimedLabel) -> None:
    """A label that goes on from the last one extends it."""
    if labels and labels[-1].label == new.label and labels[-1].end >= new.start:
        last = labels[-1]
        labels[-1] = last._replace(end=new.end, probability=max(last.probability, new.probability))
    else:
        labels.append(new)
