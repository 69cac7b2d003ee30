"""The markers that a chat template writes around reasoning, found by rendering it."""

import functools
import os
import re
from dataclasses import dataclass
from typing import Protocol

from roomread.wrappers import without_reasoning

#: These are set around reasoning whose own markers no parser would know, so that a stored reply explains itself.
OPENING = "<think>"
CLOSING = "</think>"

_REASONING = "\ue003"
_ANSWER = "\ue004"
#: The names under which templates take a turn's reasoning.
_FIELDS = ("reasoning_content", "reasoning", "thinking")
_TAG = r"<[^<>\s]{1,60}>|\[[^\[\]\s]{1,60}\]|◁[^◁▷\s]{1,60}▷"
_PIECE = re.compile(rf"{_TAG}|[^\s<\[◁]+|\S")
_CLOSING_TAG = re.compile(r"[<\[◁]\|?/[\w:.-]{1,60}\|?[>\]▷]")


class Render(Protocol):
    def __call__(self, thinking: bool, answer: str | None = None, /, **fields: str) -> str:
        """What follows a user's words: the end of a prompt, or with `answer` the model's finished turn."""


@dataclass(frozen=True)
class ReasoningMarkers:
    #: Empty where nothing marks the start.
    opening: str
    closing: str

    @functools.cached_property
    def are_known_by_form(self) -> bool:
        """Whether the parsers read a reply with these markers as it stands."""
        unfinished = self.opening + _REASONING
        hides_unfinished = not self.opening or not without_reasoning(unfinished)
        return hides_unfinished and without_reasoning(unfinished + self.closing + _ANSWER) == _ANSWER

    def contain(self, token: str) -> bool:
        return token in self.opening or token in self.closing

    def are_left_open_by(self, prompt: str) -> bool:
        return bool(self.opening) and prompt.rstrip().endswith(self.opening)

    def split(self, reply: str) -> tuple[str, str]:
        """A reply's reasoning, whole and within `OPENING` and `CLOSING`, and what follows it."""
        opened = _pattern(self.opening).match(reply) if self.opening else None
        closed = _pattern(self.closing).search(reply, opened.end() if opened else 0)
        if closed:
            return OPENING + reply[: closed.end()] + CLOSING, reply[closed.end() :]
        if opened:
            return OPENING + reply, ""
        return "", reply


def learn_markers(render: Render, source: str) -> ReasoningMarkers | None:
    """The markers of the template with this source, or None if it shows none."""
    return _from_finished_turn(render) or _from_switch(render) or _from_dropped_text(render, source)


def _from_finished_turn(render: Render) -> ReasoningMarkers | None:
    """Most templates write out a turn's reasoning, if it is given in a field of its own."""
    turn = render(True, _ANSWER, **dict.fromkeys(_FIELDS, _REASONING))
    before, _, after = turn.partition(_REASONING)
    closing, answer, _ = after.partition(_ANSWER)
    if not answer or not closing.strip() or _REASONING in closing:
        return None
    before = before.rstrip()
    prompt = render(True).rstrip()
    if before == render(True, _ANSWER).partition(_ANSWER)[0].rstrip():
        opening = ""
    elif prompt and before != prompt and before.startswith(prompt):
        opening = before.removeprefix(prompt).strip()
    else:
        opening = _from_last_tag(before)
    return ReasoningMarkers(opening, closing.strip())


def _from_switch(render: Render) -> ReasoningMarkers | None:
    """To turn thinking off, a template writes reasoning that is empty, or only its end."""
    pieces_when_on = _PIECE.findall(render(True))
    text_when_off = render(False).rstrip()
    pieces_when_off = _PIECE.findall(text_when_off)
    shared = len(os.path.commonprefix([pieces_when_on, pieces_when_off]))  # noqa: RUF071 - these are no paths
    added = list(_PIECE.finditer(text_when_off))[shared:]
    if not pieces_when_on or not added or not re.fullmatch(_TAG, added[-1][0]):
        return None
    closing = added[-1][0]
    opening = closing.replace("/", "", 1)
    if opening != closing and pieces_when_on[-1] == opening:
        return ReasoningMarkers(opening, closing)
    adds_empty_reasoning = shared == len(pieces_when_on) and len(added) > 1 and re.fullmatch(_TAG, added[0][0])
    if adds_empty_reasoning:
        opening = text_when_off[added[0].start() : added[-1].start()].strip()
        return ReasoningMarkers(opening, closing)
    return None


def _from_dropped_text(render: Render, source: str) -> ReasoningMarkers | None:
    """Some templates know their markers only to cut the reasoning out of a finished turn."""
    for closing in dict.fromkeys(_CLOSING_TAG.findall(source)):
        opening = closing.replace("/", "", 1)
        turn = render(True, opening + _REASONING + closing + _ANSWER)
        if _ANSWER in turn and _REASONING not in turn:
            return ReasoningMarkers(opening, closing)
    return None


def _from_last_tag(text: str) -> str:
    """The last line of a text, from its last tag on."""
    line = text.rpartition("\n")[2]
    starts = [tag.start() for tag in re.finditer(_TAG, line)]
    return line[max(starts, default=0) :].strip()


def _pattern(marker: str) -> re.Pattern[str]:
    """A model may space the pieces of a marker otherwise than its template does."""
    return re.compile(r"\s*".join(map(re.escape, _PIECE.findall(marker))))
