"""The generate stage, as the pipeline drives it, and its simplest form."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from roomread.errors import ClipError, RoomreadError, WorkerLost, one_line
from roomread.media.reader import MediaReader
from roomread.request import Reply, Request

log = logging.getLogger(__name__)


class ModelFailed(Exception):
    """A user's own code has failed. The message holds no keys, so it can be saved."""


class Model(Protocol):
    """All that a model of your own needs.

    It may also have `inputs` (those it takes, such as `{"video", "transcript"}`), `name` and `close()`.
    """

    def answer(self, requests: Sequence[Request]) -> Iterable[Reply]:
        """A reply to each request, in any order. Each is saved as soon as it is yielded."""
        ...


@dataclass(eq=False)
class OpenClip:
    """A clip that is being asked about. What is kept of it is freed when it is closed."""

    name: str
    reader: MediaReader


@dataclass(eq=False)
class Job:
    """Requests about one clip that are prepared together, usually because they show the same media."""

    clip: OpenClip
    requests: list[Request]
    #: Whether later requests are likely to build on these, as the next step of a stream does.
    more_follow: bool = False
    #: What `Backend.prepare` made of the requests.
    prepared: Any = None
    #: The keys of the requests that have no outcome yet.
    unanswered: dict[str, None] = field(init=False)

    def __post_init__(self) -> None:
        self.unanswered = dict.fromkeys(request.key for request in self.requests)


#: An error applies to all of its job's requests that are still unanswered.
JobResult = tuple[Job, Reply | ClipError | WorkerLost]


class Engine(ABC):
    """Turns prepared jobs into replies. Only the thread that runs the pipeline calls it."""

    #: Notes for the user about this command.
    remarks: Sequence[str] = ()

    @abstractmethod
    def has_room(self) -> bool:
        """Whether it would take another job now."""

    @abstractmethod
    def submit(self, job: Job) -> None: ...

    @abstractmethod
    def has_work(self, *, is_job_coming: bool) -> bool:
        """Whether `step` should be called. An engine that batches waits for a job that is about to be ready."""

    @abstractmethod
    def step(self) -> Iterator[JobResult]:
        """Do a little work, and yield its results. The caller saves each result before it asks for the next."""

    def end_clip(self, clip: OpenClip) -> None:  # noqa: B027
        """Free what is kept of a clip."""

    def flush(self) -> None:  # noqa: B027
        """Finish what goes on in the background."""

    def close(self) -> None:  # noqa: B027
        """Stop at once."""


class SequentialEngine(Engine):
    """One job at a time, through the model's own `answer`."""

    def __init__(self, model: Model, after: Callable[[Job], None] = lambda job: None) -> None:
        self._model, self._after = model, after
        self._job: Job | None = None

    def has_room(self) -> bool:
        return self._job is None

    def submit(self, job: Job) -> None:
        self._job = job

    def has_work(self, *, is_job_coming: bool) -> bool:
        return self._job is not None

    def step(self) -> Iterator[JobResult]:
        job, self._job = self._job, None
        assert job
        reader = job.clip.reader
        try:
            with reader.as_current(), reader.profile.timing("generate"):
                yield from ((job, reply) for reply in ask(self._model, job.requests))
        except ClipError as error:
            yield job, error
        self._after(job)


def ask(model: Model, requests: Sequence[Request]) -> Iterator[Reply]:
    """Yield exactly one reply for each request. If the model raises an error, the unanswered requests are `failed`."""
    waiting = dict.fromkeys(request.key for request in requests)
    problem = "the model gave no reply to this request"
    try:
        for reply in model.answer(requests):
            if not isinstance(reply, Reply) or reply.key not in waiting:
                raise TypeError(f"expected one roomread.Reply for each request's key, and got {reply!r}")
            del waiting[reply.key]
            if reply.status not in ("ok", "refused", "failed"):
                reply = Reply(reply.key, status="failed", error=f"unknown status {reply.status!r}")
            elif reply.status == "ok" and not isinstance(reply.text, str):
                reply = Reply(reply.key, status="failed", error=f"the reply is {reply.text!r:.80}, not text")
            elif reply.status == "failed":
                reply = replace(reply, text=None, error=reply.error or reply.text)
            yield reply
    except RoomreadError:
        raise
    except Exception as error:
        problem = str(error) if isinstance(error, ModelFailed) else one_line(error)
        if not waiting:  # Every request has been answered, so no reply can report this error.
            log.warning("After its last reply, the model failed with %s", problem)
    yield from (Reply(key, status="failed", error=problem) for key in waiting)
