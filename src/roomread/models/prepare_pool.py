"""The prepare stage: a few threads that work ahead of the model, within a number of bytes."""

import itertools
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from roomread.errors import RoomreadError, one_line
from roomread.media.lru import size_of
from roomread.media.reader import MediaReader, ReaderClosed
from roomread.models.base import Backend
from roomread.models.engine import Job, OpenClip
from roomread.models.threads import keep_torch_to_one_core
from roomread.request import Reply, Request

log = logging.getLogger(__name__)

#: Runs before a request is prepared. It gives the request as the model is to get it, or a reply in its place.
Rewrite = Callable[[Request, MediaReader], Request | Reply]

_MOST_THREADS = 8


@dataclass(eq=False)
class Preparation:
    job: Job
    rewrite: Rewrite | None
    is_started: bool = False
    is_done: bool = False
    size: int = 0
    #: The replies to requests that never reach the model.
    replies: list[Reply] = field(default_factory=list)
    error: BaseException | None = None


class PreparePool:
    """Prepares jobs in the background.

    Jobs leave in the order in which they were scheduled, so a model's batches do not depend on which thread was faster.
    The jobs of scheduled clips are prepared before those of clips that are only open.
    """

    def __init__(self, model: Backend, wake: Callable[[], None]) -> None:
        self._model, self._wake = model, wake
        # Decoding uses several cores itself.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.threads = max(1, min(_MOST_THREADS, cores // 2))
        self._executor = ThreadPoolExecutor(self.threads, "roomread-prepare", keep_torch_to_one_core)
        self._scheduled: deque[Preparation] = deque()
        self._later: dict[OpenClip, list[Preparation]] = {}
        self._busy: set[MediaReader] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def add(self, job: Job, rewrite: Rewrite | None, *, is_scheduled: bool) -> None:
        with self._lock:
            (self._scheduled if is_scheduled else self._later.setdefault(job.clip, [])).append(
                Preparation(job, rewrite)
            )
            self._start_more()

    def schedule(self, clip: OpenClip) -> None:
        with self._lock:
            self._scheduled += self._later.pop(clip, ())
            self._start_more()

    @property
    def has_scheduled(self) -> bool:
        return bool(self._scheduled)

    def take(self) -> Preparation | None:
        """The oldest scheduled job, if it is ready."""
        with self._lock:
            if not (self._scheduled and self._scheduled[0].is_done):
                return None
            taken = self._scheduled.popleft()
            self._start_more()
            return taken

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._scheduled.clear()
            self._later.clear()
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _upcoming(self) -> Iterator[Preparation]:
        most = 2 * (self._model.clips_at_once + self.threads)
        return itertools.islice(itertools.chain(self._scheduled, *self._later.values()), most)

    def _start_more(self) -> None:
        ahead = 0
        for each in self._upcoming():
            if self._is_closed or len(self._busy) >= self.threads or ahead >= self._model.prepared_bytes:
                return
            ahead += each.size
            # One job at a time for each file, so that it is read from start to end and nothing is made twice.
            if not each.is_started and each.job.clip.reader not in self._busy:
                each.is_started = True
                self._busy.add(each.job.clip.reader)
                self._executor.submit(self._prepare, each)

    def _prepare(self, each: Preparation) -> None:
        job = each.job
        try:
            if each.rewrite:
                written = [each.rewrite(request, job.clip.reader) for request in job.requests]
                each.replies = [reply for reply in written if isinstance(reply, Reply)]
                job.requests = [request for request in written if isinstance(request, Request)]
            if job.requests:
                with self._model.profile.timing("preprocess"):
                    job.prepared = self._model.prepare(job)
                each.size = size_of(job.prepared)
        except (RoomreadError, ReaderClosed) as error:
            each.error = error
        except Exception as error:  # A processor may raise any error, which fails only this job's items.
            log.warning("%s could not be prepared: %s", job.clip.name, problem := one_line(error))
            each.replies += [Reply(request.key, status="failed", error=problem) for request in job.requests]
            job.requests = []
        except BaseException as error:
            each.error = error
        with self._lock:
            each.is_done = True
            self._busy.remove(job.clip.reader)
            self._start_more()
        self._wake()
