"""What every kind of model has in common."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from roomread.media.reader import CACHE_BYTES
from roomread.models.engine import Engine, Job, Model, SequentialEngine, ask
from roomread.profile import Profile
from roomread.request import Decoding, Reply, Request

__all__ = ["Backend", "Model", "ask"]


class Backend(ABC):
    """A model as the scheduler sees it. Making one is cheap: weights are loaded by `load` or the first answer."""

    name: str
    #: Everything that affects its replies, or None if that is unknown, as for an object in memory.
    identity: dict[str, Any] | None
    #: Of a `python:` model, the hashes of its code and of the checkpoints that its arguments name.
    files: Mapping[str, str] = MappingProxyType({})
    #: The inputs that it takes, or None for any.
    inputs: frozenset[str] | None = None
    #: Whether roomread holds its weights.
    is_local: bool = False
    #: Whether it may give likelihoods for a request's choices.
    gives_likelihoods: bool = True
    #: How many clips it works on together.
    clips_at_once: int = 1
    #: The most bytes of prepared input that may wait for it.
    prepared_bytes: int = 256 * 2**20
    #: The most bytes that are cached for one clip.
    clip_cache_bytes: int = CACHE_BYTES
    #: The price of a million `input_tokens` and `output_tokens`, if the user gave it.
    prices: dict[str, float] | None = None
    #: What `roomread finetune` trained it on.
    trained_on: dict[str, Any] | None = None
    #: The approximate number of parameters, if it is known.
    parameters: int | None = None
    #: False for a service until it has answered a request in this run, since every request may still fail.
    is_proven: bool = True
    sound_tokens_each_second: float = 25

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> Iterable[Reply]: ...

    @functools.cached_property
    def profile(self) -> Profile:
        return Profile()

    def job_key(self, request: Request) -> Hashable:
        """Requests about one clip that have the same key form a job."""
        return None

    def prepare(self, job: Job) -> Any:
        """Make the value of `job.prepared`. This runs on any thread, ahead of the model."""
        return None

    def start(self, wake: Callable[[], None]) -> Engine:
        """Make the engine. One that works in the background calls `wake` whenever it has a result."""
        return SequentialEngine(self)

    def frame_tokens(self, height: int, width: int) -> float:
        """Estimate a video frame's tokens. Most open models have a token for each patch of about this size."""
        return height * width / 28**2

    def still_tokens(self, height: int, width: int) -> float:
        """Estimate the tokens of a frame that is sent as a separate image."""
        return self.frame_tokens(height, width)

    def reasoning_room(self, decoding: Decoding) -> int:
        """The tokens that the model may generate beyond a reply's limit, as far as that is known."""
        return 0

    def can_weigh(self, request: Request) -> bool:
        """Whether it gives the likelihoods of this request's choices. Finding out may load it."""
        return self.gives_likelihoods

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
