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
from roomread.media.parts import Part, Text
from roomread.media.timeline import as_clip_error
from roomread.models.cluster.messages import WORKER_FOLDER, Order, OrderResult, Status
from roomread.request import Request

log = logging.getLogger(__name__)

_CHUNK_BYTES = 32 * 2**20
_START_SECONDS = 300
# A Trainer folder also holds these, which are large and play no part in a reply.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "training_args")


class RemoteWorker:
    def __init__(self, ray: ModuleType, actor: Any) -> None:
        self._ray = ray
        self.actor = actor
        #: The clips and transcripts that it has been sent, by the names of its copies.
        self._copies: dict[str, Path] = {}

    def result(self, reference: Any, timeout: float | None = None) -> Any:
        """Wait for a call's result. An error that the worker has returned is raised."""
        with self._noticing_loss():
            result = self._ray.get(reference, timeout=timeout)
        if isinstance(result, RoomreadError):
            raise result
        return result

    def open(self, spec: str, arguments: dict[str, Any], reuse: bool) -> Any:
        """Have the worker open a model. This returns a reference for `result`."""
        try:
            self.result(self.actor.exists.remote("."), timeout=_START_SECONDS)
        except WorkerLost as error:
            raise SetupError(f"{error} Each node needs roomread, and room for its workers' share.") from None
        return self.actor.open.remote(self._spec_on_worker(spec), arguments, reuse)

    def with_copies(self, requests: Sequence[Request]) -> list[Request]:
        """The requests, naming the worker's own copies of their files. Those that it lacks are sent."""
        copy_names = {path: self._copy(path) for path in files_of(requests)}

        def on_worker(part: Part) -> Part:
            return part if isinstance(part, Text) else replace(part, path=Path(copy_names[part.path]))

        return [replace(request, parts=tuple(map(on_worker, request.parts))) for request in requests]

    def forget_all_but(self, needed: Collection[str]) -> None:
        stale = sorted(self._copies.keys() - needed)
        if stale:
            self.result(self.actor.forget.remote(stale))
            self._copies = {name: path for name, path in self._copies.items() if name in needed}

    def exchange(self, orders: Sequence[Order], ended_clips: Sequence[int]) -> Iterator[OrderResult | Status]:
        with self._noticing_loss():
            for reference in self.actor.exchange.remote(orders, ended_clips):
                yield self.result(reference)

    def with_original_path(self, error: ClipError) -> ClipError:
        """Replace the path of the worker's copy with the original's in an error."""
        message = str(error)
        for name, path in self._copies.items():
            if name in message:
                return ClipError(f"{path}{message.partition(name)[2]}")
        return ClipError(message)

    def close(self) -> None:
        try:
            self.result(self.actor.close.remote(), timeout=5)
        except RoomreadError as error:
            log.debug("A worker did not remove its files: %s", error)
        self._ray.kill(self.actor)

    def _spec_on_worker(self, spec: str) -> str:
        if spec.startswith("python:"):
            module, _, factory = spec.removeprefix("python:").rpartition(":")
            file = Path(module if module.endswith(".py") else f"{module}.py")
            if file.is_file():
                return f"python:{self._share(file)}:{factory}"
        elif Path(spec).expanduser().is_dir():
            return self._share(Path(spec).expanduser())
        return spec

    def _share(self, path: Path) -> str:
        """The worker's path to a model's file or folder. It is sent a copy if it does not have one."""
        path = path.resolve()
        if self.result(self.actor.exists.remote(str(path))):
            return str(path)
        if path.is_file():
            self._send(path, f"model/{path.name}")
            return f"{WORKER_FOLDER}/model/{path.name}"
        adapters = [file for file in path.glob("*/adapter_*") if not file.parent.name.startswith("checkpoint-")]
        for file in [*path.iterdir(), *adapters]:
            if file.is_file() and not file.name.startswith(_TRAINING_STATE):
                self._send(file, f"model/{file.relative_to(path).as_posix()}")
        return f"{WORKER_FOLDER}/model"

    def _copy(self, path: Path) -> str:
        """The name of the worker's copy of a clip or a transcript, which is sent if it has none."""
        with as_clip_error(path):
            name = f"{file_digest(path)}{path.suffix}"
            if name not in self._copies:
                self._send(path, name)
                self._copies[name] = path
        return name

    def _send(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            # The first chunk makes the copy, even of an empty file.
            self.result(self.actor.receive.remote(name, file.read(_CHUNK_BYTES)))
            while chunk := file.read(_CHUNK_BYTES):
                self.result(self.actor.receive.remote(name, chunk))

    @contextlib.contextmanager
    def _noticing_loss(self) -> Iterator[None]:
        try:
            yield
        except self._ray.exceptions.RayError as error:
            raise WorkerLost(f"A worker is gone, or never came ({one_line(error, 200)}).") from None


def files_of(requests: Sequence[Request]) -> set[Path]:
    """The clips and transcripts that some requests name."""
    files: set[Path] = set()
    for request in requests:
        files.update(part.path for part in request.parts if not isinstance(part, Text))
    return files
