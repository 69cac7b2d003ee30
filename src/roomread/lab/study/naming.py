"""Which utterance a header, a question's wording or a stimulus file names."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from roomread.io import plain_name
from roomread.io.values import clip_path
from roomread.tasks.emotion.dialogues import Key

#: A dialogue and an utterance's number, as text. Either may be unknown, and is then empty.
Named = tuple[str, str]

_UNIT = r"(?:utterance|utt|line|turn|sentence|u)"
_MEDIA_FILE = re.compile(r"(?i)[^\"'<>\[\]=,|]+?\.(?:mp4|m4v|mov|avi|webm|mkv|mpe?g|wmv|ogv|jpe?g|png|gif|wav|mp3)\b")
_LONGEST_NAME = 8


class UtteranceNames:
    def __init__(self, utterances: Mapping[Key, Mapping[str, Any]], dialogues: Iterable[str]) -> None:
        self._utterances = utterances
        self._dialogues = {plain_name(name): name for name in dialogues}
        self.only = next(iter(self._dialogues.values())) if len(self._dialogues) == 1 else ""
        self._by_file: dict[str, list[Key]] = defaultdict(list)
        for key, each in utterances.items():
            for file in filter(None, (each["video"], each["image"])):
                self._by_file[plain_name(clip_path(file).stem)].append(key)

    def exactly(self, text: str) -> Named | None:
        """The utterance that a name such as `porch-3` or `porch_line3` means. With one dialogue, `3` is enough."""
        if not (match := re.fullmatch(r"(.*?)_?(\d{1,9})", plain_name(text))):
            return None
        for name in (match[1], re.sub(rf"(?:^|_){_UNIT}$", "", match[1])):
            if dialogue := self._dialogues.get(name) or (not name and self.only):
                return dialogue, str(int(match[2]))
        return None

    def of_stimulus(self, file: str) -> Named | None:
        path = clip_path(file)
        if len(own := self._by_file.get(plain_name(path.stem), [])) == 1:
            return own[0][0], str(own[0][1])
        return (
            None
            if own
            else self.exactly(f"{path.parent.name}_{path.stem}" if path.stem.isdecimal() else "")
            or self.exactly(path.stem)
        )

    def within(self, text: str) -> Named:
        """Guess the utterance from a dialogue's name and a number, or from a quoted line. The user must confirm it."""
        words = plain_name(re.sub(r"第(\d+)[句行]", r" line \1 ", text)).split("_")
        spans = [
            (at, at + length)
            for at in range(len(words))
            for length in range(1, min(_LONGEST_NAME, len(words) - at) + 1)
            if "_".join(words[at : at + length]) in self._dialogues
        ]
        spans = [(a, b) for a, b in spans if not any(c <= a and b <= d and (a, b) != (c, d) for c, d in spans)]
        # A dialogue that is called by a number needs a word before it, as in "clip 3".
        spans = [
            (a, b)
            for a, b in spans
            if not words[a].isdecimal() or (a and words[a - 1] in ("clip", "scene", "dialogue", "video"))
        ]
        named = {self._dialogues["_".join(words[a:b])] for a, b in spans}
        dialogue = named.pop() if len(named) == 1 else self.only
        numbers = re.findall(rf"(?:^|_){_UNIT}_?(\d{{1,9}})(?=_|$)", "_".join(words))
        numbers = numbers or [words[b] for _, b in spans if b < len(words) and re.fullmatch(r"\d{1,9}", words[b])]
        if dialogue and len(set(numbers)) == 1:
            return dialogue, str(int(numbers[0]))
        joined = "_".join(words)
        quoted = [key for key, line in self._lines.items() if line in joined and dialogue in ("", key[0])]
        return (quoted[-1][0], str(quoted[-1][1])) if len({name for name, _ in quoted}) == 1 else (dialogue, "")

    @functools.cached_property
    def _lines(self) -> dict[Key, str]:
        return {key: line for key, each in self._utterances.items() if (line := plain_name(each["text"] or ""))}


@functools.lru_cache(maxsize=4096)
def media_file_in(cell: str) -> str:
    """The last clip or picture that a cell names, within a list or HTML too; or nothing."""
    return next(reversed(_MEDIA_FILE.findall(cell[:2000])), "").strip()
