"""A user's own inference code: a function, or an object with the model protocol."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from roomread.errors import ClipError, RoomreadError
from roomread.media import plan_frames
from roomread.media.lru import size_of
from roomread.media.parts import Audio, Frames, Video
from roomread.models.base import Backend
from roomread.models.engine import Engine, Job, ModelFailed, SequentialEngine
from roomread.models.secrets import harmless_error, hidden_in_reply, is_credential_name, secrets_in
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
        if isinstance(reply.text, str):
            return replace(
                reply, text=hidden_in_reply(reply.text, secrets_in(self.arguments, by_name=is_credential_name))
            )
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
