"""A user's own inference code: a function, or an object with the model protocol."""

import importlib
import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError, RoomreadError
from roomread.io.bundled import import_file
from roomread.media import plan_frames
from roomread.media.lru import size_of
from roomread.media.parts import Audio, Frames, Video
from roomread.models.base import Backend
from roomread.models.engine import Engine, Job, ModelFailed, SequentialEngine
from roomread.models.secrets import harmless_error
from roomread.request import Reply, Request

log = logging.getLogger(__name__)


class PythonModel(Backend):
    def __init__(self, model: Any, name: str | None = None, identity: dict[str, Any] | None = None) -> None:
        self._model = model
        self.name = name or getattr(model, "name", None) or getattr(model, "__name__", type(model).__name__)
        self.identity = identity
        #: The arguments of its factory, which may hold API keys.
        self.arguments: Mapping[str, Any] = {}
        inputs = getattr(model, "inputs", None)
        self.inputs = None if inputs is None else frozenset([inputs] if isinstance(inputs, str) else inputs)
        #: Whether it decodes each kind of input through roomread. That is assumed until a request shows otherwise.
        self._decodes: dict[str, bool] = {}

    def start(self, wake: Callable[[], None]) -> Engine:
        return SequentialEngine(self, after=self._note_what_it_decodes)

    def _note_what_it_decodes(self, job: Job) -> None:
        for kind in {part.input for part in _media(job)}:
            self._decodes[kind] = self._decodes.get(kind, False) or kind in job.clip.reader.inputs_read

    def prepare(self, job: Job) -> Any:
        """Decode ahead what `read_frames` and `read_audio` will be asked for.

        The job keeps it alive in the reader's cache.
        """
        reader, decoded, size = job.clip.reader, [], 0
        for part in _media(job):
            if self._decodes.get(part.input, True) and size < self.prepared_bytes:
                try:
                    media = (
                        reader.sound(part) if isinstance(part, Audio) else reader.frames(part.path, plan_frames(part))
                    )
                except ClipError as error:  # If the model reads this part, it gets the same error then.
                    log.debug("Not decoded ahead: %s", error)
                    continue
                decoded.append(media)
                size += size_of(media)
        return decoded

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        try:
            for reply in self._model.answer(requests) if hasattr(self._model, "answer") else self._call_each(requests):
                yield self._without_keys(reply) if isinstance(reply, Reply) else reply
        except RoomreadError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelFailed(harmless_error(error, self.arguments)) from None

    def _without_keys(self, reply: Reply) -> Reply:
        if error := reply.error or (reply.status == "failed" and reply.text):
            return replace(reply, error=harmless_error(str(error), self.arguments, limit=2000))
        return reply

    def _call_each(self, requests: Sequence[Request]) -> Iterator[Reply]:
        for request in requests:
            try:
                result = self._model(request)
            except RoomreadError:
                raise
            except (Exception, SystemExit) as error:
                result = Reply(request.key, status="failed", error=harmless_error(error, self.arguments))
            if isinstance(result, int):  # an option's number, or a judge's bool
                result = str(result)
            yield replace(result, key=request.key) if isinstance(result, Reply) else Reply(request.key, result)

    def close(self) -> None:
        # An object that the caller passed in is the caller's to close.
        if self.identity is not None and hasattr(self._model, "close"):
            self._model.close()
        self._model = None


def _media(job: Job) -> list[Video | Frames | Audio]:
    return list(dict.fromkeys(part for request in job.requests for part in (*request.visuals, *request.sounds)))


def resolved_spec(spec: str) -> str:
    """A spec with its path resolved, so that `python:m.py:f` and `python:./m.py:f` are equal."""
    file = re.fullmatch(r"python:(.+\.py)(:\w+)", spec)
    return f"python:{Path(file[1]).resolve()}{file[2]}" if file else spec


def call_factory(spec: str, arguments: Mapping[str, Any]) -> Any:
    """What `python:MODULE:FACTORY` makes. MODULE is an importable name or a file."""
    module_name, _, factory_name = spec.removeprefix("python:").rpartition(":")
    if not module_name or not factory_name:
        raise InputError(f"{spec}: write it as python:MODULE:FACTORY, such as python:my_model:load.")
    # A console script, unlike `python -m`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        is_file = module_name.endswith(".py")
        module = import_file(Path(module_name).resolve()) if is_file else importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{spec}: cannot import {module_name} ({harmless_error(error)}). "
            "Run from its folder, install it, or give the path of its .py file."
        ) from error
    factory = getattr(module, factory_name, None)
    if not callable(factory):
        raise InputError(f"{spec}: {module_name} has no function {factory_name!r}. Check the name.")
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{spec}: {error}. The factory is called with the KEY=VALUE arguments given for it, and returns "
            "a function of one request or an object with answer(requests)."
        ) from None
    try:
        return factory(**arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec}: the factory failed with {harmless_error(error, arguments)}") from error
