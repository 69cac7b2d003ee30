"""A Ray pool's generate stage: each clip goes to one worker, and to another if that one dies."""

import itertools
import logging
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from roomread.errors import ClipError, WorkerLost
from roomread.media.parts import Text
from roomread.models.cluster.remote import RemoteWorker
from roomread.models.cluster.worker import Order, Status
from roomread.models.engine import Engine, Job, JobResult, OpenClip
from roomread.profile import Profile
from roomread.request import Reply

log = logging.getLogger(__name__)

# Stop retrying a clip after this many worker crashes.
_MOST_LOSSES = 2
_MOST_NAMED_CLIPS = 5

#: A job to do, a clip that has ended, or None to stop.
Command = Job | OpenClip | None


class ClusterEngine(Engine):
    """A thread for each worker talks to it. All the bookkeeping is done on the pipeline's thread."""

    def __init__(
        self, workers: Sequence[RemoteWorker], clips_each: int, profile: Profile, wake: Callable[[], None]
    ) -> None:
        self._clips_each, self._profile, self._wake = clips_each, profile, wake
        self.remarks: list[str] = []
        self._commands: dict[RemoteWorker, queue.SimpleQueue[Command]] = {w: queue.SimpleQueue() for w in workers}
        self._reports: queue.SimpleQueue[JobResult | tuple[RemoteWorker, BaseException]] = queue.SimpleQueue()
        self._worker_of: dict[OpenClip, RemoteWorker] = {}
        self._jobs: dict[Job, None] = {}
        self._losses: Counter[OpenClip] = Counter()
        self._threads = [threading.Thread(target=self._talk, args=each, daemon=True) for each in self._commands.items()]
        for thread in self._threads:
            thread.start()

    def has_room(self) -> bool:
        return True

    def submit(self, job: Job) -> None:
        if not self._commands or self._losses[job.clip] >= _MOST_LOSSES:
            self._reports.put((job, WorkerLost(f"No worker is left for {job.clip.name}.")))
            return
        if job.clip not in self._worker_of:
            load = Counter(self._worker_of.values())
            self._worker_of[job.clip] = min(self._commands, key=load.__getitem__)
        self._jobs[job] = None
        self._commands[self._worker_of[job.clip]].put(job)

    def has_work(self, *, is_job_coming: bool) -> bool:
        return not self._reports.empty()

    def step(self) -> Iterator[JobResult]:
        for _ in range(self._reports.qsize()):
            match self._reports.get():
                case (Job() as job, Reply() | ClipError() | WorkerLost() as outcome):
                    yield job, outcome
                    if not job.unanswered:
                        self._jobs.pop(job, None)
                case (RemoteWorker() as worker, WorkerLost() as error):
                    self._replace(worker, error)
                case (_, BaseException() as error):
                    raise error

    def end_clip(self, clip: OpenClip) -> None:
        del self._losses[clip]
        if worker := self._worker_of.pop(clip, None):
            self._commands[worker].put(clip)

    def flush(self) -> None:
        """Wait for the workers' final counts."""
        self.close()
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        for commands in self._commands.values():
            commands.put(None)

    def _replace(self, worker: RemoteWorker, error: WorkerLost) -> None:
        log.warning("%s", error)
        del self._commands[worker]
        jobs = [job for job in self._jobs if self._worker_of[job.clip] is worker]
        self._worker_of = {clip: its for clip, its in self._worker_of.items() if its is not worker}
        # Clips that were only queued on that worker did not cause the crash.
        if suspects := list(dict.fromkeys(job.clip for job in jobs))[: self._clips_each]:
            self._losses.update(suspects)
            self.remarks.append(f"A worker was lost on {', '.join(c.name for c in suspects[:_MOST_NAMED_CLIPS])}.")
        for job in jobs:
            del self._jobs[job]
            job.requests = [request for request in job.requests if request.key in job.unanswered]
            self.submit(job)

    def _talk(self, worker: RemoteWorker, commands: queue.SimpleQueue[Command]) -> None:
        numbers, is_idle, is_stopping = itertools.count(), True, False
        clips: dict[OpenClip, int] = {}
        files: dict[OpenClip, set[str]] = {}
        jobs: dict[int, Job] = {}
        try:
            while not is_stopping:
                orders, ended = [], []
                for command in [commands.get() for _ in range(max(commands.qsize(), is_idle))]:
                    if command is None:
                        is_stopping = True
                    elif isinstance(command, OpenClip):
                        ended.append(clips.pop(command))
                        del files[command]
                        jobs = {number: job for number, job in jobs.items() if job.clip is not command}
                    else:
                        clip, own = clips.setdefault(command.clip, next(numbers)), files.setdefault(command.clip, set())
                        try:
                            requests = worker.with_copies(command.requests)
                        except ClipError as error:
                            self._report((command, error))
                            continue
                        own |= {p.path.name for r in requests for p in r.parts if not isinstance(p, Text)}
                        jobs[number := next(numbers)] = command
                        orders.append(Order(number, clip, command.clip.name, requests, command.more_follow))
                if is_stopping and clips:  # The run was interrupted.
                    return
                # The last file is kept until another arrives, since the next clip may be in the same file.
                if orders:
                    worker.forget_all_but(set().union(*files.values()))
                for message in worker.exchange(orders, ended):
                    if isinstance(message, Status):
                        is_idle = message.is_idle
                        self._profile.add(message.totals)
                    else:
                        number, outcome = message
                        is_error = isinstance(outcome, ClipError)
                        self._report((jobs[number], worker.with_own_path(outcome) if is_error else outcome))
        except BaseException as error:
            self._report((worker, error))

    def _report(self, report: JobResult | tuple[RemoteWorker, BaseException]) -> None:
        self._reports.put(report)
        self._wake()
