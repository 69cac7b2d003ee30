"""What a model saw of each item: its frames' times, small copies of them, and its prompt."""

import base64
import contextlib
import io
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, SetupError
from roomread.io.encodings import EncodingError, using_encoding
from roomread.media import read_frames
from roomread.media.parts import Frames
from roomread.media.tracks import TrackUnclear
from roomread.reports.items import clip_of
from roomread.runs.progress import progress
from roomread.runs.shown import Describer
from roomread.runs.sound_tracks import with_track
from roomread.runs.state import Run
from roomread.runs.stored_run import StoredRun
from roomread.tasks.records import DatasetRow

# A page with thousands of clips must still be quick to open.
_MOST_BYTES = 12_000_000
PIXELS, _JPEG_QUALITY, _FRAMES_AT_ONCE = 200 * 112, 60, 16

NOT_READ, NOT_THERE = "not read", "not there"


@dataclass
class View:
    run: StoredRun
    row: DatasetRow
    frame_seconds: Sequence[float]
    video_seconds: float | None
    prompt: str | None
    #: Each frame's index among the page's thumbnails, or the reason why there are none.
    pictures: list[int] = field(default_factory=list)
    lack: str | None = NOT_READ

    @classmethod
    def of(cls, run: StoredRun, row: DatasetRow) -> "View":
        lengths = (line.video_seconds for line in run.lines_about(row))
        return cls(run, row, run.frames_shown(row), next(filter(None, lengths), None), run.last_prompt(row))


class Thumbnails:
    """Each frame once, as a JPEG in base64, however many items and runs show it."""

    def __init__(self, most_seconds: float | None) -> None:
        self.jpegs: list[str] = []
        self._places: dict[tuple[Path, float, float, bool], int] = {}
        self._seconds_left = most_seconds or math.inf
        self._bytes_left = _MOST_BYTES if most_seconds else math.inf
        self._clips: dict[tuple[StoredRun, str], Path | None] = {}

    def fill(self, views: Sequence[View]) -> None:
        """Make thumbnails for the views in order, until the time or the space runs out."""
        views = [view for view in views if "video" in view.run.config.inputs and view.run.requests_about(view.row)]
        with progress("Reading frames", len(views), "items", delay_seconds=2) as bar:
            for view in views:
                started, is_first = time.monotonic(), not self.jpegs
                with contextlib.suppress(ClipError, SetupError, TrackUnclear):
                    self._fill(view)
                # The first picture also pays for importing the decoder.
                self._seconds_left -= 0 if is_first and self.jpegs else time.monotonic() - started
                bar.update()

    def _fill(self, view: View) -> None:
        clip, has_room = (view.run, view.row["video_id"]), self._seconds_left > 0 and self._bytes_left > 0
        if clip not in self._clips:
            if not has_room:
                return
            found = clip_of(view.run, view.row)
            self._clips[clip] = found.files["video"].resolve() if found else None
        if (path := self._clips[clip]) is None:
            view.lack = NOT_THERE
            return
        if not view.frame_seconds and has_room:
            _work_out(view)
        sampling = view.run.config.sampling
        keys = [(path, seconds, sampling.crop_bottom, sampling.is_blank) for seconds in view.frame_seconds]
        new = [key for key in keys if key not in self._places]
        if new and not has_room:
            return
        view.lack = NOT_THERE  # if the file turns out to be broken
        for some in (new[at : at + _FRAMES_AT_ONCE] for at in range(0, len(new), _FRAMES_AT_ONCE)):
            seconds = tuple(key[1] for key in some)
            frames = read_frames(Frames(path, seconds, PIXELS, sampling.crop_bottom, is_blank=sampling.is_blank))
            for key, image in zip(some, frames.images(), strict=True):
                self._places[key] = len(self.jpegs)
                self.jpegs.append(as_jpeg(image))
                self._bytes_left -= len(self.jpegs[-1])
        view.pictures, view.lack = [self._places[key] for key in keys], None


def as_jpeg(image: Any) -> str:
    """A picture as a JPEG in base64."""
    image.save(content := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return base64.b64encode(content.getvalue()).decode()


def _work_out(view: View) -> None:
    """Recompute the frames' times from the clip, for a reply that did not record them."""
    run, describer = view.run, Describer()
    if isinstance(run, Run) and (clip := clip_of(run, view.row)):
        keys = set(run.requests_about(view.row))
        with using_encoding(run.record.data.encoding):
            possible = with_track(run.task.possible_requests(clip, {}, run.config), run.config)
        asked = [request for request in possible if request.key in keys]
        view.frame_seconds = sorted({at for each in asked for at in describer.frames(each).get("frame_seconds", ())})
        view.video_seconds = clip.duration_seconds
        with contextlib.suppress(EncodingError):  # The run does not record how its transcript was read.
            view.prompt = describer.prompt(asked[-1]) if asked else None
