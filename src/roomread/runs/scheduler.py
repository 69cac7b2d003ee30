"""The schedule stage, which submits pending requests clip by clip and round by round, and saves every reply."""

import contextlib
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from roomread.errors import ClipError, DownloadError, RoomreadError, SkippableError
from roomread.io import digest, file_digest
from roomread.media.parts import Part, Text
from roomread.media.reader import MediaReader, ReaderClosed
from roomread.models import Backend
from roomread.models.engine import Job, OpenClip
from roomread.models.pipeline import Pipeline
from roomread.models.secrets import harmless_error
from roomread.request import Reply, Request
from roomread.runs.prefetching import Fetcher, ScheduledClip, clips_in_order
from roomread.runs.preflight import ClipEntry, Schedule, file_hashes, mark_unavailable, pending_requests
from roomread.runs.shown import Describer
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run, download_key
from roomread.tasks.base import DatasetRow

_UNPROVEN_CLIPS = 3


class RequestLimit:
    """`--max-requests`, over all the runs of a command."""

    def __init__(self, most: int | None) -> None:
        self._left = math.inf if most is None else most
        self.was_reached = False

    def take(self) -> bool:
        self._left -= 1
        self.was_reached = self._left < 0
        return not self.was_reached


@dataclass
class _RunProgress:
    """One run's progress on an open clip."""

    entry: ClipEntry
    unfinished: dict[str, DatasetRow]
    #: A clip that arrived after the run began, and that the model has not yet checked.
    is_unchecked: bool
    refusal: str | None = None
    #: The content hash of every request that has been tried, and those of the latest round.
    hashes: dict[str, str] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    #: The requests whose speech has been transcribed, by key.
    written: dict[str, Request] = field(default_factory=dict)
    describer: Describer = field(default_factory=Describer)

    @property
    def run(self) -> Run:
        return self.entry.schedule.run


class Scheduler:
    """Asks one model everything that is on some runs' schedules."""

    def __init__(
        self,
        schedules: Sequence[Schedule],
        model: Backend,
        speech: Transcriber | None,
        limit: RequestLimit,
        bar: tqdm,
        *,
        sharing: Sequence[Run],
    ) -> None:
        self._schedules, self._model, self._speech = schedules, model, speech
        self._limit, self._bar = limit, bar
        #: The runs that take each other's replies to the same request.
        self._sharing = sharing
        #: The runs that still have questions about each open clip. The first one is active.
        self._queues: dict[OpenClip, deque[_RunProgress]] = {}

    def ask(self) -> None:
        with Pipeline(self._model) as pipeline:
            fetcher = Fetcher(clips_in_order(self._schedules), self._model.profile, pipeline.wake)
            with contextlib.closing(fetcher):
                while True:
                    while pipeline.has_room and not self._limit.was_reached and (scheduled := self._next(fetcher)):
                        self._open(scheduled, pipeline)
                    if not self._queues and (fetcher.is_empty or self._limit.was_reached):
                        break
                    self._advance(pipeline)
            for schedule in self._schedules:
                schedule.run.remarks += pipeline.engine.remarks

    def _next(self, fetcher: Fetcher) -> ScheduledClip | None:
        """The next clip. Few are downloaded ahead until a service has answered, since it may reject every request."""
        return fetcher.take(downloads_ahead=math.inf if self._model.is_proven else _UNPROVEN_CLIPS - len(self._queues))

    def _open(self, scheduled: ScheduledClip, pipeline: Pipeline) -> None:
        queue: deque[_RunProgress] = deque()
        for entry in scheduled.entries:
            run, files = entry.schedule.run, scheduled.downloads.get(entry)
            unfinished = {row["id"]: row for row in entry.clip.rows if not run.is_done(row)}
            if isinstance(files, DownloadError):
                fail_download(run, entry.clip.rows, str(files))
            elif isinstance(files, ClipError):
                mark_unavailable(run, entry.clip.rows, str(files))
            elif isinstance(files, Exception):
                raise files
            elif files:
                entry.schedule.check_files(entry, files)
            if entry.requests:
                queue.append(_RunProgress(entry, unfinished, is_unchecked=bool(files)))
            else:
                self._bar.update(len(unfinished))
        if queue:
            clip = pipeline.open_clip(queue[0].entry.video_id, scheduled.file)
            self._queues[clip] = queue
            self._next_round(clip, pipeline)

    def _advance(self, pipeline: Pipeline) -> None:
        updated: dict[OpenClip, None] = {}
        for job, outcome in pipeline.advance():
            updated[job.clip] = None
            work = self._queues[job.clip][0]
            if isinstance(outcome, Reply):
                self._save(work, outcome)
            elif isinstance(outcome, ClipError):
                self._give_up(work, job, outcome)
        for clip in filter(pipeline.is_finished, updated):
            self._next_round(clip, pipeline)

    def _next_round(self, clip: OpenClip, pipeline: Pipeline) -> None:
        """Submit a clip's pending requests, or close the clip if it has none."""
        queue = self._queues[clip]
        while queue and not self._limit.was_reached:
            work = queue[0]
            work.requests = {r.key: r for r in pending_requests(work.run, work.entry.clip) if r.key not in work.hashes}
            try:
                work.hashes |= {key: _content_hash(request) for key, request in work.requests.items()}
                work.files = file_hashes(work.entry.clip)
            except ClipError as error:
                mark_unavailable(work.run, work.entry.clip.rows, str(error))
                work.requests = {}
            if not work.requests:
                self._bar.update(len(queue.popleft().unfinished))
            elif new := self._not_asked_before(work):
                more_follow = len(queue) > 1 or len(work.hashes) < len(work.entry.requests)
                pipeline.submit(clip, new, more_follow=more_follow, rewrite=partial(self._rewrite, work))
                return
        del self._queues[clip]
        pipeline.close_clip(clip)

    def _not_asked_before(self, work: _RunProgress) -> list[Request]:
        """The requests to submit. One that another run of this command has already asked gets that run's reply."""
        others = [run for run in self._sharing if run is not work.run]
        new = []
        for key, request in work.requests.items():
            if known := next(filter(None, (other.by_content.get(work.hashes[key]) for other in others)), None):
                self._save(work, replace(known, usage={}))
            elif self._limit.take():
                new.append(replace(request, facts={}))
            else:
                break
        return new

    def _rewrite(self, work: _RunProgress, request: Request, reader: MediaReader) -> Request | Reply:
        """Check a late clip against the model, and transcribe its speech. This runs in the prepare pool."""
        if work.is_unchecked:
            work.is_unchecked = False
            try:
                self._model.check(work.entry.requests)
            except SkippableError as error:
                work.refusal = str(error)
        if work.refusal:
            return Reply(request.key, status="failed", error=work.refusal)
        try:
            if self._speech:
                request = work.written[request.key] = self._speech.written(request, work.run, reader)
            return request
        except (RoomreadError, ReaderClosed):
            raise
        except (Exception, SystemExit) as error:  # a recogniser's error fails only this request
            return Reply(request.key, status="failed", error=f"the recogniser failed with {harmless_error(error)}")

    def _save(self, work: _RunProgress, reply: Reply) -> None:
        request, run = work.requests[reply.key], work.run
        if changed := _changed_file(work):
            error = f"{changed} changed during the run. Put the earlier file back, or give another --out"
            reply = Reply(reply.key, status="failed", error=error, usage=reply.usage)
        about: dict[str, object] = {"clip": work.entry.video_id, "files": work.files, "asked": work.hashes[reply.key]}
        with contextlib.suppress(ClipError):  # The reply is saved even if its clip has been removed meanwhile.
            about |= work.describer.frames(request)
            about["prompt_hash"] = run.add_prompt(work.describer.prompt(work.written.pop(reply.key, request)))
        if reply.ending == "length":
            about["max_tokens"] = run.config.decoding.max_tokens
        run.add([(request.items, replace(reply, facts=request.facts))], **about)
        done = [item for item in request.items if item in work.unfinished and run.is_done(work.unfinished[item])]
        self._bar.update(len([work.unfinished.pop(item) for item in done]))

    def _give_up(self, work: _RunProgress, job: Job, error: ClipError) -> None:
        items = {item for key in job.unanswered for item in work.requests[key].items}
        mark_unavailable(work.run, [work.unfinished[item] for item in items & work.unfinished.keys()], str(error))


def _changed_file(work: _RunProgress) -> Path | None:
    """A file of the clip that is no longer the one that its replies are recorded under."""
    recorded = work.run.seen_files.get(work.entry.video_id) or work.files
    for kind, path in work.entry.clip.files.items():
        with contextlib.suppress(OSError):  # A file that is gone was not replaced.
            if {recorded.get(kind, work.files[kind]), work.files[kind]} != {file_digest(path)}:
                return path
    return None


def fail_download(run: Run, rows: Sequence[DatasetRow], error: str) -> None:
    unfinished = (row["id"] for row in rows if not run.is_done(row))
    run.add([([item], Reply(download_key(item), None, "failed", error)) for item in unfinished])


def _content_hash(request: Request) -> str:
    """A hash of everything that affects a reply. That includes the key, which seeds the sampling."""

    def content(part: Part) -> object:
        if isinstance(part, Text):
            return part.text
        # Without a track or an encoding, a part has the hash that runs have always stored.
        unset = (("track", None), ("encoding", None))
        fields = {name: value for name, value in asdict(part).items() if (name, value) not in unset}
        return [type(part).__name__, fields | {"path": file_digest(part.path)}]

    try:
        return digest([request.key, list(map(content, request.parts)), request.decoding.recorded(), request.choices])
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None
