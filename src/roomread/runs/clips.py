"""Finding and checking a run's clips before any is watched."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from roomread.errors import ClipError, DownloadError, InputError, NotAtHand
from roomread.hub.sources import Source
from roomread.hub.stores import Folder
from roomread.io import file_digest
from roomread.media import plan_frames, text_of
from roomread.request import Frames, Request, Video
from roomread.runs.progress import progress
from roomread.runs.state import Run
from roomread.tasks.base import Clip, Row


class Agenda:
    """The clips that a run still has to ask about, and why the others cannot be."""

    def __init__(self, run: Run, source: Source, *, download: bool) -> None:
        self.run = run
        self.clips: list[Clip] = []
        #: Each clip's first requests, for checks and for a dry run.
        self.requests: list[Request] = []
        self.failed_downloads: list[tuple[Sequence[Row], str]] = []
        self.not_downloaded: list[Sequence[Row]] = []
        by_clip: dict[str, list[Row]] = {}
        for row in run.items:
            by_clip.setdefault(row["video_id"], []).append(row)
        with progress("Finding clips", len(by_clip), "clips", delay_seconds=3) as bar:
            for rows in by_clip.values():
                self._consider(rows, source, download)
                bar.update()
        check_some_available(run)

    def _consider(self, rows: list[Row], source: Source, download: bool) -> None:
        run = self.run
        settled = all(map(run.is_settled, rows))
        try:
            places = {kind: source.locate(kind, rows[0], run.record["split"]) for kind in run.config.inputs}
            # A Hub file is fixed by its commit, so one that is done with need not be fetched to be checked.
            if not all(isinstance(store, Folder) for store, _ in places.values()) and (settled or not download):
                self.not_downloaded += [] if settled else [rows]
                return
            clip = Clip(rows, {kind: store.fetch(name) for kind, (store, name) in places.items()})
            self._check_unchanged(clip)
            if not settled:
                requests = due(run, clip)
                for part in {part for request in requests for part in request.parts}:
                    plan_frames(part) if isinstance(part, Video | Frames) else text_of(part)
                self.clips.append(clip)
                self.requests += requests
        except ClipError as error:
            mark_unavailable(run, rows, error)
        except DownloadError as error:
            self.failed_downloads.append(([row for row in rows if not run.is_settled(row)], str(error)))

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


def mark_unavailable(run: Run, rows: Sequence[Row], error: ClipError) -> None:
    run.record["unavailable"] |= {row["id"]: str(error) for row in rows if not run.is_settled(row)}


def check_some_available(run: Run) -> None:
    reasons = run.record["unavailable"]
    if len(reasons) == len(run.items):
        raise NotAtHand(
            f"None of the clips of {run.task.name} can be used. The first: {next(iter(reasons.values()))} "
            f"Give their folder as --media, or ask without them with --inputs none. {run.task.data_help}"
        )


def in_step(agendas: Sequence[Agenda]) -> Iterator[tuple[Run, Clip]]:
    """Every run's clips, with those that are the same file side by side, so that it is watched once."""
    by_file: dict[Path | int, list[tuple[Run, Clip]]] = {}
    for agenda in agendas:
        for clip in agenda.clips:
            file = clip.files["video"].resolve() if "video" in clip.files else id(clip)
            by_file.setdefault(file, []).append((agenda.run, clip))
    return (pair for pairs in by_file.values() for pair in pairs)
