"""A model's input, and where in it each piece of media lies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Segment:
    """Tokens that stand for media: a picture, all the pictures, or the sound. They are prefilled whole."""

    start: int
    end: int
    #: A hash of the content, since media tokens are all alike.
    key: str
    #: The tensors that the model's encoder takes.
    inputs: Mapping[str, Any]
    is_sound: bool = False
    #: The outputs of the processor's calls on its pictures, which are kept on disk with the features.
    processed: Sequence[Any] = ()
    #: The encoder's outputs, where they came from disk. There are then no `inputs`.
    features: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Recalled:
    """All that a prompt needs of some frames, which therefore need not be decoded."""

    features: Mapping[str, Any]
    processed: Sequence[Any]


@dataclass(frozen=True)
class Prompt:
    inputs: dict[str, Any]
    tokens: list[int]
    segments: tuple[Segment, ...] = ()

    @property
    def media_end(self) -> int:
        return max((segment.end for segment in self.segments), default=0)


def is_per_token(name: str) -> bool:
    return name in ("input_ids", "attention_mask") or name.endswith("token_type_ids")


def is_sound(name: str) -> bool:
    return any(word in name for word in ("audio", "input_features", "feature_attention", "input_values"))
