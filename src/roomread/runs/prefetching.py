"""Downloading and hashing clips a little ahead of the scheduler."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from roomread.errors import ClipError
from roomread.io import file_digest
from roomread.media import timeline_of
from roomread.models.threads import DaemonThreads
from roomread.profile import Profile
from roomread.runs.preflight import ClipEntry, Schedule
from roomread.sources.stores import Folder

_THREADS, _CLIPS_AHEAD = 4, 16


@dataclass(eq=False)
class ScheduledClip:
    """All the runs' questions about one clip. They are asked one run after another, while the clip is open."""

    #: A key for its video file, if it has one.
    file: Path | tuple[str, str | None, str] | None
    entries: list[ClipEntry] = field(default_factory=list)
    #: The files of each entry that had to be downloaded, or why it has none.
    downloads: dict[ClipEntry, dict[str, Path] | Exception] = field(default_factory=dict)
    is_fetched: threading.Event = field(default_factory=threading.Event)

    @property
    def is_at_hand(self) -> bool:
        return all(entry.requests for entry in self.entries)


def clips_in_order(schedules: Sequence[Schedule]) -> list[ScheduledClip]:
    """Group the runs' questions by clip. Clips in the same file are adjacent, so that the file is opened once."""
    by_file: dict[object, dict[str, ScheduledClip]] = {}
    for entry in (entry for schedule in schedules for entry in schedule.entries):
        file: Path | tuple[str, str | None, str] | None = None
        if "video" in entry.places:
            store, name = entry.places["video"]
            file = (
                (store.root / name).resolve() if isinstance(store, Folder) else (store.location, store.revision, name)
            )
        by_file.setdefault(file or entry, {}).setdefault(entry.video_id, ScheduledClip(file)).entries.append(entry)
    return [scheduled for scheduled_clips in by_file.values() for scheduled in scheduled_clips.values()]


class Fetcher:
    """Yields the clips in order, each once its files have been downloaded."""

    def __init__(self, scheduled_clips: Iterable[ScheduledClip], profile: Profile, wake: Callable[[], None]) -> None:
        self._later, self._profile, self._wake = deque(scheduled_clips), profile, wake
        self._ahead: deque[ScheduledClip] = deque()
        self._threads = DaemonThreads(_THREADS)

    @property
    def is_empty(self) -> bool:
        return not self._ahead and not self._later

    def take(self, *, downloads_ahead: float) -> ScheduledClip | None:
        """The next clip, or None while it is being downloaded.

        This waits for hashing, so that which clips share a batch does not depend on timing.
        """
        self._fetch_more(downloads_ahead)
        if not self._ahead:
            return None
        if self._ahead[0].is_at_hand:
            self._ahead[0].is_fetched.wait()
        if not self._ahead[0].is_fetched.is_set():
            return None
        scheduled = self._ahead.popleft()
        self._fetch_more(downloads_ahead - 1)
        return scheduled

    def close(self) -> None:
        self._threads.close()

    def _fetch_more(self, downloads_ahead: float) -> None:
        while self._later and len(self._ahead) < _CLIPS_AHEAD:
            if not self._later[0].is_at_hand and len(self._ahead) >= downloads_ahead:
                return
            self._ahead.append(scheduled := self._later.popleft())
            if any(entry.places for entry in scheduled.entries):
                self._threads.submit(partial(self._fetch, scheduled))
            else:
                scheduled.is_fetched.set()

    def _fetch(self, scheduled: ScheduledClip) -> None:
        for entry in scheduled.entries:
            try:
                files = entry.clip.files
                if not entry.requests:
                    with self._profile.timing("download"):
                        files = scheduled.downloads[entry] = entry.fetch()
                # Both results are cached. Any error is raised again when the scheduler asks for them.
                with contextlib.suppress(ClipError, OSError):
                    for path in files.values():
                        file_digest(path)
                    if "video" in files:
                        timeline_of(files["video"])
            except Exception as error:
                scheduled.downloads[entry] = error
        scheduled.is_fetched.set()
        self._wake()
