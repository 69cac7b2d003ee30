"""A set of emotion labels, and the words that people and models write for them."""

import difflib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from roomread.io.problems import Problems
from roomread.io.tables import Column, Table, plain_name, read_table


class _Words(NamedTuple):
    #: The label's Chinese word, which is roomread's and not the study's.
    chinese: str
    #: Separated by spaces.
    other_forms: str


_WORDS = {
    "amusement": _Words("逗乐", "amused 好笑 有趣 娱乐 愉悦"),
    "anger": _Words("愤怒", "angry 生气 憤怒"),
    "sadness": _Words("悲伤", "sad 伤心 难过 悲傷"),
    "surprise": _Words("惊讶", "surprised 吃惊 惊奇 驚訝"),
    "awe": _Words("敬畏", "awed"),
    "concentration": _Words("专注", "concentrating concentrated 专心 專注"),
    "confusion": _Words("困惑", "confused 迷惑"),
    "contempt": _Words("轻蔑", "contemptuous 蔑视 鄙视 輕蔑"),
    "contentment": _Words("满足", "contented 滿足"),
    "desire": _Words("渴望", "欲望"),
    "disappointment": _Words("失望", "disappointed"),
    "doubt": _Words("怀疑", "doubtful 疑虑 懷疑"),
    "elation": _Words("兴高采烈", "elated 欣喜 狂喜"),
    "interest": _Words("兴趣", "interested 感兴趣 興趣"),
    "pain": _Words("痛苦", "pained 疼痛"),
    "triumph": _Words("得意", "triumphant 胜利"),
    "neutral": _Words("中性", "平静"),
    "joy": _Words("快乐", "joyful 喜悦"),
    "fear": _Words("恐惧", "afraid fearful scared 害怕"),
    "disgust": _Words("厌恶", "disgusted"),
}
LABEL_COLUMNS = (
    Column("label", ("标签",)),
    Column("group", ("组别", "类别"), required=False),
    Column("chinese", ("zh", "中文"), required=False),
)
_LIST_MARKER = re.compile(r"^\s*(?:\d+|[A-Za-z])[.、)]")
_BRACKET = re.compile(r"[()（）]")
_BETWEEN_LABELS = re.compile(r"[,;/|+，；、┋\n]")


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    #: Such as basic and complex; empty for a label that is in none.
    groups: tuple[str, ...]
    chinese: tuple[str, ...]

    @classmethod
    def of(cls, names: Sequence[str], groups: Sequence[str] = (), chinese: Sequence[str] = ()) -> "Labels":
        """Make labels. One without a Chinese word gets the usual one, or else keeps its name."""
        blanks = [""] * len(names)
        words = [word or _usual_chinese(name) for name, word in zip(names, chinese or blanks, strict=True)]
        return cls(tuple(names), tuple(groups or blanks), tuple(words))

    @classmethod
    def read(cls, source: Path | Table | None) -> "Labels":
        """Read a table of `label`, with optional `group` and `chinese`.

        Without a table, these are the study's 16 labels.
        """
        if source is None:
            return STUDY_LABELS
        table = read_table(source, LABEL_COLUMNS) if isinstance(source, Path) else source
        problems = Problems()
        plain_names = set()
        for row in table:
            with problems.noted():
                name = plain_name(row.require("label"))
                if not name or name in plain_names:
                    raise row.error(f"the label {row.get('label')!r} is repeated, or is no word. Remove or rename it.")
                plain_names.add(name)
        if len(table.rows) < 2:
            problems.add(table.rows[0].error("this is the only label. List two or more."))
        problems.raise_any()
        return cls.of(
            names=[row.get("label") for row in table],
            groups=[row.get("group").casefold() for row in table],
            chinese=[row.get("chinese") for row in table],
        )

    @functools.lru_cache(maxsize=16)  # noqa: B019
    def spellings(self) -> dict[str, str]:
        """Each word that stands for a label, in lower case. A label's own name wins over another's form."""
        spellings = {}
        for name in self.names:
            for form in _usual_forms(name):
                spellings[form] = name
        for name, word in zip(self.names, self.chinese, strict=True):
            spellings[_spelling(word)] = name
        for name in self.names:
            spellings[_spelling(name)] = name
        return spellings

    def find(self, written: str) -> str | None:
        """The label that a cell names, also as `3. anger` or `愤怒 (anger)`."""
        spellings = self.spellings()
        label = spellings.get(_spelling(written))
        if label:
            return label
        pieces = _BRACKET.split(_LIST_MARKER.sub("", written))
        labels = {spellings.get(_spelling(piece)) for piece in pieces if piece.strip()}
        return labels.pop() if len(labels) == 1 else None

    @functools.lru_cache(maxsize=8192)  # noqa: B019
    def are_in(self, cell: str) -> bool:
        """Whether a cell holds one or more labels, and nothing else."""
        words = self.words_in(cell)
        return bool(words) and all(self.find(word) for word in words)

    def words_in(self, cell: str) -> list[str]:
        if self.find(cell):
            return [cell]
        return [word for word in _BETWEEN_LABELS.split(cell) if word.strip()]

    def parse(self, cell: str) -> list[str]:
        """The one or more labels in a cell. Raises ValueError, with the nearest label, for any other word."""
        labels = []
        for word in self.words_in(cell):
            label = self.find(word)
            if label is None:
                raise self._unknown_emotion(word.strip())
            if label not in labels:
                labels.append(label)
        if not labels:
            raise ValueError("write an emotion")
        return labels

    def columns(self) -> dict[str, list[str]]:
        """The columns in which a dataset's row holds its labels."""
        return {"labels": list(self.names), "label_groups": list(self.groups), "chinese_labels": list(self.chinese)}

    def _unknown_emotion(self, word: str) -> ValueError:
        spellings = self.spellings()
        nearest = difflib.get_close_matches(word.casefold(), spellings, n=1, cutoff=0.75)
        hint = f"did you mean {spellings[nearest[0]]!r}? Write" if nearest else "write"
        return ValueError(
            f"{word!r} is an unknown emotion; {hint} one of {', '.join(self.names)}; or list your own in labels.csv"
        )


def _spelling(text: str) -> str:
    return plain_name(text).replace("_", " ")


def _usual_chinese(name: str) -> str:
    words = _WORDS.get(name.casefold())
    return words.chinese if words else name


def _usual_forms(name: str) -> list[str]:
    words = _WORDS.get(name.casefold())
    return [words.chinese, *words.other_forms.split()] if words else []


STUDY_LABELS = Labels.of(list(_WORDS)[:16], ["basic"] * 4 + ["complex"] * 12)
