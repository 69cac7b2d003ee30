"""What runs on a Ray worker. It shares no disk with the driver, and writes no run folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.errors import RoomreadError
from roomread.models.base import Backend, ask
from roomread.models.spec import open_model
from roomread.request import Reply, Request, Text

#: In a spec or an argument, the folder that holds what the driver has sent.
HOME = "{worker's folder}"


class Worker:
    """roomread's own errors come back as values, since Ray would wrap them in a traceback."""

    def __init__(self, threads: int) -> None:
        os.environ.update(
            OMP_NUM_THREADS=str(threads), TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1"
        )
        self._folder = Path(tempfile.mkdtemp(prefix="roomread-worker-"))
        self._model: Backend

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def receive(self, name: str, chunk: bytes) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("ab") as file:
            file.write(chunk)

    def forget(self, names: Sequence[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)

    def open(self, spec: str, arguments: Mapping[str, Any], reuse: bool) -> dict[str, Any] | RoomreadError:
        def here(value: Any) -> Any:
            return value.replace(HOME, str(self._folder)) if isinstance(value, str) else value

        try:
            self._model = open_model(here(spec), {name: here(value) for name, value in arguments.items()}, reuse=reuse)
        except RoomreadError as error:
            return error
        return {name: getattr(self._model, name) for name in ("identity", "inputs", "is_local", "clips_at_once")}

    def load(self) -> RoomreadError | None:
        try:
            self._model.load()
        except RoomreadError as error:
            return error
        return None

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply | RoomreadError]:
        """The requests' paths are names in this worker's folder."""

        def here(request: Request) -> Request:
            parts = (p if isinstance(p, Text) else replace(p, path=self._folder / p.path) for p in request.parts)
            return replace(request, parts=tuple(parts))

        try:
            yield from ask(self._model, list(map(here, requests)))
        except RoomreadError as error:
            yield error

    def details(self) -> dict[str, Any]:
        return self._model.details()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
