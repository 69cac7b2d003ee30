"""A Ray pool's generate stage: each clip goes to one worker, and to another if that one dies."""

import logging
import queue
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from roomread.errors import WorkerLost
from roomread.models.cluster.channel import Channel, Report
from roomread.models.cluster.remote import RemoteWorker
from roomread.models.engine import Engine, Job, JobResult, OpenClip
from roomread.profile import Profile

log = logging.getLogger(__name__)

# Stop retrying a clip after this many worker crashes.
_MOST_LOSSES = 2
_MOST_NAMED_CLIPS = 5


class ClusterEngine(Engine):
    """A channel for each worker talks to it. All the bookkeeping is done on the pipeline's thread."""

    def __init__(
        self, workers: Sequence[RemoteWorker], clips_per_worker: int, profile: Profile, wake: Callable[[], None]
    ) -> None:
        self.remarks: list[str] = []
        self._clips_per_worker = clips_per_worker
        self._wake = wake
        self._reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
        #: The channels whose workers are alive.
        self._channels = [Channel(worker, profile, self._report) for worker in workers]
        self._channel_of: dict[OpenClip, Channel] = {}
        self._unfinished_jobs: dict[Job, None] = {}
        self._losses: Counter[OpenClip] = Counter()

    def has_room(self) -> bool:
        return True

    def submit(self, job: Job) -> None:
        if not self._channels or self._losses[job.clip] >= _MOST_LOSSES:
            self._reports.put(JobResult(job, WorkerLost(f"No worker is left for {job.clip.name}.")))
            return
        if job.clip not in self._channel_of:
            clip_counts = Counter(self._channel_of.values())
            self._channel_of[job.clip] = min(self._channels, key=lambda channel: clip_counts[channel])
        self._unfinished_jobs[job] = None
        self._channel_of[job.clip].submit(job)

    def has_work(self, *, is_job_coming: bool) -> bool:
        return not self._reports.empty()

    def step(self) -> Iterator[JobResult]:
        for _ in range(self._reports.qsize()):
            report = self._reports.get()
            if isinstance(report, JobResult):
                yield report
                if not report.job.unanswered:
                    self._unfinished_jobs.pop(report.job, None)
            elif isinstance(report.error, WorkerLost):
                log.warning("%s", report.error)
                self._reassign_clips(report.channel)
            else:
                raise report.error

    def end_clip(self, clip: OpenClip) -> None:
        del self._losses[clip]
        if clip in self._channel_of:
            self._channel_of.pop(clip).end_clip(clip)

    def flush(self) -> None:
        """Wait for the workers' final counts."""
        self.close()
        for channel in self._channels:
            channel.thread.join()

    def close(self) -> None:
        for channel in self._channels:
            channel.stop()

    def _report(self, report: Report) -> None:
        self._reports.put(report)
        self._wake()

    def _reassign_clips(self, lost: Channel) -> None:
        self._channels.remove(lost)
        jobs = [job for job in self._unfinished_jobs if self._channel_of[job.clip] is lost]
        self._channel_of = {clip: channel for clip, channel in self._channel_of.items() if channel is not lost}
        # Clips that were only queued on that worker did not cause the crash.
        clips = list(dict.fromkeys(job.clip for job in jobs))
        suspects = clips[: self._clips_per_worker]
        if suspects:
            self._losses.update(suspects)
            names = ", ".join(clip.name for clip in suspects[:_MOST_NAMED_CLIPS])
            self.remarks.append(f"A worker was lost on {names}.")
        for job in jobs:
            del self._unfinished_jobs[job]
            job.requests = [request for request in job.requests if request.key in job.unanswered]
            self.submit(job)
