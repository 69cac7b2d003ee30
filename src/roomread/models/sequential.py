"""The protocol of a user's own model, and the engine that wraps one."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from roomread.errors import ClipError, RoomreadError, one_line
from roomread.models.engine import Engine, Job, JobResult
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


class SequentialEngine(Engine):
    """One job at a time, through the model's own `answer`."""

    def __init__(self, model: Model, after_job: Callable[[Job], None] = lambda job: None) -> None:
        self._model = model
        self._after_job = after_job
        self._job: Job | None = None

    def has_room(self) -> bool:
        return self._job is None

    def submit(self, job: Job) -> None:
        self._job = job

    def has_work(self, *, is_job_coming: bool) -> bool:
        return self._job is not None

    def step(self) -> Iterator[JobResult]:
        job = self._job
        assert job
        self._job = None
        reader = job.clip.reader
        try:
            with reader.as_current(), reader.profile.timing("generate"):
                for reply in ask(self._model, job.requests):
                    yield JobResult(job, reply)
        except ClipError as error:
            yield JobResult(job, error)
        self._after_job(job)


def ask(model: Model, requests: Sequence[Request]) -> Iterator[Reply]:
    """Yield exactly one reply for each request. If the model raises an error, the unanswered requests are `failed`."""
    unanswered = dict.fromkeys(request.key for request in requests)
    problem = "the model gave no reply to this request"
    try:
        for reply in model.answer(requests):
            if not isinstance(reply, Reply) or reply.key not in unanswered:
                raise TypeError(f"expected one roomread.Reply for each request's key, and got {reply!r}")
            del unanswered[reply.key]
            yield _well_formed(reply)
    except RoomreadError:
        raise
    except Exception as error:
        problem = str(error) if isinstance(error, ModelFailed) else one_line(error)
        if not unanswered:  # Every request has been answered, so no reply can report this error.
            log.warning("After its last reply, the model failed with %s", problem)
    for key in unanswered:
        yield Reply(key, status="failed", error=problem)


def _well_formed(reply: Reply) -> Reply:
    if reply.status not in ("ok", "refused", "failed"):
        return Reply(reply.key, status="failed", error=f"unknown status {reply.status!r}")
    if reply.status == "ok" and not isinstance(reply.text, str):
        return Reply(reply.key, status="failed", error=f"the reply is {reply.text!r:.80}, not text")
    if reply.status == "failed":
        return replace(reply, text=None, error=reply.error or reply.text)
    return reply
