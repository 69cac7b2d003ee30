"""Labelling one clip, a window at a time. Only one window's poses are held."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roomread.experiments.action_labels.heatmaps import VIEW_FRAMES, Floats
from roomread.experiments.action_labels.ntu60 import ACTIONS
from roomread.experiments.action_labels.poses import with_skeletons
from roomread.media import plan_frames, timeline_of
from roomread.media.parts import Frames
from roomread.media.reader import MediaReader
from roomread.media.video import to_image
from roomread.media.write import video_writer

_FRAMES_IN_A_BATCH, _MOST_PIXELS = 8, 854 * 480


@dataclass(frozen=True)
class Windows:
    seconds: float
    stride_seconds: float
    fps: float

    def spans(self, frames: int) -> Iterator[tuple[int, int]]:
        """The windows' ranges of frames. The last window ends with the clip, so that none is short."""
        length, stride = (max(1, round(each * self.fps)) for each in (self.seconds, self.stride_seconds))
        last = max(0, frames - length)
        return ((start, min(frames, start + length)) for start in (*range(0, last, stride), last))


def frame_count(path: Path, fps: float) -> int:
    return max(1, math.ceil(timeline_of(path).duration_seconds * fps - 1e-6))


def poses_in(
    path: Path, fps: float, estimate: Callable[[Sequence[Any]], Floats], drawing: Path | None
) -> Iterator[Floats]:
    """Each sampled frame's people. With `drawing`, that clip shows their skeletons."""
    count = frame_count(path, fps)
    with contextlib.closing(MediaReader(cache_bytes=0)) as reader, contextlib.ExitStack() as stack:
        draw = stack.enter_context(video_writer(drawing, fps=fps)) if drawing else None
        for first in range(0, count, _FRAMES_IN_A_BATCH):
            seconds = tuple(at / fps for at in range(first, min(count, first + _FRAMES_IN_A_BATCH)))
            plan = plan_frames(Frames(path, seconds, max_pixels=_MOST_PIXELS))
            poses = estimate(images := list(map(to_image, reader.frames(path, plan, keep=False))))
            if draw:
                draw(list(map(with_skeletons, images, poses)))
            yield from poses


def label_clip(
    path: Path, poses: Iterable[Floats], windows: Windows, classify: Callable[..., Floats]
) -> list[dict[str, Any]]:
    """A row for each stretch with one label. A window with nobody in it gets none."""
    plan, duration = plan_frames(Frames(path, (0.0,), max_pixels=_MOST_PIXELS)), timeline_of(path).duration_seconds
    starts = {end: start for start, end in windows.spans(frame_count(path, windows.fps))}
    recent, rows = deque[Floats](maxlen=min(starts)), list[dict[str, Any]]()
    for end, people in enumerate(poses, 1):
        recent.append(people)
        if end not in starts or not (window := np.stack(recent, axis=1))[..., 2].any():
            continue
        # PoseC3D would loop a window of fewer frames, and so see its movement twice and too fast.
        if len(recent) < VIEW_FRAMES:
            window = window[:, np.arange(VIEW_FRAMES) * len(recent) // VIEW_FRAMES]
        probabilities = classify(window[..., :2], window[..., 2], (plan.height, plan.width))
        row = {"start": round(starts[end] / windows.fps, 2), "end": round(min(duration, end / windows.fps), 2)}
        label, best = ACTIONS[int(probabilities.argmax())], round(float(probabilities.max()), 3)
        if rows and rows[-1]["label"] == label and rows[-1]["end"] >= row["start"]:
            rows[-1] |= {"end": row["end"], "probability": max(best, rows[-1]["probability"])}
        else:
            rows.append({**row, "label": label, "probability": best})
    return rows
