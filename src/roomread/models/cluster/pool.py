"""A model on each of several Ray workers, as the scheduler sees them."""

import contextlib
import logging
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import InputError, RoomreadError, WorkerLost
from roomread.models.base import Backend
from roomread.models.cluster import session
from roomread.models.cluster.engine import ClusterEngine
from roomread.models.cluster.remote import RemoteWorker
from roomread.models.cluster.worker import Worker
from roomread.models.engine import Engine
from roomread.models.pipeline import BlockingPipeline
from roomread.models.spec import is_service, open_model
from roomread.request import Reply, Request

log = logging.getLogger(__name__)


class Pool(Backend):
    def __init__(
        self, spec: Any, arguments: Mapping[str, Any], workers: int | None, address: str, *, reuse: bool
    ) -> None:
        if not isinstance(spec, str | Path) or is_service(spec):
            raise InputError(
                "--workers and --ray open a model on each worker, so give a Hub id, a folder or python:MODULE:FACTORY. "
                "For a service, give --concurrency."
            )
        self.name, self._address, self._count = str(spec), address, workers
        self._opening = (str(spec), dict(arguments), reuse)
        self._workers: list[RemoteWorker] = []
        self._ray: ModuleType | None = None
        self._is_ours = False
        # Requests are checked here, with no weights. A user's own code is run on the workers alone.
        self._checker = None
        if not self.name.startswith("python:"):
            self._checker = open_model(spec, {k: v for k, v in arguments.items() if k != "device"}, reuse=reuse)
            self.trained_on = self._checker.trained_on

    def connect(self) -> None:
        """Start the workers. They decide the model's identity, since its dtype depends on their hardware."""
        self._ray, self._is_ours = session.connect(self._address)
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        count = self._count or int(sum(node.get("GPU", 0) for node in nodes)) or 1
        gpus = [] if self._opening[1].get("device") == "cpu" else [node for node in nodes if node.get("GPU")]
        gpus_each = session.share([node["GPU"] for node in gpus], count)
        cores_each = session.share([node.get("CPU", 0) for node in gpus or nodes], count)
        actor = self._ray.remote(Worker).options(num_gpus=gpus_each, num_cpus=0 if gpus else cores_each)
        log.info("Starting %d workers, each with %g GPUs and %g cores", count, gpus_each, cores_each)
        self._workers = [RemoteWorker(self._ray, actor.remote(max(1, int(cores_each)))) for _ in range(count)]
        openings = [worker.open(*self._opening) for worker in self._workers]
        first, *others = (worker.result(opening) for worker, opening in zip(self._workers, openings, strict=True))
        self.inputs, self.is_local, self._clips_each = first["inputs"], first["is_local"], first["clips_at_once"]
        # Each worker prepares one more clip while it works.
        self.clips_at_once = count * (self._clips_each + 1)
        self.identity, self.files = first["identity"], first["files"]
        if self._checker is None:
            self.identity = {**first["identity"], "spec": self.name}
        elif any(other["identity"] != self.identity for other in others):
            raise InputError("The workers have other weights or dtypes than each other. Give --model-arg dtype=.")

    def check(self, requests: Sequence[Request]) -> None:
        if self._checker:
            self._checker.check(requests)

    def load(self) -> None:
        for worker, loading in [(worker, worker.actor.load.remote()) for worker in self._workers]:
            try:
                worker.result(loading)
            except WorkerLost as error:
                log.warning("%s The others go on.", error)
                self._workers.remove(worker)

    def job_key(self, request: Request) -> Hashable:
        return (*request.visuals, *request.sounds) if self.is_local else None

    def start(self, wake: Callable[[], None]) -> Engine:
        return ClusterEngine(self._workers, self._clips_each, self.profile, wake)

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        with contextlib.closing(BlockingPipeline(self)) as pipeline:
            yield from pipeline.answer(requests)

    def details(self) -> dict[str, Any]:
        each = []
        for worker in self._workers:
            try:
                each.append(worker.result(worker.actor.details.remote(), timeout=5))
            except RoomreadError as error:
                log.debug("A worker gave no details: %s", error)
        notes = list(dict.fromkeys(note for details in each for note in details.get("notes", ())))
        recalled = sum(details.get("features_from_disk", 0) for details in each)
        return {**next(iter(each), {}), "features_from_disk": recalled, "notes": notes, "workers": len(self._workers)}

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._ray and self._is_ours:
            self._ray.shutdown()
        self._workers, self._ray = [], None
