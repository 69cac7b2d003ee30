"""A model's chat template, and what rendering it shows of its habits. Nothing here goes by a model's name."""

import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from roomread.errors import InputError
from roomread.models.hf.reasoning_markers import OPENING, ReasoningMarkers, learn_markers
from roomread.request import Request
from roomread.wrappers import is_marker, unclosed_marker

#: One part of a turn, in transformers' form: `{"type": "text", "text": ...}`, `{"type": "image", "image": ...}`.
Entry = dict[str, Any]
Message = dict[str, Any]

_THINKING_SWITCHES = ("enable_thinking", "thinking")
# No template writes these characters, and Python's repr escapes them. So finding one proves that it went in as text.
_FIRST = "\ue000"
_SECOND = "\ue001"
_THIRD = "\ue002"


class Controls(NamedTuple):
    """What shapes a prompt beside its content."""

    system: str | None = None
    thinking: bool | None = None

    @classmethod
    def of(cls, request: Request) -> "Controls":
        """A request's controls.

        Thinking is off where likelihoods are wanted, since they are read at the first token.
        """
        return cls(request.decoding.system, False if request.choices else request.decoding.thinking)


DEFAULTS = Controls()


def text_entry(text: str) -> Entry:
    return {"type": "text", "text": text}


class ChatTemplate:
    def __init__(self, processor: Any) -> None:
        self._processor = processor
        self._tokenizer = getattr(processor, "tokenizer", processor)
        #: The roles whose text goes as a string. The others get a list of entries.
        self._string_roles = {"system", "user", "assistant"}
        if processor is not self._tokenizer:
            self._choose_forms()
        #: The template's variable that turns thinking on and off, if it has one.
        self.thinking_switch = self._find_thinking_switch()
        #: What the template writes around reasoning, if it shows that.
        self.markers: ReasoningMarkers | None = learn_markers(self._after_question, str(processor.chat_template))
        #: What ends the model's turn: a token, or plain text where the vocabulary has no token for it.
        self.end_token, self.end_text = self._turn_end()
        self.placeholder = functools.cache(self._placeholder)
        self.open_marker = functools.cache(self._open_marker)
        self._keeps_place = functools.cache(self._keeps_place_of)

    def messages(self, entries: Sequence[Entry], system: str | None = None) -> list[Message]:
        opening = [self._message("system", [text_entry(system)])] if system else []
        return [*opening, self._message("user", entries)]

    def options(self, controls: Controls) -> dict[str, Any]:
        """The keyword arguments of `apply_chat_template` for a prompt."""
        options: dict[str, Any] = {"add_generation_prompt": True}
        if self.thinking_switch and controls.thinking is not None:
            options[self.thinking_switch] = controls.thinking
        return options

    def render(self, entries: Sequence[Entry], controls: Controls = DEFAULTS) -> str:
        """A prompt's text, with each picture and sound where it was put."""
        if self.would_move(entries):
            entries = [text_entry("".join(self._as_text(entry) for entry in entries))]
        return self._apply(self.messages(entries, controls.system), **self.options(controls))

    def would_move(self, entries: Sequence[Entry]) -> bool:
        """Whether the template would reorder these entries, as LLaVA's do, which put all pictures before the text."""
        kinds = [entry["type"] for entry in entries]
        media = set(kinds) - {"text"}
        is_media_first = len(media) <= 1 and "text" not in kinds[:-1]
        return not is_media_first and not all(self._keeps_place(kind) for kind in media)

    def shows(self, system: str) -> bool:
        """Whether a system message reaches the prompt. The template may raise any error instead."""
        return system.strip() in self.render([text_entry("?")], Controls(system))

    def reply_text(self, reply: str, controls: Controls) -> str:
        """What the model would write after a prompt with these controls, to give this reply and end its turn."""
        asked = self.messages([text_entry("?")], controls.system)
        options = self.options(controls)
        prompt = self._apply(asked, **options)
        options["add_generation_prompt"] = False
        finished = self._apply([*asked, self._message("assistant", [text_entry(_FIRST)])], **options)
        before, _, after = finished.partition(_FIRST)
        # Some templates write the reasoning's markers into a prompt, and leave them out of a finished turn.
        lead = before.removeprefix(prompt) if before.startswith(prompt) else ""
        marker = self._unclosed_marker(prompt.rpartition("?")[2] + lead)
        if marker:
            closing = self.markers.closing if self.markers else _closing(marker)
            lead += f"\n{closing}\n\n"
        return lead + reply + after

    def _as_text(self, entry: Entry) -> str:
        if entry["type"] == "text":
            return entry["text"]
        return self.placeholder(entry["type"]) or ""

    def _placeholder(self, kind: str) -> str | None:
        """What the template writes for an `image`, a `video` or an `audio`. None if it has no room for one."""
        text = text_entry(_FIRST)
        without = self._try([self._message("user", [text])])
        including = self._try([self._message("user", [_media_entry(kind), text])])
        if including == without or _FIRST not in including:
            return None
        start = len(os.path.commonprefix([without, including]))  # noqa: RUF071 - these are no paths
        end = len(os.path.commonprefix([without[start:][::-1], including[start:][::-1]]))  # noqa: RUF071
        return including[start : len(including) - end]

    def _open_marker(self, thinking: bool | None) -> str | None:
        """If the template itself opens the reasoning, a marker that says so to a parser."""
        prompt = self.render([text_entry(_FIRST)], Controls(thinking=thinking))
        return self._unclosed_marker(prompt.rpartition(_FIRST)[2])

    def _unclosed_marker(self, text: str) -> str | None:
        if self.markers and not self.markers.are_known_by_form:
            return OPENING if self.markers.are_left_open_by(text) else None
        return unclosed_marker(text)

    def _after_question(self, thinking: bool, answer: str | None = None, /, **fields: str) -> str:
        """What follows a user's words: the end of a prompt, or with `answer` the model's finished turn."""
        messages = self.messages([text_entry(_FIRST)])
        if answer is not None:
            messages.append({**self._message("assistant", [text_entry(answer)]), **fields})
        options = self.options(Controls(thinking=thinking))
        options["add_generation_prompt"] = answer is None
        return self._try(messages, **options).partition(_FIRST)[2]

    def _keeps_place_of(self, kind: str) -> bool:
        media = _media_entry(kind)
        entries = [text_entry(_FIRST), media, text_entry(_SECOND), media, text_entry(_THIRD)]
        rendered = self._try([self._message("user", entries)])
        first = rendered.find(_FIRST)
        second = rendered.find(_SECOND)
        third = rendered.find(_THIRD)
        if not 0 <= first < second < third:
            return False
        gaps = (rendered[first + 1 : second], rendered[second + 1 : third])
        return all(gap.strip() for gap in gaps)

    def _choose_forms(self) -> None:
        """Templates differ in which turns they take as a string. Given a list there, they print its repr."""
        user = {"role": "user", "content": [text_entry(_FIRST)]}
        if _FIRST in self._try([user]):
            self._string_roles.remove("user")
        else:
            user["content"] = _FIRST
        if _SECOND not in self._try([{"role": "system", "content": _SECOND}, user]):
            self._string_roles.remove("system")
        if _SECOND in self._try([user, {"role": "assistant", "content": [text_entry(_SECOND)]}]):
            self._string_roles.remove("assistant")

    def _find_thinking_switch(self) -> str | None:
        messages = self.messages([text_entry("?")])
        for name in _THINKING_SWITCHES:
            if name not in str(self._processor.chat_template):
                continue
            when_on = self._try(messages, add_generation_prompt=True, **{name: True})
            when_off = self._try(messages, add_generation_prompt=True, **{name: False})
            if when_on != when_off:
                return name
        return None

    def _turn_end(self) -> tuple[int | None, str | None]:
        turns = [*self.messages([text_entry("?")]), self._message("assistant", [text_entry(_FIRST)])]
        ending = self._try(turns).partition(_FIRST)[2].strip()
        if ending:
            token = self._first_control_token(ending)
            if token is None and not self._ends_reasoning(ending):
                return None, ending
            return token, None
        # GLM's turn ends only with the next one's role.
        following = self._try([*turns, self._message("user", [text_entry(_SECOND)])])
        between_turns = following.partition(_FIRST)[2].partition(_SECOND)[0]
        return self._first_control_token(between_turns), None

    def _first_control_token(self, text: str) -> int | None:
        added = self._tokenizer.added_tokens_decoder
        for token in self._tokenizer.encode(text, add_special_tokens=False):
            content = added[token].content.strip() if token in added else ""
            if content and not is_marker(content) and not self._ends_reasoning(content):
                return int(token)
        return None

    def _ends_reasoning(self, ending: str) -> bool:
        """Where the reasoning ends as the answer does, stopping there would lose the answer."""
        return self.markers is not None and ending in self.markers.closing

    def _message(self, role: str, entries: Sequence[Entry]) -> Message:
        if role in self._string_roles and all(entry["type"] == "text" for entry in entries):
            return {"role": role, "content": "".join(entry["text"] for entry in entries)}
        return {"role": role, "content": list(entries)}

    def _apply(self, messages: Sequence[Message], **options: Any) -> str:
        return str(self._processor.apply_chat_template(list(messages), tokenize=False, **options))

    def _try(self, messages: Sequence[Message], **options: Any) -> str:
        try:
            return self._apply(messages, **options)
        except Exception:  # a template may raise any error for content that it does not know
            return ""


def _media_entry(kind: str) -> Entry:
    """Some templates go by an entry's type, and others by its key."""
    return {"type": kind, kind: None}


def _closing(marker: str) -> str:
    """The marker that closes the reasoning, such as `</think>` for `<think>`."""
    closing = f"{marker[0]}/{marker[1:]}"
    if unclosed_marker(marker + closing):
        raise InputError(f"The chat template leaves the reasoning open with {marker}. Give --thinking off.")
    return closing
