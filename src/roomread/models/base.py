"""The model protocol."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from roomread.errors import RoomreadError, one_line
from roomread.request import Reply, Request


class Model(Protocol):
    """All that a model of your own needs.

    It may also have `inputs` (those it takes, such as `{"video", "transcript"}`), `name` and `close()`.
    """

    def answer(self, requests: Sequence[Request]) -> Iterable[Reply]:
        """A reply to each request, in any order. Each is saved as soon as it is yielded."""
        ...


class Backend(ABC):
    """A model as the runner sees it. Making one is cheap: weights are loaded by `load` or the first answer."""

    name: str
    #: What shapes its replies, or None where that cannot be told, as for an object in memory.
    identity: dict[str, Any] | None
    #: The inputs that it takes, or None for any.
    inputs: frozenset[str] | None = None
    #: Whether roomread holds its weights.
    is_local: bool = False
    #: Whether it may give likelihoods for a request's choices.
    gives_likelihoods: bool = True
    #: How many clips' requests it gains by getting together, where each clip has only one.
    clips_at_once: int = 1
    #: Of a million `input_tokens` and `output_tokens`, where the user gave them.
    prices: dict[str, float] | None = None
    #: What `roomread finetune` trained it on.
    trained_on: dict[str, Any] | None = None
    #: Roughly, where that is known.
    parameters: int | None = None
    #: What it may write beyond a reply's limit.
    reasoning_tokens: int = 0
    sound_tokens_each_second: float = 25

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> Iterable[Reply]: ...

    def lanes(self) -> Sequence["Backend"]:
        """What can be asked about different clips at the same time, each from a thread of its own."""
        return [self]

    def frame_tokens(self, height: int, width: int) -> float:
        """For an estimate. Most open models have a token for each patch of about this size."""
        return height * width / 28**2

    def preview(self, request: Request) -> str | None:
        """A request as it will be sent, where that says more than its parts do."""
        return None

    def check(self, requests: Sequence[Request]) -> None:  # noqa: B027
        """Refuse what cannot be served, before any work and without loading weights."""

    def fetch(self) -> None:  # noqa: B027
        """Make sure that the model is there, without loading it."""

    def load(self) -> None:  # noqa: B027
        """Get ready to answer."""

    def details(self) -> dict[str, Any]:
        """Facts for the record that may differ on a resumed run. Those under `notes` are shown to the user."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Free its memory."""


def ask(model: Backend, requests: Sequence[Request]) -> Iterator[Reply]:
    """Exactly one reply for each request. What a model's own error leaves unanswered is `failed`."""
    waiting = dict.fromkeys(request.key for request in requests)
    problem = "the model gave no reply to this request"
    try:
        for reply in model.answer(requests):
            if not isinstance(reply, Reply) or reply.key not in waiting:
                raise TypeError(f"expected one roomread.Reply for each request's key, and got {reply!r}")
            del waiting[reply.key]
            if reply.status not in ("ok", "refused", "failed"):
                reply = Reply(reply.key, status="failed", error=f"unknown status {reply.status!r}")
            elif reply.status == "ok" and not isinstance(reply.text, str):
                reply = Reply(reply.key, status="failed", error=f"the reply is {reply.text!r:.80}, not text")
            elif reply.status == "failed":
                reply = replace(reply, text=None, error=reply.error or reply.text)
            yield reply
    except RoomreadError:
        raise
    except Exception as error:
        problem = one_line(error)
    yield from (Reply(key, status="failed", error=problem) for key in waiting)
