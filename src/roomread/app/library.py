"""The runs that Explore shows. They are read again whenever their files have changed."""

import atexit
import contextlib
import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from roomread.errors import RoomreadError
from roomread.io import digest
from roomread.io.digests import file_version
from roomread.media import timeline_of
from roomread.media.fields import first_field
from roomread.media.parts import Sampling, Track, Video
from roomread.media.stills import is_still
from roomread.media.timeline import as_clip_error
from roomread.media.tracks import is_track_unclear
from roomread.media.write import write_span
from roomread.options import Location
from roomread.reports.collection import TaskRuns
from roomread.reports.explorer import Explorer, RunAnswer
from roomread.reports.items import clip_of
from roomread.runs.folder import REPLIES, RUN, VERDICTS, RunFolder, runs_in
from roomread.runs.loading import open_runs
from roomread.runs.state import Run
from roomread.runs.stored_run import StoredRun
from roomread.tasks.locations import open_source
from roomread.tasks.records import Clip, DatasetRow, Span

_PLAYBACK = Sampling(fps=15, max_frames=900, max_pixels=640 * 360)
_MOST_COPIED_BYTES = 200_000_000


class Library:
    def __init__(self, folder: Path | None, data: Location) -> None:
        self._folder, self._data, self._lock = folder, data, threading.Lock()
        self._version: object = None
        self.tasks: dict[str, TaskRuns] = {}
        #: Why a run is left out, by its folder.
        self.unreadable: dict[Path, str] = {}
        self._explorers: dict[str, Explorer] = {}
        self._copies = Path(tempfile.mkdtemp(prefix="roomread-clips-"))
        atexit.register(shutil.rmtree, self._copies, ignore_errors=True)

    def refresh(self) -> None:
        if self._folder is None:
            return
        with self._lock:
            found = [RunFolder(self._folder)] if RunFolder(self._folder).exists else runs_in(self._folder)
            files = (each.path / name for each in found for name in (RUN, REPLIES, VERDICTS))
            if (version := [(path, file_version(path)) for path in files if path.is_file()]) != self._version:
                unreadable: dict[Path, str] = {}
                by_task = open_runs([self._folder], with_short_names=True, unreadable=unreadable) if found else {}
                self.tasks, self._explorers = {name: TaskRuns(name, own) for name, own in by_task.items()}, {}
                self._version, self.unreadable = version, unreadable

    def explorer(self, task: str) -> Explorer:
        with self._lock:
            if task not in self._explorers:
                self._explorers[task] = Explorer(self.tasks[task])
            return self._explorers[task]

    def clip(self, answers: Sequence[RunAnswer]) -> Clip | None:
        """The clip that a run was asked about. For baselines and text-only runs, it is looked up in the data."""
        seen = (clip_of(each.view.run, each.item.row) for each in answers)
        named = (self._in_data(each.view.run, each.item.row) for each in answers)
        return next(filter(None, seen), None) or next(filter(None, named), None)

    def _in_data(self, run: StoredRun, row: DatasetRow) -> Clip | None:
        if not isinstance(run, Run):
            return None
        data = run.record.data
        for place in filter(None, (data.source if data.revision else Path(data.source), self._data)):
            with contextlib.suppress(RoomreadError, OSError):
                source = open_source(run.task, run.config, place, data.media, revision=data.revision)
                path = source.fetch("video", row, run.record.split)
                return Clip([row], {"video": path}, timeline_of(path).duration_seconds, [row])
        return None

    def playable(self, path: Path, span: Span, track: Track = None) -> str | None:
        """A copy that a browser can play, so that the app need not be allowed to serve any folder.

        It is silent if neither the file nor `track` says which of several sound tracks to play.
        """
        if is_still(path):
            return None
        copy = self._copies / digest([str(path), file_version(path), span, track]) / f"{path.stem}.mp4"
        with self._lock:
            if not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                if span == (0, None) and _plays_as_it_is(path):
                    shutil.copyfile(path, copy)
                else:
                    with_sound = timeline_of(path).has_sound and not is_track_unclear(path, track)
                    write_span(Video(path, _PLAYBACK, *span), copy, with_sound=with_sound, track=track)
        return str(copy)


def _plays_as_it_is(path: Path) -> bool:
    """A browser would choose a sound track by itself, and would show interlaced video striped."""
    if path.suffix.lower() != ".mp4" or path.stat().st_size > _MOST_COPIED_BYTES:
        return False
    if len(timeline_of(path).sound_streams) > 1:
        return False
    with as_clip_error(path):
        return first_field(path) is None
