"""A model on each of several Ray workers, as the runner sees them."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import ClipError, InputError, RoomreadError, SetupError, WorkerLost, one_line
from roomread.io import file_digest
from roomread.models.base import Backend
from roomread.models.cluster import session
from roomread.models.cluster.worker import HOME, Worker
from roomread.models.spec import is_service, open_model
from roomread.request import Reply, Request, Text

log = logging.getLogger(__name__)

_CHUNK_BYTES = 32 * 2**20
_START_SECONDS = 300
# A Trainer folder also holds these, which are large and play no part in a reply.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "training_args")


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
        self._workers: list[_Remote] = []
        self._ray: ModuleType | None = None
        self._is_ours = False
        # Requests are checked here, with no weights. A user's own code is run on the workers alone.
        self._checker = None
        if not self.name.startswith("python:"):
            self._checker = open_model(spec, {k: v for k, v in arguments.items() if k != "device"}, reuse=reuse)
            self.trained_on = self._checker.trained_on

    def start(self) -> None:
        """The workers decide the model's identity, since its dtype depends on their hardware."""
        self._ray, self._is_ours = session.connect(self._address)
        resources = self._ray.cluster_resources()
        gpus, cores = resources.get("GPU", 0), resources.get("CPU", 1)
        count = self._count or int(gpus) or 1
        if self._opening[1].get("device") == "cpu":
            gpus = 0
        # Nodes differ, and a share that no one node has would never be placed.
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        gpus_each = min(session.share(gpus, count), max(node.get("GPU", 0) for node in nodes))
        cores_each = session.share(cores, count)
        while (
            cores_each > 1
            and sum(node.get("CPU", 0) // cores_each for node in nodes if node.get("GPU") or not gpus) < count
        ):
            cores_each -= 1
        actor = self._ray.remote(Worker).options(num_gpus=gpus_each, num_cpus=0 if gpus else cores_each)
        log.info("Starting %d workers, each with %g GPUs and %g cores", count, gpus_each, cores_each)
        self._workers = [_Remote(self._ray, actor.remote(max(1, int(cores_each))), self.name) for _ in range(count)]
        openings = [worker.open(*self._opening) for worker in self._workers]
        first, *others = (worker.result(opening) for worker, opening in zip(self._workers, openings, strict=True))
        self.inputs, self.is_local, self.clips_at_once = first["inputs"], first["is_local"], first["clips_at_once"]
        self.identity = first["identity"]
        if self._checker is None:
            self.identity = {**first["identity"], "spec": self.name}
        elif any(other["identity"] != self.identity for other in others):
            raise InputError("The workers have other weights or dtypes than each other. Give --model-arg dtype=.")

    def check(self, requests: Sequence[Request]) -> None:
        if self._checker:
            self._checker.check(requests)

    def load(self) -> None:
        for worker, loading in [(worker, worker.actor.load.remote()) for worker in self._workers]:
            with contextlib.suppress(WorkerLost):  # The runner finds that out, and goes on with the others.
                worker.result(loading)

    def lanes(self) -> Sequence[Backend]:
        return self._workers

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        return self._workers[0].answer(requests)

    def details(self) -> dict[str, Any]:
        each = []
        for worker in self._workers:
            with contextlib.suppress(RoomreadError):
                each.append(worker.result(worker.actor.details.remote(), timeout=5))
        notes = list(dict.fromkeys(note for details in each for note in details.get("notes", ())))
        recalled = sum(details.get("features_from_disk", 0) for details in each)
        return {**next(iter(each), {}), "features_from_disk": recalled, "notes": notes, "workers": len(self._workers)}

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._ray and self._is_ours:
            self._ray.shutdown()
        self._workers, self._ray = [], None


class _Remote(Backend):
    def __init__(self, ray: ModuleType, actor: Any, name: str) -> None:
        self._ray, self.actor, self.name, self.identity = ray, actor, name, None
        self._clips: set[str] = set()

    def result(self, reference: Any, timeout: float | None = None) -> Any:
        with self._watched():
            result = self._ray.get(reference, timeout=timeout)
        if isinstance(result, RoomreadError):
            raise result
        return result

    def open(self, spec: str, arguments: dict[str, Any], reuse: bool) -> Any:
        try:
            self.result(self.actor.exists.remote("."), timeout=_START_SECONDS)
        except WorkerLost as error:
            raise SetupError(f"{error} Each node needs roomread, and room for its workers' share.") from None
        if spec.startswith("python:"):
            module, _, factory = spec.removeprefix("python:").rpartition(":")
            file = Path(module if module.endswith(".py") else f"{module}.py")
            spec = f"python:{self._shared(file)}:{factory}" if file.is_file() else spec
        elif Path(spec).expanduser().is_dir():
            spec = self._shared(Path(spec).expanduser())
        return self.actor.open.remote(spec, arguments, reuse)

    def _shared(self, path: Path) -> str:
        """A model's file or folder where the worker has it, and otherwise a copy."""
        path = path.resolve()
        if self.result(self.actor.exists.remote(str(path))):
            return str(path)
        for file in [path] if path.is_file() else path.iterdir():
            if file.is_file() and not file.name.startswith(_TRAINING_STATE):
                self._send(file, f"model/{file.name}")
        return f"{HOME}/model/{path.name}" if path.is_file() else f"{HOME}/model"

    def _send(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            self.result(self.actor.receive.remote(name, file.read(_CHUNK_BYTES)))
            while chunk := file.read(_CHUNK_BYTES):
                self.result(self.actor.receive.remote(name, chunk))

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        paths = {part.path for request in requests for part in request.parts if not isinstance(part, Text)}
        names = {path: f"{file_digest(path)}{path.suffix}" for path in paths}
        if names and (stale := self._clips - set(names.values())):
            self.result(self.actor.forget.remote(sorted(stale)))
            self._clips -= stale
        for path, name in names.items():
            if name not in self._clips:
                self._send(path, name)
                self._clips.add(name)

        def sendable(request: Request) -> Request:
            parts = (p if isinstance(p, Text) else replace(p, path=Path(names[p.path])) for p in request.parts)
            return replace(request, parts=tuple(parts))

        try:
            with self._watched():
                yield from map(self.result, self.actor.answer.remote(list(map(sendable, requests))))
        except ClipError as error:  # It names the worker's copy.
            own = (f"{path}{str(error).partition(name)[2]}" for path, name in names.items() if name in str(error))
            raise ClipError(next(own, str(error))) from None

    def close(self) -> None:
        with contextlib.suppress(RoomreadError):
            self.result(self.actor.close.remote(), timeout=5)
        self._ray.kill(self.actor)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except self._ray.exceptions.RayError as error:
            raise WorkerLost(f"A worker is gone, or never came ({one_line(error, 200)}).") from None
