"""Moving jobs from the prepare pool into a model's engine, for a few open clips at a time."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import Self

from roomread.errors import ClipError, WorkerLost
from roomread.media.reader import MediaReader
from roomread.models.base import Backend
from roomread.models.engine import Job, JobResult, OpenClip
from roomread.models.prepare_pool import PreparePool, Rewrite
from roomread.request import Reply, Request

# On Windows, a wait without a timeout cannot be interrupted by Ctrl-C.
_LONGEST_WAIT_SECONDS = 0.2


class Pipeline:
    """The model works on the clips that were opened first, and the others are prepared meanwhile.

    One thread calls it, and the model runs on that thread.
    """

    def __init__(self, model: Backend) -> None:
        self._model, self._profile = model, model.profile
        self._woken = threading.Event()
        self.wake = self._woken.set
        self.engine = model.start(self.wake)
        self._pool = PreparePool(model, self.wake)
        #: Each open clip's file, in the order of opening.
        self._files: dict[OpenClip, Hashable] = {}
        self._scheduled: set[OpenClip] = set()
        self._unfinished: Counter[OpenClip] = Counter()
        self._readers: dict[Hashable, MediaReader] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        try:
            if kind is None:
                self.engine.flush()
        finally:
            self.close()

    @property
    def has_room(self) -> bool:
        """Whether another clip should be opened."""
        return len(self._files) < self._model.clips_at_once + self._pool.threads + 1

    def open_clip(self, name: str, file: Hashable | None = None) -> OpenClip:
        """Clips that are open at the same time and name the same `file` share a reader."""
        file = object() if file is None else file
        if file not in self._readers:
            self._readers[file] = MediaReader(self._profile, self._model.clip_cache_bytes)
        self._files[clip := OpenClip(name, self._readers[file])] = file
        self._schedule_clips()
        return clip

    def close_clip(self, clip: OpenClip) -> None:
        file = self._files.pop(clip)
        self._scheduled.discard(clip)
        del self._unfinished[clip]
        if file not in self._files.values():
            self._readers.pop(file).close()
        self.engine.end_clip(clip)
        self._schedule_clips()

    def submit(
        self, clip: OpenClip, requests: Iterable[Request], *, more_follow: bool = False, rewrite: Rewrite | None = None
    ) -> list[Job]:
        groups: dict[Hashable, list[Request]] = {}
        for request in requests:
            groups.setdefault(self._model.job_key(request), []).append(request)
        jobs = [Job(clip, group, more_follow) for group in groups.values()]
        self._unfinished[clip] += len(jobs)
        for job in jobs:
            self._pool.add(job, rewrite, is_scheduled=clip in self._scheduled)
        return jobs

    def is_finished(self, clip: OpenClip) -> bool:
        """Whether every request that was submitted about the clip has a result."""
        return not self._unfinished[clip]

    @property
    def is_idle(self) -> bool:
        """Whether the model can do nothing until more is submitted, or a clip is closed."""
        return all(map(self.is_finished, self._scheduled))

    def advance(self) -> Iterator[JobResult]:
        """Do a little work, or wait a little for some."""
        for job, outcome in self._outcomes():
            was_open = bool(job.unanswered)
            yield job, outcome
            if isinstance(outcome, Reply):
                del job.unanswered[outcome.key]
            else:
                job.unanswered.clear()
            if was_open and not job.unanswered:
                job.prepared = None
                self._unfinished[job.clip] -= 1

    def close(self) -> None:
        self._pool.close()
        self.engine.close()
        for reader in self._readers.values():
            reader.close()

    def _outcomes(self) -> Iterator[JobResult]:
        self._woken.clear()
        was_idle = True
        while self.engine.has_room() and (ready := self._pool.take()):
            was_idle = False
            yield from ((ready.job, reply) for reply in ready.replies)
            if isinstance(ready.error, ClipError):
                yield ready.job, ready.error
            elif ready.error:
                raise ready.error
            elif ready.job.requests:
                self.engine.submit(ready.job)
        if self.engine.has_work(is_job_coming=self._pool.has_scheduled and self.engine.has_room()):
            yield from self.engine.step()
        elif was_idle:
            with self._profile.timing("waiting"):
                self._woken.wait(_LONGEST_WAIT_SECONDS)

    def _schedule_clips(self) -> None:
        for clip in self._files:
            if clip not in self._scheduled and len(self._scheduled) < self._model.clips_at_once:
                self._scheduled.add(clip)
                self._pool.schedule(clip)


class BlockingPipeline:
    """Implements `Backend.answer` with a pipeline.

    A call's last clips stay open, in case the next call is about them.
    """

    def __init__(self, model: Backend) -> None:
        self._model = model
        self._pipeline: Pipeline | None = None
        self._open: dict[Hashable, OpenClip] = {}

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        by_files: dict[Hashable, list[Request]] = {}
        for request in requests:
            by_files.setdefault(frozenset(p.path for p in (*request.visuals, *request.sounds)), []).append(request)
        try:
            yield from self._answer(by_files)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._pipeline:
            self._pipeline.close()
        self._pipeline, self._open = None, {}

    def _answer(self, waiting: dict[Hashable, list[Request]]) -> Iterator[Reply]:
        pipeline = self._pipeline = self._pipeline or Pipeline(self._model)
        for files, clip in list(self._open.items()):
            if files in waiting:
                pipeline.submit(clip, waiting.pop(files), more_follow=True)
            else:
                pipeline.close_clip(self._open.pop(files))
        while waiting or not all(map(pipeline.is_finished, self._open.values())):
            for files, clip in list(self._open.items()):
                if pipeline.is_finished(clip) and len(self._open) + len(waiting) > self._model.clips_at_once:
                    pipeline.close_clip(self._open.pop(files))
            while waiting and pipeline.has_room:
                requests = waiting.pop(files := next(iter(waiting)))
                self._open[files] = pipeline.open_clip(requests[0].key)
                pipeline.submit(self._open[files], requests, more_follow=True)
            for _, outcome in pipeline.advance():
                if isinstance(outcome, ClipError | WorkerLost):
                    raise outcome
                yield outcome
        pipeline.engine.flush()
