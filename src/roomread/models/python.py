"""A user's own inference code: a function, or an object with the model protocol."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from roomread.errors import ClipError, RoomreadError
from roomread.media import plan_frames
from roomread.media.lru import size_of
from roomread.media.parts import Audio, Frames, Video
from roomread.media.reader import MediaReader
from roomread.models.base import Backend
from roomread.models.engine import Engine, Job
from roomread.models.secrets import harmless_error, hidden_in_reply, is_credential_name, secrets_in
from roomread.models.sequential import ModelFailed, SequentialEngine
from roomread.request import Reply, Request

log = logging.getLogger(__name__)


class PythonModel(Backend):
    def __init__(self, model: Any, name: str | None = None, identity: dict[str, Any] | None = None) -> None:
        self._model = model
        self.name = name or getattr(model, "name", None) or getattr(model, "__name__", type(model).__name__)
        self.identity = identity
        self.inputs = _declared_inputs(model)
        #: The arguments of its factory, which may hold API keys.
        self.arguments: Mapping[str, Any] = {}
        #: Whether it decodes each kind of input through roomread. That is assumed until a request shows otherwise.
        self._decodes: dict[str, bool] = {}

    def prepare(self, job: Job) -> list[Any]:
        """Decode ahead what `read_frames` and `read_audio` will be asked for.

        The job keeps it alive in the reader's cache.
        """
        decoded = []
        size_bytes = 0
        for part in _media_parts(job):
            if size_bytes >= self.prepared_bytes:
                break
            if not self._decodes.get(part.input, True):
                continue
            try:
                media = _decode(part, job.clip.reader)
            except ClipError as error:  # If the model reads this part, it gets the same error then.
                log.debug("Not decoded ahead: %s", error)
                continue
            decoded.append(media)
            size_bytes += size_of(media)
        return decoded

    def start_engine(self, wake: Callable[[], None]) -> Engine:
        return SequentialEngine(_GuardedModel(self._model, self.arguments), after_job=self._note_what_it_decodes)

    def close(self) -> None:
        # An object that the caller passed in is the caller's to close.
        if self.identity is not None and hasattr(self._model, "close"):
            self._model.close()
        self._model = None

    def _note_what_it_decodes(self, job: Job) -> None:
        for kind in {part.input for part in _media_parts(job)}:
            was_read = kind in job.clip.reader.inputs_read
            self._decodes[kind] = was_read or self._decodes.get(kind, False)


class _GuardedModel:
    """A function or an object behind the model protocol, whose replies and errors hold no keys."""

    def __init__(self, model: Any, arguments: Mapping[str, Any]) -> None:
        self._model = model
        self._arguments = arguments

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        try:
            for reply in self._raw_replies(requests):
                # `ask` reports what is no reply.
                yield self._without_keys(reply) if isinstance(reply, Reply) else reply
        except RoomreadError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelFailed(harmless_error(error, self._arguments)) from None

    def _raw_replies(self, requests: Sequence[Request]) -> Iterable[Reply]:
        if hasattr(self._model, "answer"):
            return self._model.answer(requests)
        return map(self._call_function, requests)

    def _call_function(self, request: Request) -> Reply:
        try:
            result = self._model(request)
        except RoomreadError:
            raise
        except (Exception, SystemExit) as error:
            return Reply(request.key, status="failed", error=harmless_error(error, self._arguments))
        if isinstance(result, Reply):
            return replace(result, key=request.key)
        if isinstance(result, int):  # an option's number, or a judge's bool
            return Reply(request.key, str(result))
        return Reply(request.key, result)

    def _without_keys(self, reply: Reply) -> Reply:
        error = reply.error
        if not error and reply.status == "failed":
            error = reply.text
        if error:
            return replace(reply, error=harmless_error(str(error), self._arguments, limit=2000))
        if isinstance(reply.text, str):
            keys = secrets_in(self._arguments, by_name=is_credential_name)
            return replace(reply, text=hidden_in_reply(reply.text, keys))
        return reply


def _declared_inputs(model: Any) -> frozenset[str] | None:
    inputs = getattr(model, "inputs", None)
    if inputs is None:
        return None
    return frozenset([inputs] if isinstance(inputs, str) else inputs)


def _media_parts(job: Job) -> list[Video | Frames | Audio]:
    """The distinct parts that a job's requests show or play, in their order."""
    parts: list[Video | Frames | Audio] = []
    for request in job.requests:
        parts += [*request.visuals, *request.sounds]
    return list(dict.fromkeys(parts))


def _decode(part: Video | Frames | Audio, reader: MediaReader) -> Any:
    if isinstance(part, Audio):
        return reader.sound(part)
    return reader.frames(part.path, plan_frames(part))
