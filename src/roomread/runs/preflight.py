"""Finding and checking a run's clips before any is watched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from roomread.errors import ClipError, DownloadError, InputError, SkippableError
from roomread.io import file_digest
from roomread.media import plan_audio, plan_frames, text_of, timeline_of
from roomread.media.parts import Audio, Frames, Part, Speech, Video
from roomread.request import Request
from roomread.runs.encodings import check_transcript_reads_the_same
from roomread.runs.progress import progress
from roomread.runs.sound_tracks import with_track
from roomread.runs.state import Run
from roomread.sources.source import Place, Source
from roomread.tasks.base import Clip, DatasetRow

# One clip is downloaded before the run starts, so that a model that cannot take any is refused at once.
_MOST_EARLY_DOWNLOADS = 3


@dataclass(eq=False)
class ClipEntry:
    """One run's questions about one clip."""

    schedule: "Schedule"
    clip: Clip
    #: Where each of its files lies.
    places: Mapping[str, Place]
    #: Every request that may be asked. It is empty until the files are downloaded and checked.
    requests: list[Request] = field(default_factory=list)

    @property
    def video_id(self) -> str:
        return str(self.clip.rows[0]["video_id"])

    def fetch(self) -> dict[str, Path]:
        return {kind: store.fetch(name) for kind, (store, name) in self.places.items()}


class Schedule:
    """The clips that a run still has to ask about, and why the others cannot be."""

    def __init__(self, run: Run, source: Source, *, download: Literal["none", "first", "all"]) -> None:
        self.run = run
        #: In the data's order. Those that are still to be downloaded are among them.
        self.entries: list[ClipEntry] = []
        self.failed_downloads: list[tuple[Sequence[DatasetRow], str]] = []
        self._downloads_left = {"none": 0, "first": _MOST_EARLY_DOWNLOADS, "all": len(run.items)}[download]
        by_clip = _by_clip([row for row in run.items if row["id"] not in run.without_reference])
        unlimited = _by_clip(run.rows)
        with progress("Finding clips", len(by_clip), "clips", delay_seconds=3) as bar:
            for video_id, rows in by_clip.items():
                self._consider(Clip(rows, all_rows=unlimited[video_id]), source)
                if download == "first" and self.entries:
                    self._downloads_left = 0
                bar.update()
        check_some_available(run)

    @property
    def clips(self) -> list[Clip]:
        """The clips that are downloaded and checked."""
        return [entry.clip for entry in self.entries if entry.requests]

    @property
    def requests(self) -> list[Request]:
        return [request for entry in self.entries for request in entry.requests]

    @property
    def not_downloaded(self) -> list[Sequence[DatasetRow]]:
        return [entry.clip.rows for entry in self.entries if not entry.requests]

    def check_files(self, entry: ClipEntry, files: Mapping[str, Path]) -> None:
        """Give an entry its files, and the requests that they allow."""
        run, clip = self.run, replace(entry.clip, files=files)
        try:
            self._check_unchanged(clip)
            check_transcript_reads_the_same(run, clip)
            if files:
                run.record.clips[entry.video_id] = {kind: str(path.absolute()) for kind, path in files.items()}
            if not all(map(run.is_done, clip.rows)):
                entry.clip, entry.requests = self._plan(clip)
        except ClipError as error:
            mark_unavailable(run, clip.rows, str(error))

    def _consider(self, clip: Clip, source: Source) -> None:
        run, rows = self.run, clip.rows
        try:
            kinds = run.task.clip_files(rows, run.config)
            places = {kind: source.locate(kind, rows[0], run.record.split) for kind in kinds}
            entry = ClipEntry(self, clip, places)
            files = {kind: path for kind, (store, name) in places.items() if (path := store.at_hand(name))}
            if len(files) < len(places):
                # A Hub file cannot change within a commit, so a finished clip need not be downloaded to be checked.
                if all(map(run.is_done, rows)):
                    return
                if not self._downloads_left:
                    self.entries.append(entry)
                    return
                self._downloads_left -= 1
                files = entry.fetch()
            self.check_files(entry, files)
            if entry.requests:
                self.entries.append(entry)
        except ClipError as error:
            mark_unavailable(run, rows, str(error))
        except DownloadError as error:
            self.failed_downloads.append((rows, str(error)))

    def _plan(self, clip: Clip) -> tuple[Clip, list[Request]]:
        """The clip's usable items and their requests. An item with a time outside the clip is marked unavailable."""
        run = self.run
        if "video" in clip.files:
            clip = replace(clip, duration_seconds=timeline_of(clip.files["video"]).duration_seconds)
        reasons = {row["id"]: why for row in clip.rows if (why := run.task.unavailable_reason(row, clip, run.config))}
        requests = self._possible(replace(clip, rows=[row for row in clip.rows if row["id"] not in reasons]))
        parts = {part for request in requests for part in request.parts}
        if broken := {part: why for part in parts if (why := _media_problem(part))}:
            for request in requests:
                reasons |= {item: broken[part] for part in request.parts if part in broken for item in request.items}
        for row in (row for row in clip.rows if row["id"] in reasons):
            mark_unavailable(run, [row], reasons[row["id"]])
        clip = replace(clip, rows=[row for row in clip.rows if row["id"] not in reasons])
        return clip, self._possible(clip) if reasons else requests

    def _possible(self, clip: Clip) -> list[Request]:
        replies = self.run.final_replies(clip.rows)
        requests = self.run.task.possible_requests(clip, replies, self.run.config) if clip.rows else ()
        return [request for request in with_track(requests, self.run.config) if request.key not in replies]

    def _check_unchanged(self, clip: Clip) -> None:
        for kind, before in self.run.seen_files.get(clip.rows[0]["video_id"], {}).items():
            if file_hashes(clip)[kind] != before:
                raise InputError(
                    f"{clip.files[kind]} is not the file that the replies in {self.run.folder.path} were given "
                    "on. Put that file back to resume, or give another --out."
                )


def pending_requests(run: Run, clip: Clip) -> list[Request]:
    replies = run.final_replies(clip.rows)
    requests = with_track(run.task.requests(clip, replies, run.config), run.config)
    return [request for request in requests if request.key not in replies]


def file_hashes(clip: Clip) -> dict[str, str]:
    try:
        return {kind: file_digest(path) for kind, path in clip.files.items()}
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None


def mark_unavailable(run: Run, rows: Sequence[DatasetRow], reason: str) -> None:
    run.record.unavailable |= {row["id"]: reason for row in rows if not run.is_done(row)}


def check_some_available(run: Run) -> None:
    reasons = run.record.unavailable
    if reasons and len(reasons) + len(run.without_reference) == len(run.items):
        item, reason = next(iter(reasons.items()))
        raise SkippableError(
            f"None of the clips of {run.task.name} can be used. The first, for item {item}: {reason} "
            f"Give their folder as --media, or ask without them with --inputs none. {run.task.data_help}"
        )
    if len(run.without_reference) == len(run.items):
        raise SkippableError(f"None of the first {len(run.items)} items has a reference answer. Give a higher --limit.")
    if len({*reasons, *run.without_reference, *run.record.left_out}) == len(run.items):
        raise SkippableError("No item can be asked under every condition. Choose fewer with --conditions.")


def _by_clip(rows: Sequence[DatasetRow]) -> dict[str, list[DatasetRow]]:
    by_clip: dict[str, list[DatasetRow]] = {}
    for row in rows:
        by_clip.setdefault(row["video_id"], []).append(row)
    return by_clip


def _media_problem(part: Part) -> str | None:
    try:
        if isinstance(part, Video | Frames):
            plan_frames(part)
        elif isinstance(part, Audio | Speech):
            plan_audio(part)
        else:
            text_of(part)
    except ClipError as error:
        return str(error)
    return None
