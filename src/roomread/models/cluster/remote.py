"""The driver's handle on one Ray worker."""

import contextlib
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import ClipError, RoomreadError, SetupError, WorkerLost, one_line
from roomread.io import file_digest
from roomread.media.parts import Text
from roomread.media.timeline import as_clip_error
from roomread.models.cluster.worker import HOME, Order
from roomread.request import Request

log = logging.getLogger(__name__)

_CHUNK_BYTES = 32 * 2**20
_START_SECONDS = 300
# A Trainer folder also holds these, which are large and play no part in a reply.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "training_args")


class RemoteWorker:
    def __init__(self, ray: ModuleType, actor: Any) -> None:
        self._ray, self.actor = ray, actor
        #: The clips and transcripts that it has been sent, by the names of its copies.
        self._copies: dict[str, Path] = {}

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
        """The worker's path to a model's file or folder. It is sent a copy if it does not have one."""
        path = path.resolve()
        if self.result(self.actor.exists.remote(str(path))):
            return str(path)
        if path.is_file():
            self._send(path, f"model/{path.name}")
            return f"{HOME}/model/{path.name}"
        adapters = [file for file in path.glob("*/adapter_*") if not file.parent.name.startswith("checkpoint-")]
        for file in [*path.iterdir(), *adapters]:
            if file.is_file() and not file.name.startswith(_TRAINING_STATE):
                self._send(file, f"model/{file.relative_to(path).as_posix()}")
        return f"{HOME}/model"

    def _send(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            self.result(self.actor.receive.remote(name, file.read(_CHUNK_BYTES)))
            while chunk := file.read(_CHUNK_BYTES):
                self.result(self.actor.receive.remote(name, chunk))

    def with_copies(self, requests: Sequence[Request]) -> list[Request]:
        """The requests, naming the worker's own copies of their files. Those that it lacks are sent."""
        names = {}
        for path in {part.path for request in requests for part in request.parts if not isinstance(part, Text)}:
            with as_clip_error(path):
                names[path] = name = f"{file_digest(path)}{path.suffix}"
                if name not in self._copies:
                    self._send(path, name)
                    self._copies[name] = path

        def sendable(request: Request) -> Request:
            parts = (p if isinstance(p, Text) else replace(p, path=Path(names[p.path])) for p in request.parts)
            return replace(request, parts=tuple(parts))

        return list(map(sendable, requests))

    def forget_all_but(self, needed: Collection[str]) -> None:
        if stale := sorted(self._copies.keys() - needed):
            self.result(self.actor.forget.remote(stale))
            self._copies = {name: path for name, path in self._copies.items() if name in needed}

    def exchange(self, orders: Sequence[Order], ended: Sequence[int]) -> Iterator[Any]:
        with self._watched():
            yield from map(self.result, self.actor.exchange.remote(orders, ended))

    def with_own_path(self, error: ClipError) -> ClipError:
        """Replace the path of the worker's copy with the original's in an error."""
        own = (f"{path}{str(error).partition(name)[2]}" for name, path in self._copies.items() if name in str(error))
        return ClipError(next(own, str(error)))

    def close(self) -> None:
        try:
            self.result(self.actor.close.remote(), timeout=5)
        except RoomreadError as error:
            log.debug("A worker did not remove its files: %s", error)
        self._ray.kill(self.actor)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except self._ray.exceptions.RayError as error:
            raise WorkerLost(f"A worker is gone, or never came ({one_line(error, 200)}).") from None
