"""Utterances and their ratings, in the layout of the emotion datasets."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, TypeVar, cast

from roomread.errors import InputError, unknown
from roomread.io.problems import Problems
from roomread.io.tables import Column, Row, plain_name
from roomread.io.times import parse_seconds
from roomread.io.values import KnownIds, clip_path, parse_count, parse_number, whole_number
from roomread.tasks.emotion.labels import Labels

TASKS = ("recognition", "prediction")
BACKGROUND = ("genre", "film", "location", "relationship")

DIALOGUE = Column("dialogue", ("dialog", "dialogue_id", "clip", "scene", "对话", "片段"))
UTTERANCE = Column("utterance", ("utterance_id", "utterance_number", "语句", "句号", "句子"))
TASK = Column("task", ("任务",))
RATER = Column("rater", ("participant", "participant_id", "subject", "annotator", "被试", "评分者", "参与者"))
EMOTION = Column("emotion", ("label", "response", "情绪", "情感"))
WEIGHT = Column("weight", ("权重",), required=False)
SPEAKER = Column("speaker", ("character", "说话人", "角色", "人物"))
TEXT = Column("text", ("line", "台词", "文本", "内容"))
_OPTIONAL = {
    "video": ("视频",),
    "image": ("still", "图片"),
    "start": ("start_time", "begin", "begin_time", "onset", "Begin Time - ss.msec", "Begin Time - hh:mm:ss.ms", "开始"),
    "end": ("end_time", "offset", "End Time - ss.msec", "End Time - hh:mm:ss.ms", "结束"),
    "genre": ("类型",),
    "film": ("movie", "电影"),
    "location": ("地点",),
    "relationship": ("关系",),
}
DETAILS = tuple(Column(name, aliases, required=False) for name, aliases in _OPTIONAL.items())
UTTERANCE_COLUMNS = (DIALOGUE, UTTERANCE, SPEAKER, TEXT, *DETAILS)
RATING_COLUMNS = (DIALOGUE, UTTERANCE, TASK, RATER, EMOTION, WEIGHT)
_TASK_WORDS = {"recog": "recognition", "识别": "recognition", "predict": "prediction", "预测": "prediction"}
_MOST_WEIGHT = 10**9

Key = tuple[str, int]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Rating:
    dialogue: str
    utterance: int
    task: str
    rater: str
    emotion: str
    weight: float = 1.0


def read_utterances(rows: Iterable[Row], problems: Problems) -> dict[Key, dict[str, Any]]:
    """Read the utterances, ordered by their numbers. A dialogue's background need be on only one of its rows."""
    found: dict[str, dict[int, dict[str, Any]]] = {}
    # A name typed in another case is the same dialogue, or the same speaker in it.
    spelt: dict[tuple[str, ...], str] = {}
    for row in rows:
        with problems.noted():
            dialogue, number = key_of(row)
            dialogue = spelt.setdefault((dialogue.casefold(),), dialogue)
            if number in found.setdefault(dialogue, {}):
                raise row.error(f"utterance {number} of {dialogue!r} is repeated. Give each its own number.")
            # An invalid row is kept with all its fields, so that the other rows can still be checked.
            utterance: dict[str, Any] = dict.fromkeys(("video", "image", "start", "end"))
            found[dialogue][number] = utterance
            utterance |= {"dialogue": dialogue, "utterance": number}
            utterance |= {name: row.text(name) or None for name in ("speaker", "text", *BACKGROUND)}
            utterance |= {
                name: str(clip_path(row.text(name))) if row.get(name) else None for name in ("video", "image")
            }
            start, end = (row.parse(name, parse_seconds) if row.get(name) else None for name in ("start", "end"))
            utterance |= {"start": start, "end": end}
            utterance["speaker"] = spelt.setdefault((dialogue, row.require("speaker").casefold()), row.text("speaker"))
            if end is not None and end <= (start or 0):
                raise row.error(f"it ends at {end:g} s, and starts at {start or 0:g} s. Put the start before the end.")
    for numbered in found.values():
        for name in BACKGROUND:
            given = {each[name] for each in numbered.values()} - {None}
            if len(given) == 1:
                for each in numbered.values():
                    each[name] = next(iter(given))
    return {(dialogue, number): each[number] for dialogue, each in found.items() for number in sorted(each)}


class RatingCells:
    """Parses each distinct cell once, since a study's ratings repeat a few values. An invalid cell gives None."""

    def __init__(self, utterances: Collection[Key], problems: Problems) -> None:
        self._utterances, self._problems = utterances, problems
        self._dialogues = KnownIds(dialogue for dialogue, _ in utterances)
        self._known: dict[tuple[Any, ...], Any] = {}

    def about(self, row: Row) -> tuple[Key | None, str | None, str | None]:
        """A row's utterance, task and rater."""
        return (
            self.read(row, "utterance", self._key, row.cells.get("dialogue")),
            self.read(row, "task", _task_of),
            self.read(row, "rater", _rater_of),
        )

    def read(self, row: Row, column: str, parse: Callable[[Row], T], also: str | None = None) -> T | None:
        if (cell := (column, row.cells.get(column), also)) not in self._known:
            try:
                self._known[cell] = parse(row)
            except InputError as error:
                self._problems.add(error)
                return None
        return cast(T, self._known[cell])

    def _key(self, row: Row) -> Key:
        return existing(row, key_of(row), self._utterances, self._dialogues)


def read_ratings(
    rows: Iterable[Row],
    utterances: Collection[Key],
    labels: Labels,
    problems: Problems,
    repeats: list[str] | None = None,
) -> list[Rating]:
    """Read the ratings.

    A rater's second choice of one emotion is an error, unless `repeats` is given to collect them.
    """

    # A study with labels of its own has each unknown word in many cells, so only a word's first cell is reported.
    unknown_words = Counter[str]()

    def emotions_of(row: Row) -> list[str]:
        return row.parse("emotion", labels.parse)

    @functools.cache
    def first_unknown(cell: str) -> str | None:
        return next((word.strip().casefold() for word in labels.words_in(cell) if not labels.find(word)), None)

    cells, ratings = RatingCells(utterances, problems), dict[tuple[Any, ...], Rating]()
    for row in rows:
        key, task, rater = cells.about(row)
        if word := first_unknown(row.get("emotion")):
            unknown_words[word] += 1
            if unknown_words[word] > 1:
                continue
        emotions, weight = cells.read(row, "emotion", emotions_of), cells.read(row, "weight", _weight_of)
        if not (key and task and rater and emotions) or weight is None:
            continue
        for emotion in emotions:
            earlier = ratings.get(choice := (key, task, rater, emotion))
            ratings[choice] = Rating(*key, task, rater, emotion, weight + (earlier.weight if earlier else 0))
            if earlier and repeats is not None:
                repeats.append(row.place)
            elif earlier:
                remedy = (
                    "If two people share this id, give each their own. If one chose it twice, give it the weight 2."
                )
                problems.add(row.error(f"{rater!r} already chose {emotion!r} for this utterance. {remedy}"))
    for word, count in unknown_words.items():
        if count > 1:
            problems.add(InputError(f"{word!r} is in {count} cells, of which only the first is named above."))
    return [rating for rating in ratings.values() if rating.weight > 0]


def _task_of(row: Row) -> str:
    return row.parse("task", parse_task)


def _rater_of(row: Row) -> str:
    return _id_of(row, "rater")


def _id_of(row: Row, column: str) -> str:
    item = row.parse(column, whole_number)
    return row.text(column) if item.startswith("'") else item


def _weight_of(row: Row) -> float:
    return row.number("weight", parse_weight) if row.get("weight") else 1.0


def key_of(row: Row) -> Key:
    dialogue = _id_of(row, "dialogue")
    number = row.number("utterance", lambda text: parse_count(text, "number a dialogue's utterances 1, 2, 3"))
    return dialogue, number


def existing(row: Row, key: Key, utterances: Collection[Key], dialogues: KnownIds) -> Key:
    if key in utterances:
        return key
    if (name := row.id_among("dialogue", dialogues)) is None:
        raise row.error(unknown("dialogue", key[0], dialogues))
    if (name, key[1]) not in utterances:
        numbers = [number for dialogue, number in utterances if dialogue == name]
        raise row.error(
            f"{name!r} has no utterance {key[1]}; it has {min(numbers)} to {max(numbers)}. "
            "Fix the number, or add that utterance."
        )
    return name, key[1]


def task_in(text: str) -> str | None:
    named = {task for word, task in _TASK_WORDS.items() if word in plain_name(text)}
    return named.pop() if len(named) == 1 else None


def parse_task(text: str) -> str:
    if (task := task_in(text)) is None:
        raise ValueError("write recognition or prediction")
    return task


def parse_weight(text: str) -> float:
    if not 0 <= (weight := parse_number(text)) <= _MOST_WEIGHT:
        raise ValueError(f"give a number from 0 to {_MOST_WEIGHT:,}")
    return weight


def dataset_rows(
    utterances: Mapping[Key, Mapping[str, Any]], ratings: Iterable[Rating], labels: Labels
) -> list[dict[str, Any]]:
    rows = {}
    for (dialogue, number), each in utterances.items():
        file = each["video"] or each["image"]
        rows[dialogue, number] = {
            "id": f"{dialogue}-{number}",
            "video_id": file.removesuffix(PurePosixPath(file).suffix) if file else dialogue,
            "file": file,
            **{name: each[name] for name in ("dialogue", "utterance", "speaker", "text")},
            **{f"{name}_seconds": each[name] if each["video"] else None for name in ("start", "end")},
            **{name: each[name] for name in BACKGROUND},
            **labels.columns(),
            **{task: [] for task in TASKS},
        }
    for rating in ratings:
        choice = {"rater": rating.rater, "emotion": rating.emotion, "weight": rating.weight}
        rows[rating.dialogue, rating.utterance][rating.task].append(choice)
    return list(rows.values())
