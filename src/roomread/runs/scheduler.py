"""The schedule stage, which submits pending requests clip by clip and round by round, and saves every reply."""

import contextlib
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from tqdm import tqdm

from roomread.errors import ClipError, DownloadError, NotAtHand, RoomreadError
from roomread.io import digest, file_digest
from roomread.media.parts import Part, Text
from roomread.media.reader import MediaReader, ReaderClosed
from roomread.models import Backend
from roomread.models.engine import Job, OpenClip
from roomread.models.pipeline import Pipeline
from roomread.models.secrets import harmless_error
from roomread.request import Reply, Request
from roomread.runs.fetching import Fetcher, Visit, visits_of
from roomread.runs.schedule import Entry, Schedule, due, file_hashes, mark_unavailable
from roomread.runs.shown import Describer
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run, download_key
from roomread.tasks.base import Row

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
class _Turn:
    """One run's progress on an open clip."""

    entry: Entry
    unsettled: dict[str, Row]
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
        reuse: bool,
    ) -> None:
        self._agendas, self._model, self._speech = schedules, model, speech
        self._limit, self._bar, self._reuse = limit, bar, reuse
        #: The runs that still have questions about each open clip. The first one is active.
        self._turns: dict[OpenClip, deque[_Turn]] = {}

    def ask(self) -> None:
        with Pipeline(self._model) as pipeline:
            fetcher = Fetcher(visits_of(self._agendas), self._model.profile, pipeline.wake)
            with contextlib.closing(fetcher):
                while True:
                    while pipeline.has_room and not self._limit.was_reached and (visit := self._next(fetcher)):
                        self._open(visit, pipeline)
                    if not self._turns and (fetcher.is_empty or self._limit.was_reached):
                        break
                    self._advance(pipeline)
            for schedule in self._agendas:
                schedule.run.remarks += pipeline.engine.remarks

    def _next(self, fetcher: Fetcher) -> Visit | None:
        """The next clip. Few are downloaded ahead until a service has answered, since it may reject every request."""
        return fetcher.take(downloads_ahead=math.inf if self._model.is_proven else _UNPROVEN_CLIPS - len(self._turns))

    def _open(self, visit: Visit, pipeline: Pipeline) -> None:
        turns: deque[_Turn] = deque()
        for entry in visit.entries:
            run, files = entry.schedule.run, visit.downloads.get(entry)
            unsettled = {row["id"]: row for row in entry.clip.rows if not run.is_settled(row)}
            if isinstance(files, DownloadError):
                fail_download(run, entry.clip.rows, str(files))
            elif isinstance(files, ClipError):
                mark_unavailable(run, entry.clip.rows, str(files))
            elif isinstance(files, Exception):
                raise files
            elif files:
                entry.schedule.check_files(entry, files)
            if entry.requests:
                turns.append(_Turn(entry, unsettled, is_unchecked=bool(files)))
            else:
                self._bar.update(len(unsettled))
        if turns:
            clip = pipeline.open_clip(turns[0].entry.video_id, visit.file)
            self._turns[clip] = turns
            self._next_round(clip, pipeline)

    def _advance(self, pipeline: Pipeline) -> None:
        heard_of: dict[OpenClip, None] = {}
        for job, outcome in pipeline.advance():
            heard_of[job.clip] = None
            turn = self._turns[job.clip][0]
            if isinstance(outcome, Reply):
                self._save(turn, outcome)
            elif isinstance(outcome, ClipError):
                self._give_up(turn, job, outcome)
        for clip in filter(pipeline.is_finished, heard_of):
            self._next_round(clip, pipeline)

    def _next_round(self, clip: OpenClip, pipeline: Pipeline) -> None:
        """Submit a clip's pending requests, or close the clip if it has none."""
        turns = self._turns[clip]
        while turns and not self._limit.was_reached:
            turn = turns[0]
            turn.requests = {r.key: r for r in due(turn.run, turn.entry.clip) if r.key not in turn.hashes}
            try:
                turn.hashes |= {key: _content_hash(request) for key, request in turn.requests.items()}
                turn.files = file_hashes(turn.entry.clip)
            except ClipError as error:
                mark_unavailable(turn.run, turn.entry.clip.rows, str(error))
                turn.requests = {}
            if not turn.requests:
                self._bar.update(len(turns.popleft().unsettled))
            elif new := self._not_asked_before(turn):
                more_follow = len(turns) > 1 or len(turn.hashes) < len(turn.entry.requests)
                pipeline.submit(clip, new, more_follow=more_follow, rewrite=partial(self._rewrite, turn))
                return
        del self._turns[clip]
        pipeline.close_clip(clip)

    def _not_asked_before(self, turn: _Turn) -> list[Request]:
        """The requests to submit. One that another run of this command has already asked gets that run's reply."""
        others = [schedule.run for schedule in self._agendas if self._reuse and schedule.run is not turn.run]
        new = []
        for key, request in turn.requests.items():
            if known := next(filter(None, (other.by_content.get(turn.hashes[key]) for other in others)), None):
                self._save(turn, replace(known, usage={}))
            elif self._limit.take():
                new.append(replace(request, facts={}))
            else:
                break
        return new

    def _rewrite(self, turn: _Turn, request: Request, reader: MediaReader) -> Request | Reply:
        """Check a late clip against the model, and transcribe its speech. This runs in the prepare pool."""
        if turn.is_unchecked:
            turn.is_unchecked = False
            try:
                self._model.check(turn.entry.requests)
            except NotAtHand as error:
                turn.refusal = str(error)
        if turn.refusal:
            return Reply(request.key, status="failed", error=turn.refusal)
        try:
            if self._speech:
                request = turn.written[request.key] = self._speech.written(request, turn.run, reader)
            return request
        except (RoomreadError, ReaderClosed):
            raise
        except (Exception, SystemExit) as error:  # a recogniser's error fails only this request
            return Reply(request.key, status="failed", error=f"the recogniser failed with {harmless_error(error)}")

    def _save(self, turn: _Turn, reply: Reply) -> None:
        request, run = turn.requests[reply.key], turn.run
        about: dict[str, object] = {"clip": turn.entry.video_id, "files": turn.files, "asked": turn.hashes[reply.key]}
        with contextlib.suppress(ClipError):  # The reply is saved even if its clip has been removed meanwhile.
            about |= turn.describer.frames(request)
            about["prompt_hash"] = run.add_prompt(turn.describer.prompt(turn.written.pop(reply.key, request)))
        if reply.ending == "length":
            about["max_tokens"] = run.config.decoding.max_tokens
        run.add([(request.items, replace(reply, facts=request.facts))], **about)
        done = [item for item in request.items if item in turn.unsettled and run.is_settled(turn.unsettled[item])]
        self._bar.update(len([turn.unsettled.pop(item) for item in done]))

    def _give_up(self, turn: _Turn, job: Job, error: ClipError) -> None:
        items = {item for key in job.unanswered for item in turn.requests[key].items}
        mark_unavailable(turn.run, [turn.unsettled[item] for item in items & turn.unsettled.keys()], str(error))


def fail_download(run: Run, rows: Sequence[Row], error: str) -> None:
    unsettled = (row["id"] for row in rows if not run.is_settled(row))
    run.add([([item], Reply(download_key(item), None, "failed", error)) for item in unsettled])


def _content_hash(request: Request) -> str:
    """A hash of everything that affects a reply. That includes the key, which seeds the sampling."""

    def content(part: Part) -> object:
        if isinstance(part, Text):
            return part.text
        return [type(part).__name__, asdict(part) | {"path": file_digest(part.path)}]

    try:
        return digest([request.key, list(map(content, request.parts)), request.decoding.recorded(), request.choices])
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None
