"""Utterances and their ratings, in the layout of the emotion datasets."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from roomread.errors import unknown
from roomread.io.emotions import Labels
from roomread.io.problems import Problems
from roomread.io.tables import Column, Row, plain_name
from roomread.io.times import parse_seconds
from roomread.io.values import clip_path, parse_count, parse_number, whole_number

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
    "start": ("start_time", "开始"),
    "end": ("end_time", "结束"),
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


@dataclass(frozen=True)
class Rating:
    dialogue: str
    utterance: int
    task: str
    rater: str
    emotion: str
    weight: float = 1.0


def read_utterances(rows: Iterable[Row], problems: Problems) -> dict[Key, dict[str, Any]]:
    """In the order of their numbers. A dialogue's background need be on only one of its rows."""
    found: dict[str, dict[int, dict[str, Any]]] = {}
    # A name typed in another case is the same dialogue, or the same speaker in it.
    spelt: dict[tuple[str, ...], str] = {}
    for row in rows:
        with problems.noted():
            dialogue, number = key_of(row)
            dialogue = spelt.setdefault((dialogue.casefold(),), dialogue)
            if number in found.setdefault(dialogue, {}):
                raise row.error(f"utterance {number} of {dialogue!r} is repeated. Give each its own number.")
            # A faulty row keeps its place, with every field, so that the rest can be checked too.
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
            for each in numbered.values() if len(given) == 1 else ():
                each[name] = next(iter(given))
    return {(dialogue, number): each[number] for dialogue, each in found.items() for number in sorted(each)}


def read_ratings(rows: Iterable[Row], utterances: Collection[Key], labels: Labels, problems: Problems) -> list[Rating]:
    ratings: dict[tuple[Any, ...], tuple[Rating, str]] = {}
    for row in rows:
        key = emotions = None
        with problems.noted():
            key = existing(row, key_of(row), utterances)
        with problems.noted():
            emotions = row.parse("emotion", labels.parse)
        with problems.noted():
            row.parse("rater", whole_number)
            task, rater = row.parse("task", parse_task), whole_number(row.text("rater"))
            weight = row.parse("weight", parse_weight) if row.get("weight") else 1.0
            if key is None:
                continue
            for emotion in emotions or ():
                rating = Rating(*key, task, rater, emotion, weight)
                _, place = ratings.setdefault((key, task, rater, emotion), (rating, row.place))
                if place != row.place:
                    raise row.error(f"{rater!r} already chose {emotion!r} for this utterance at {place}. Keep one.")
    return [rating for rating, _ in ratings.values() if rating.weight > 0]


def key_of(row: Row) -> Key:
    row.parse("dialogue", whole_number)
    number = row.parse("utterance", lambda text: parse_count(text, "number a dialogue's utterances 1, 2, 3"))
    return whole_number(row.text("dialogue")), number


def existing(row: Row, key: Key, utterances: Collection[Key]) -> Key:
    if key in utterances:
        return key
    dialogues = dict.fromkeys(dialogue for dialogue, _ in utterances)
    if (name := row.id_among("dialogue", dialogues)) is None:
        raise row.error(unknown("dialogue", key[0], dialogues))
    numbers = [number for dialogue, number in utterances if dialogue == name]
    if key[1] not in numbers:
        raise row.error(
            f"{name!r} has no utterance {key[1]}; it has {min(numbers)} to {max(numbers)}. "
            "Mend the number or remove it."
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
