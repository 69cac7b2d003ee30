"""A set of emotion labels, and the words that people and models write for them."""

import difflib
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomread.io.problems import Problems
from roomread.io.tables import Column, Table, plain_name, read_table

#: Each label's Chinese word, which is roomread's and not the study's, and its other forms.
_WORDS = {
    "amusement": ("逗乐", "amused 好笑 有趣 娱乐 愉悦"),
    "anger": ("愤怒", "angry 生气 憤怒"),
    "sadness": ("悲伤", "sad 伤心 难过 悲傷"),
    "surprise": ("惊讶", "surprised 吃惊 惊奇 驚訝"),
    "awe": ("敬畏", "awed"),
    "concentration": ("专注", "concentrating concentrated 专心 專注"),
    "confusion": ("困惑", "confused 迷惑"),
    "contempt": ("轻蔑", "contemptuous 蔑视 鄙视 輕蔑"),
    "contentment": ("满足", "contented 滿足"),
    "desire": ("渴望", "欲望"),
    "disappointment": ("失望", "disappointed"),
    "doubt": ("怀疑", "doubtful 疑虑 懷疑"),
    "elation": ("兴高采烈", "elated 欣喜 狂喜"),
    "interest": ("兴趣", "interested 感兴趣 興趣"),
    "pain": ("痛苦", "pained 疼痛"),
    "triumph": ("得意", "triumphant 胜利"),
    "neutral": ("中性", "平静"),
    "joy": ("快乐", "joyful 喜悦"),
    "fear": ("恐惧", "afraid fearful scared 害怕"),
    "disgust": ("厌恶", "disgusted"),
}
LABEL_COLUMNS = (
    Column("label", ("标签",)),
    Column("group", ("组别", "类别"), required=False),
    Column("chinese", ("zh", "中文"), required=False),
)
_BETWEEN_LABELS = re.compile(r"[,;/|+，；、┋\n]")


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    #: Such as basic and complex; empty for a label that is in none.
    groups: tuple[str, ...]
    chinese: tuple[str, ...]

    @classmethod
    def of(cls, names: Sequence[str], groups: Sequence[str] = (), chinese: Sequence[str] = ()) -> "Labels":
        given = chinese or [""] * len(names)
        words = (word or _WORDS.get(name.casefold(), (name,))[0] for name, word in zip(names, given, strict=True))
        return cls(tuple(names), tuple(groups or [""] * len(names)), tuple(words))

    @classmethod
    def read(cls, source: Path | Table | None) -> "Labels":
        """Read a table of `label`, with optional `group` and `chinese`.

        Without a table, these are the study's 16 labels.
        """
        if source is None:
            return STUDY_LABELS
        rows: dict[str, tuple[str, str, str]] = {}
        problems = Problems()
        for row in (table := read_table(source, LABEL_COLUMNS) if isinstance(source, Path) else source):
            with problems.noted():
                if plain_name(row.require("label")) in ("", *rows):
                    raise row.error(f"the label {row.get('label')!r} is repeated, or is no word. Remove or rename it.")
                rows[plain_name(row.get("label"))] = (row.get("label"), row.get("group").casefold(), row.get("chinese"))
        if len(table.rows) < 2:
            problems.add(table.rows[0].error("this is the only label. List two or more."))
        problems.raise_any()
        return cls.of(*zip(*rows.values(), strict=True))

    @functools.lru_cache(maxsize=16)  # noqa: B019
    def spellings(self) -> dict[str, str]:
        """Each word that stands for a label, in lower case. A label's own name wins over another's form."""
        forms = {form: name for name in self.names for form in " ".join(_WORDS.get(name.casefold(), ())).split()}
        own: Iterable[tuple[str, str]] = zip((*self.chinese, *self.names), self.names * 2, strict=True)
        return forms | {plain_name(word).replace("_", " "): name for word, name in own}

    def find(self, written: str) -> str | None:
        """The label that a cell names, also as `3. anger` or `愤怒 (anger)`."""
        spellings = self.spellings()
        whole = plain_name(written).replace("_", " ")
        pieces = re.split(r"[()（）]", re.sub(r"^\s*(?:\d+|[A-Za-z])[.、)]", "", written))
        found = {spellings.get(plain_name(piece).replace("_", " ")) for piece in pieces if piece.strip()}
        return spellings.get(whole) or (found.pop() if len(found) == 1 else None)

    @functools.lru_cache(maxsize=8192)  # noqa: B019
    def are_in(self, cell: str) -> bool:
        """Whether a cell holds one or more labels, and nothing else."""
        words = self.words_in(cell)
        return bool(words) and all(map(self.find, words))

    def words_in(self, cell: str) -> list[str]:
        return [cell] if self.find(cell) else [word for word in _BETWEEN_LABELS.split(cell) if word.strip()]

    def parse(self, cell: str) -> list[str]:
        """The one or more labels in a cell. Raises ValueError, with the nearest label, for any other word."""
        labels = []
        for word in self.words_in(cell):
            if (label := self.find(word)) is None:
                nearest = difflib.get_close_matches(word.strip().casefold(), self.spellings(), n=1, cutoff=0.75)
                hint = f"did you mean {self.spellings()[nearest[0]]!r}? Write" if nearest else "write"
                raise ValueError(
                    f"{word.strip()!r} is an unknown emotion; {hint} one of {', '.join(self.names)}; "
                    "or list your own in labels.csv"
                )
            labels.append(label)
        if not labels:
            raise ValueError("write an emotion")
        return list(dict.fromkeys(labels))

    def columns(self) -> dict[str, list[str]]:
        return {"labels": list(self.names), "label_groups": list(self.groups), "chinese_labels": list(self.chinese)}


STUDY_LABELS = Labels.of(list(_WORDS)[:16], ["basic"] * 4 + ["complex"] * 12)
