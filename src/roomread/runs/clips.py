"""Finding and checking a run's clips before any is watched."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roomread.errors import ClipError, DownloadError, InputError, NotAtHand
from roomread.hub.sources import Source
from roomread.hub.stores import Folder
from roomread.io import file_digest
from roomread.media import plan_audio, plan_frames, text_of, timeline_of
from roomread.request import Audio, Frames, Part, Request, Speech, Video
from roomread.runs.progress import progress
from roomread.runs.state import Run
from roomread.tasks.base import Clip, Row

Job = tuple[Run, Clip]


class Agenda:
    """The clips that a run still has to ask about, and why the others cannot be."""

    def __init__(self, run: Run, source: Source, *, download: bool) -> None:
        self.run = run
        self.clips: list[Clip] = []
        #: All that may be asked, for checks and for a dry run.
        self.requests: list[Request] = []
        self.failed_downloads: list[tuple[Sequence[Row], str]] = []
        self.not_downloaded: list[Sequence[Row]] = []
        by_clip, unlimited = _by_clip(run.items), _by_clip(run.rows)
        with progress("Finding clips", len(by_clip), "clips", delay_seconds=3) as bar:
            for video_id, rows in by_clip.items():
                self._consider(Clip(rows, all_rows=unlimited[video_id]), source, download)
                bar.update()
        check_some_available(run)

    def _consider(self, clip: Clip, source: Source, download: bool) -> None:
        run, rows = self.run, clip.rows
        settled = all(map(run.is_settled, rows))
        try:
            places = {kind: source.locate(kind, rows[0], run.record["split"]) for kind in run.task.files(run.config)}
            # A Hub file is fixed by its commit, so one that is done with need not be fetched to be checked.
            if not all(isinstance(store, Folder) for store, _ in places.values()) and (settled or not download):
                self.not_downloaded += [] if settled else [rows]
                return
            clip = replace(clip, files={kind: store.fetch(name) for kind, (store, name) in places.items()})
            self._check_unchanged(clip)
            if clip.files:
                run.record["clips"][rows[0]["video_id"]] = {
                    kind: str(path.absolute()) for kind, path in clip.files.items()
                }
            if not settled:
                self._plan(clip)
        except ClipError as error:
            mark_unavailable(run, rows, str(error))
        except DownloadError as error:
            self.failed_downloads.append(([row for row in rows if not run.is_settled(row)], str(error)))

    def _plan(self, clip: Clip) -> None:
        """A time that lies outside the clip costs its own item, and not the clip's others."""
        run = self.run
        if "video" in clip.files:
            clip = replace(clip, duration_seconds=timeline_of(clip.files["video"]).duration_seconds)
        faults = {row["id"]: fault for row in clip.rows if (fault := run.task.fault(row, clip, run.config))}
        requests = self._possible(replace(clip, rows=[row for row in clip.rows if row["id"] not in faults]))
        broken = {part: fault for part in {p for request in requests for p in request.parts} if (fault := _fault(part))}
        for request in requests if broken else ():
            faults |= {item: broken[part] for part in request.parts if part in broken for item in request.items}
        for row in (row for row in clip.rows if row["id"] in faults):
            mark_unavailable(run, [row], faults[row["id"]])
        clip = replace(clip, rows=[row for row in clip.rows if row["id"] not in faults])
        if requests := self._possible(clip) if faults else requests:
            self.clips.append(clip)
            self.requests += requests

    def _possible(self, clip: Clip) -> list[Request]:
        replies = self.run.settled_replies(clip.rows)
        requests = self.run.task.possible_requests(clip, replies, self.run.config) if clip.rows else ()
        return [request for request in requests if request.key not in replies]

    def _check_unchanged(self, clip: Clip) -> None:
        for kind, before in self.run.seen_files.get(clip.rows[0]["video_id"], {}).items():
            if file_hashes(clip)[kind] != before:
                raise InputError(
                    f"{clip.files[kind]} is not the file that the replies in {self.run.folder.path} were given "
                    "on. Put that file back to resume, or give another --out."
                )


def due(run: Run, clip: Clip) -> list[Request]:
    replies = run.settled_replies(clip.rows)
    return [request for request in run.task.requests(clip, replies, run.config) if request.key not in replies]


def file_hashes(clip: Clip) -> dict[str, str]:
    try:
        return {kind: file_digest(path) for kind, path in clip.files.items()}
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None


def mark_unavailable(run: Run, rows: Sequence[Row], reason: str) -> None:
    run.record["unavailable"] |= {row["id"]: reason for row in rows if not run.is_settled(row)}


def check_some_available(run: Run) -> None:
    reasons = run.record["unavailable"]
    if len(reasons) == len(run.items):
        item, reason = next(iter(reasons.items()))
        raise NotAtHand(
            f"None of the clips of {run.task.name} can be used. The first, for item {item}: {reason} "
            f"Give their folder as --media, or ask without them with --inputs none. {run.task.data_help}"
        )


def in_step(agendas: Sequence[Agenda]) -> list[list[Job]]:
    """Every run's clips, grouped by file, so that each is watched once."""
    by_file: dict[Path | int, list[Job]] = {}
    for agenda in agendas:
        for clip in agenda.clips:
            file = clip.files["video"].resolve() if "video" in clip.files else id(clip)
            by_file.setdefault(file, []).append((agenda.run, clip))
    return list(by_file.values())


def _by_clip(rows: Sequence[Row]) -> dict[str, list[Row]]:
    by_clip: dict[str, list[Row]] = {}
    for row in rows:
        by_clip.setdefault(row["video_id"], []).append(row)
    return by_clip


def _fault(part: Part) -> str | None:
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
