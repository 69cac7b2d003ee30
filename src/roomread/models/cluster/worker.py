"""What runs on a Ray worker. It shares no disk with the driver, and writes no run folder."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import ClipError, RoomreadError
from roomread.media.parts import Text
from roomread.models.base import Backend
from roomread.models.engine import Job, OpenClip
from roomread.models.pipeline import Pipeline
from roomread.models.spec import open_model
from roomread.profile import Totals
from roomread.request import Reply, Request

#: In a spec or an argument, the folder that holds what the driver has sent.
HOME = "{worker's folder}"
# A busy worker checks for new orders this often.
_EXCHANGE_SECONDS = 0.25


class Order(NamedTuple):
    """One of the driver's jobs. The requests' paths are names in the worker's folder."""

    number: int
    clip: int
    clip_name: str
    requests: list[Request]
    more_follow: bool


class Status(NamedTuple):
    """The last message of an exchange."""

    #: Whether it can do nothing more until it gets new orders.
    is_idle: bool
    totals: Totals


class Worker:
    """A worker process. It returns roomread's errors as values, since Ray would wrap them in a traceback."""

    def __init__(self, threads: int) -> None:
        os.environ.update(
            OMP_NUM_THREADS=str(threads), TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1"
        )
        self._folder = Path(tempfile.mkdtemp(prefix="roomread-worker-"))
        self._model: Backend
        self._pipeline: Pipeline | None = None
        self._clips: dict[int, OpenClip] = {}
        #: An order may be split into several jobs here.
        self._order_of: dict[Job, int] = {}
        self._errors: dict[int, ClipError] = {}

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def receive(self, name: str, chunk: bytes) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("ab") as file:
            file.write(chunk)

    def forget(self, names: Sequence[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)

    def open(self, spec: str, arguments: Mapping[str, Any], reuse: bool) -> dict[str, Any] | RoomreadError:
        def here(value: Any) -> Any:
            return value.replace(HOME, str(self._folder)) if isinstance(value, str) else value

        try:
            self._model = open_model(here(spec), {name: here(value) for name, value in arguments.items()}, reuse=reuse)
        except RoomreadError as error:
            return error
        facts = {name: getattr(self._model, name) for name in ("identity", "inputs", "is_local", "clips_at_once")}
        return {**facts, "files": dict(self._model.files)}

    def load(self) -> RoomreadError | None:
        try:
            self._model.load()
        except RoomreadError as error:
            return error
        return None

    def exchange(
        self, orders: Sequence[Order], ended: Sequence[int]
    ) -> Iterator[tuple[int, Reply | ClipError] | Status | RoomreadError]:
        """Take new orders, and work for a while. Gives each outcome with the number of its order."""
        before = self._model.profile.totals()
        try:
            pipeline = self._pipeline = self._pipeline or Pipeline(self._model)
            for order in orders:
                self._take(order, pipeline)
            for clip in self._clips.keys() & ended:
                pipeline.close_clip(self._clips.pop(clip))
            deadline = time.monotonic() + _EXCHANGE_SECONDS
            while not pipeline.is_idle and time.monotonic() < deadline:
                yield from self._advance(pipeline)
            if not self._clips:
                pipeline.engine.flush()
        except RoomreadError as error:
            yield error
            return
        totals = self._model.profile.totals(since=before)
        totals["seconds"].pop("waiting", None)  # The driver counts its own waiting time.
        yield Status(pipeline.is_idle, totals)

    def _take(self, order: Order, pipeline: Pipeline) -> None:
        def here(request: Request) -> Request:
            parts = (p if isinstance(p, Text) else replace(p, path=self._folder / p.path) for p in request.parts)
            return replace(request, parts=tuple(parts))

        if order.clip not in self._clips:
            media = (part.path for request in order.requests for part in (*request.visuals, *request.sounds))
            self._clips[order.clip] = pipeline.open_clip(order.clip_name, next(media, None))
        jobs = pipeline.submit(self._clips[order.clip], map(here, order.requests), more_follow=order.more_follow)
        self._order_of |= dict.fromkeys(jobs, order.number)

    def _advance(self, pipeline: Pipeline) -> Iterator[tuple[int, Reply | ClipError]]:
        for job, outcome in pipeline.advance():
            if isinstance(outcome, Reply):
                yield self._order_of[job], outcome
            elif isinstance(outcome, ClipError):
                self._errors[self._order_of[job]] = outcome
        self._order_of = {job: number for job, number in self._order_of.items() if job.unanswered}
        # An error ends its whole order, so it waits for the order's other jobs.
        for number in self._errors.keys() - self._order_of.values():
            yield number, self._errors.pop(number)

    def details(self) -> dict[str, Any]:
        return self._model.details()

    def close(self) -> None:
        if self._pipeline:
            self._pipeline.close()
        shutil.rmtree(self._folder, ignore_errors=True)
