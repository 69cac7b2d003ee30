"""What tasks ask and models answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from random import Random
from typing import Any, Literal

from roomread._moved import moved_names
from roomread.media.parts import Audio, Frames, Part, Text, Transcript, Video
from roomread.media.transcript import text_of

#: The room that a model which thinks gets beyond a reply's limit.
REASONING_TOKENS = 8192


@dataclass(frozen=True, kw_only=True)
class Decoding:
    max_tokens: int = 128
    #: 0 is greedy.
    temperature: float = 0.0
    seed: int = 0
    #: Samples come from the likeliest tokens alone: those that make up this share, and so many.
    top_p: float | None = None
    top_k: int | None = None
    #: The system message.
    system: str | None = None
    #: Whether the model is to think first. None leaves that to its chat template or its service.
    thinking: bool | None = None
    #: Whether `max_tokens` is only a default, beyond which a model may think.
    may_extend: bool = field(default=False, compare=False)

    def recorded(self) -> dict[str, Any]:
        """What runs store and hash. A control that is not set leaves no trace."""
        return {name: value for name, value in asdict(self).items() if value is not None and name != "may_extend"}


@dataclass(frozen=True, kw_only=True)
class Request:
    """One prompt. It may answer several items, and an item may take several requests."""

    #: Stable across runs, and unique within one.
    key: str
    items: tuple[str, ...]
    parts: tuple[Part, ...]
    decoding: Decoding = Decoding()
    #: Where given, a model that can gives the likelihood of each of these words instead of writing a reply.
    choices: tuple[str, ...] = ()
    #: Saved with the reply, such as a stream's `step`. A model is never given them.
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def text(self) -> str:
        """All that is to be read, transcripts included."""
        return "".join(text_of(part) for part in self.parts if isinstance(part, Text | Transcript))

    @property
    def visuals(self) -> tuple[Video | Frames, ...]:
        """The parts to be seen; `roomread.media.read_frames` decodes them."""
        return tuple(part for part in self.parts if isinstance(part, Video | Frames))

    @property
    def sounds(self) -> tuple[Audio, ...]:
        """The parts to be heard; `roomread.media.read_audio` decodes them."""
        return tuple(part for part in self.parts if isinstance(part, Audio))

    def random(self) -> Random:
        """Random numbers of this request's own, the same in any order, batch or process."""
        return Random(f"{self.decoding.seed}:{self.key}")

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Reply:
    """A model's answer to the request with this `key`. An error's text is never a reply's text."""

    key: str
    text: str | None = None
    status: Literal["ok", "refused", "failed"] = "ok"
    error: str | None = None
    #: The probability of each of the request's choices. They need not sum to 1.
    likelihoods: Mapping[str, float] | None = None
    usage: Mapping[str, int] = field(default_factory=dict)
    #: Those of its request, which the scheduler fills in.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: Why it ended, where that is known: the model stopped, or it reached its token limit.
    ending: Literal["stop", "length"] | None = None


__getattr__ = moved_names(__name__)
