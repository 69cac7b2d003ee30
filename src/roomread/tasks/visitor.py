"""How a task asks a visitor's own question about a clip, in the app's "Try it" tab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from roomread.tasks.records import Outcome
from roomread.wrappers import open_answer


@dataclass(frozen=True)
class VisitorInput:
    """What a visitor has filled in, and the length of their clip."""

    text: str
    second_text: str
    seconds: float
    clip_seconds: float


@dataclass(frozen=True, kw_only=True)
class ShownAnswer:
    """What the page shows of a model's replies."""

    said: str | None = None
    notes: Sequence[str] = ()
    table: list[dict[str, Any]] = field(default_factory=list)
    #: Labels with their shares, the largest first.
    shares: Sequence[tuple[str, float]] = ()
    #: A stream's steps, each with its `seconds`, its `reply` and the `word` that was read in it.
    steps: Sequence[Mapping[str, Any]] = ()


def show_last_reply(items: Sequence[Outcome]) -> ShownAnswer:
    return ShownAnswer(said=open_answer(items[0].replies[-1].text or "") or "Its reply is empty.")


@dataclass(frozen=True, kw_only=True)
class VisitorQuestion:
    title: str
    task: str
    #: The label of each text field, and its example.
    text_field: tuple[str, str]
    second_field: tuple[str, str] | None = None
    needs_time: bool = False
    #: Makes the task's rows. Their `id` and `video_id` are filled in where they have none.
    rows: Callable[[VisitorInput], list[dict[str, Any]]]
    show: Callable[[Sequence[Outcome]], ShownAnswer] = show_last_reply
    #: Whether it is asked second by second, with the answer shown after each.
    is_stream: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: The settings for a model that gives likelihoods, where those serve better.
    likelihood_settings: Mapping[str, Any] | None = None
