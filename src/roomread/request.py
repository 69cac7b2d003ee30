"""What tasks ask and models answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from random import Random
from typing import Any, Literal

from roomread.media.parts import Audio, Frames, Part, Text, Transcript, Video
from roomread.media.transcript import text_of

#: The extra tokens that a reasoning model gets beyond a reply's limit.
REASONING_TOKENS = 8192


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """How a reply is generated."""

    max_tokens: int = 128
    #: 0 is greedy.
    temperature: float = 0.0
    seed: int = 0
    #: Sample only from the likeliest tokens within this cumulative probability.
    top_p: float | None = None
    #: Sample only from so many of the likeliest tokens.
    top_k: int | None = None
    #: The system message.
    system: str | None = None
    #: Whether the model is to think first. None leaves that to its chat template or its service.
    thinking: bool | None = None
    #: Whether `max_tokens` is only a default, which reasoning may exceed.
    may_extend: bool = field(default=False, compare=False)

    def recorded(self) -> dict[str, Any]:
        """The settings that runs store and hash. Those that are not set are left out."""
        return {name: value for name, value in asdict(self).items() if value is not None and name != "may_extend"}


@dataclass(frozen=True, kw_only=True)
class Request:
    """One prompt. It may answer several items, and an item may take several requests."""

    #: Stable across runs, and unique within one.
    key: str
    items: tuple[str, ...]
    parts: tuple[Part, ...]
    decoding: Decoding = Decoding()
    #: If given, a model that supports it returns the likelihood of each of these words instead of writing a reply.
    choices: tuple[str, ...] = ()
    #: Saved with the reply, such as a stream's `step`. A model is never given them.
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def text(self) -> str:
        """All of the prompt's text, including transcripts."""
        return "".join(text_of(part) for part in self.parts if isinstance(part, Text | Transcript))

    @property
    def visuals(self) -> tuple[Video | Frames, ...]:
        """The video and image parts, which `roomread.read_frames` decodes."""
        return tuple(part for part in self.parts if isinstance(part, Video | Frames))

    @property
    def sounds(self) -> tuple[Audio, ...]:
        """The audio parts, which `roomread.read_audio` decodes."""
        return tuple(part for part in self.parts if isinstance(part, Audio))

    def random(self) -> Random:
        """A random generator for this request, which gives the same numbers in any order, batch or process."""
        return Random(f"{self.decoding.seed}:{self.key}")

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Reply:
    """A model's answer to the request with this `key`. An error's text is never a reply's text."""

    key: str
    text: str | None = None
    #: `ok`; `refused` if the model or its service declined; or `failed`, which is asked again on resuming.
    status: Literal["ok", "refused", "failed"] = "ok"
    error: str | None = None
    #: The probability of each of the request's choices. They need not sum to 1.
    likelihoods: Mapping[str, float] | None = None
    #: Such as `input_tokens` and `output_tokens`.
    usage: Mapping[str, int] = field(default_factory=dict)
    #: The facts of its request, which the run fills in.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: Why it ended, where that is known: the model stopped, or it reached its token limit.
    ending: Literal["stop", "length"] | None = None
    #: The version of the model, as its service reports it.
    model_version: str | None = field(default=None, compare=False)
    #: The temperature, thinking and so on that a service was sent, which may be less than was asked for.
    decoding_sent: Mapping[str, Any] | None = field(default=None, compare=False)
    #: The release of roomread that asked, which the run fills in.
    release: str | None = field(default=None, compare=False)
