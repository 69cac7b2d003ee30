"""A service's generate stage: many requests in flight, each on a thread."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from roomread.errors import ServiceError
from roomread.models.engine import Engine, Job, JobResult
from roomread.models.threads import DaemonThreads
from roomread.request import Reply, Request

if TYPE_CHECKING:
    from roomread.models.api.service import Service


class ServiceEngine(Engine):
    def __init__(self, service: "Service", wake: Callable[[], None]) -> None:
        self._service, self._wake = service, wake
        # There are more threads than permits, so that a request that waits to retry leaves no permit unused.
        self._threads = DaemonThreads(2 * service.concurrency)
        self._results: queue.SimpleQueue[tuple[Job, Reply | None, threading.Event]] = queue.SimpleQueue()
        #: An event for each request in flight, which is set once its reply is saved.
        self._unsaved: set[threading.Event] = set()
        self._is_closed = False

    def has_room(self) -> bool:
        return not self._service.stop_reason and len(self._unsaved) < 3 * self._service.concurrency

    def submit(self, job: Job) -> None:
        for request, content in zip(job.requests, job.prepared, strict=True):
            self._unsaved.add(saved := threading.Event())
            self._threads.submit(partial(self._ask, job, request, content, saved))

    def has_work(self, *, is_job_coming: bool) -> bool:
        return not self._results.empty() or bool(self._service.stop_reason and not self._unsaved)

    def step(self) -> Iterator[JobResult]:
        for _ in range(self._results.qsize()):
            job, reply, saved = self._results.get()
            if reply:
                yield job, reply
            saved.set()
            self._unsaved.remove(saved)
        # Replies in flight have been paid for, so they are awaited even when the run must stop.
        if self._service.stop_reason and not self._unsaved:
            raise ServiceError(self._service.stop_reason)

    def close(self) -> None:
        self._is_closed = True
        self._threads.close()
        for saved in self._unsaved:
            saved.set()

    def _ask(self, job: Job, request: Request, content: Any, saved: threading.Event) -> None:
        # The permit is held until the reply is saved, so that a kill loses no more than are in flight.
        with contextlib.ExitStack() as permit:
            reply = self._service.ask_with_retries(request, content, permit, is_wanted=lambda: not self._is_closed)
            self._results.put((job, reply, saved))
            self._wake()
            if reply:
                saved.wait()
