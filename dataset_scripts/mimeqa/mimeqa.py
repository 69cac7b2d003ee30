"""MimeQA, from its Hub layout or its authors' working files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import datasets

from roomread.io import Column, InputError, Row, parse_span, plain_name, read_json, read_table, table_names, unknown
from roomread.io.builder import LayoutBuilder
from roomread.io.values import clip_path

COLUMNS = (
    Column("file_name", ("file", "video", "video_file")),
    Column("question"),
    Column("question_type", ("category",)),
    Column("timestamp", ("timestamps",)),
    Column("reference_answer", ("answer",)),
    Column("title", ("video_title",), required=False),
)

# Each category's level, and the other spellings that the paper, its figure and its code suggest.
CATEGORIES = {
    "grounding": ("grounding", ("grounding_the_imagined", "object_recognition", "imagined_object")),
    "intention": ("scene", ("intention_behavior", "intention_and_behavior", "intent")),
    "affect": ("scene", ("affect_recognition", "affective_recognition", "emotion_recognition")),
    "temporal": ("scene", ("temporal_reasoning",)),
    "theory_of_mind": ("global", ("perspective_taking", "tom")),
    "social_judgment": ("global", ("social_judgement",)),
    "working_memory": ("global", ()),
}
_SPELLINGS = {spelling: name for name, (_, others) in CATEGORIES.items() for spelling in (name, *others)}
_NO_TIMESTAMP = ("", "nan", "none", "null", "na", "n_a")


class MimeQA(LayoutBuilder):
    """Open questions about mime videos, each with a one-sentence reference answer."""

    FEATURES = datasets.Features(
        {
            "id": datasets.Value("string"),
            "video_id": datasets.Value("string"),
            "file": datasets.Value("string"),
            "title": datasets.Value("string"),
            "question": datasets.Value("string"),
            "category": datasets.Value("string"),
            "level": datasets.Value("string"),
            "start_seconds": datasets.Value("float64"),
            "end_seconds": datasets.Value("float64"),
            "reference_answer": datasets.Value("string"),
        }
    )
    ANNOTATIONS: ClassVar = {
        "test": (
            *table_names(*(f"{each}metadata.csv" for each in ("", "mimeqa/", "test/", "data/", "videos/", "train/"))),
            "metadata.jsonl",
            "annotation_final.csv",
        )
    }
    SIDE_FILES = ("file_mapping.json", "annotation_final_human.csv")
    PUBLISHED_ROWS: ClassVar = {"test": 806}

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        titles = _titles(side_files.get("file_mapping.json"))
        asked: Counter[str] = Counter()
        folders: dict[str, str] = {}
        for row, reference in _with_references(annotations, side_files.get("annotation_final_human.csv")):
            file = clip_path(row.require("file_name"))
            if folders.setdefault(file.stem, str(file.parent)) != str(file.parent):
                raise row.error(
                    f"{str(file)!r} has the same name as a video in {folders[file.stem]!r}, "
                    "and ids are made from names. Rename one."
                )
            category = _category(row)
            timed = plain_name(row.get("timestamp")) not in _NO_TIMESTAMP
            start, end = row.parse("timestamp", parse_span) if timed else (None, None)
            asked[file.stem] += 1
            yield {
                "id": f"{file.stem}-{asked[file.stem]}",
                "video_id": file.stem,
                "file": str(file),
                "title": row.get("title") or titles.get(file.stem),
                "question": row.require("question"),
                "category": category,
                "level": CATEGORIES[category][0],
                "start_seconds": start,
                "end_seconds": end,
                "reference_answer": reference,
            }


def _category(row: Row) -> str:
    written = row.require("question_type")
    spelling = plain_name(written).replace("behaviour", "behavior").replace("behaviors", "behavior")
    if spelling not in _SPELLINGS:
        raise row.error(unknown("question_type", written, CATEGORIES))
    return _SPELLINGS[spelling]


def _with_references(annotations: Path, references: Path | None) -> Iterator[tuple[Row, str]]:
    if references is None or annotations.name != "annotation_final.csv":
        yield from ((row, row.require("reference_answer")) for row in read_table(annotations, COLUMNS))
        return
    # The authors' working files keep the answers apart, tied to the questions by row order alone.
    rows = read_table(annotations, COLUMNS[:4]).rows
    answers = read_table(references, (Column("reference_answer"), Column("question", required=False))).rows
    if len(rows) != len(answers):
        raise InputError(
            f"{references}: has {len(answers)} rows and {annotations.name} has {len(rows)}. "
            "They are paired by order, so make them match."
        )
    for row, answer in zip(rows, answers, strict=True):
        if answer.get("question") not in ("", row.get("question")):
            raise answer.error(
                f"the question {answer.get('question')!r} is not the one at {row.place}. "
                "Put both files in the same order."
            )
        yield row, answer.require("reference_answer")


def _titles(path: Path | None) -> dict[str, str]:
    mapping = read_json(path) if path else {}
    if not isinstance(mapping, dict):
        raise InputError(f'{path}: expected an object such as {{"0001.mp4": "Title"}}. Mend or remove it.')
    return {clip_path(file.strip()).stem: str(title).strip() for file, title in mapping.items() if title}
