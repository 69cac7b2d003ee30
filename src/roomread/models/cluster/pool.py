"""A model on each of several Ray workers, as the scheduler sees them."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import InputError, RoomreadError, WorkerLost
from roomread.models.base import Backend
from roomread.models.cluster import session
from roomread.models.cluster.engine import ClusterEngine
from roomread.models.cluster.messages import ModelFacts
from roomread.models.cluster.remote import RemoteWorker
from roomread.models.cluster.worker import Worker
from roomread.models.engine import Engine
from roomread.models.spec import is_service, open_model
from roomread.request import Request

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
        self.name = str(spec)
        self._arguments = dict(arguments)
        self._reuse = reuse
        self._address = address
        self._wanted_workers = workers
        self._workers: list[RemoteWorker] = []
        self._connection: session.Connection | None = None
        # Requests are checked here, with no weights. A user's own code is run on the workers alone.
        self._checker = None
        if not self.name.startswith("python:"):
            without_device = {name: value for name, value in arguments.items() if name != "device"}
            self._checker = open_model(spec, without_device, reuse=reuse)
            self.trained_on = self._checker.trained_on

    def connect(self) -> None:
        """Start the workers. They decide the model's identity, since its dtype depends on their hardware."""
        self._connection = session.connect(self._address)
        self._workers = self._start_workers(self._connection.ray)
        first, *others = self._open_models()
        self.inputs = first.inputs
        self.is_local = first.is_local
        self.identity = first.identity
        self.files = first.files
        self._clips_per_worker = first.clips_at_once
        # Each worker prepares one more clip while it works.
        self.clips_at_once = len(self._workers) * (self._clips_per_worker + 1)
        if self._checker is None:
            self.identity = {**(first.identity or {}), "spec": self.name}
        elif any(other.identity != self.identity for other in others):
            raise InputError("The workers have other weights or dtypes than each other. Give --model-arg dtype=.")

    def check(self, requests: Sequence[Request]) -> None:
        if self._checker:
            self._checker.check(requests)

    def load(self) -> None:
        loading = {worker: worker.actor.load.remote() for worker in self._workers}
        for worker, reference in loading.items():
            try:
                worker.result(reference)
            except WorkerLost as error:
                log.warning("%s The others go on.", error)
                self._workers.remove(worker)

    def job_key(self, request: Request) -> Hashable:
        return (*request.visuals, *request.sounds) if self.is_local else None

    def start_engine(self, wake: Callable[[], None]) -> Engine:
        return ClusterEngine(self._workers, self._clips_per_worker, self.profile, wake)

    def details(self) -> dict[str, Any]:
        by_worker = []
        for worker in self._workers:
            try:
                by_worker.append(worker.result(worker.actor.details.remote(), timeout=5))
            except RoomreadError as error:
                log.debug("A worker gave no details: %s", error)
        notes = []
        for details in by_worker:
            notes += details.get("notes", [])
        return {
            **(by_worker[0] if by_worker else {}),
            "features_from_disk": sum(details.get("features_from_disk", 0) for details in by_worker),
            "notes": list(dict.fromkeys(notes)),
            "workers": len(self._workers),
        }

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._connection and self._connection.is_ours:
            self._connection.ray.shutdown()
        self._workers = []
        self._connection = None

    def _start_workers(self, ray: ModuleType) -> list[RemoteWorker]:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        all_gpus = int(sum(node.get("GPU", 0) for node in nodes))
        count = self._wanted_workers or all_gpus or 1
        gpu_nodes = []
        if self._arguments.get("device") != "cpu":
            gpu_nodes = [node for node in nodes if node.get("GPU")]
        gpus = session.share([node["GPU"] for node in gpu_nodes], count)
        cores = session.share([node.get("CPU", 0) for node in gpu_nodes or nodes], count)
        actor_class = ray.remote(Worker).options(num_gpus=gpus, num_cpus=0 if gpu_nodes else cores)
        log.info("Starting %d workers, each with %g GPUs and %g cores", count, gpus, cores)
        threads = max(1, int(cores))
        return [RemoteWorker(ray, actor_class.remote(threads)) for _ in range(count)]

    def _open_models(self) -> list[ModelFacts]:
        opening = {worker: worker.open(self.name, self._arguments, self._reuse) for worker in self._workers}
        return [worker.result(reference) for worker, reference in opening.items()]
