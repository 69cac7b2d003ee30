"""MimeQA, from its Hub layout or its authors' working files."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import datasets

from roomread.io import Column, InputError, Row, parse_span, plain_name, read_json, read_table, table_names, unknown
from roomread.io.builder import LayoutBuilder
from roomread.io.notation import AmbiguousNumber
from roomread.io.tables import MissingColumns
from roomread.io.values import clip_path

log = logging.getLogger("roomread.datasets")

COLUMNS = (
    Column("file_name", ("file", "video", "video_file")),
    Column("question"),
    Column("question_type", ("category",)),
    Column("timestamp", ("timestamps",)),
    Column("reference_answer", ("answer",)),
    Column("title", ("video_title",), required=False),
)
#: What may stand in place of `timestamp`.
START_AND_END = (
    Column("start", ("start_time", "start_seconds", "start_sec", "begin")),
    Column("end", ("end_time", "end_seconds", "end_sec", "stop")),
)


class Category(NamedTuple):
    level: str
    #: The other spellings that the paper, its figure and its code suggest.
    spellings: tuple[str, ...] = ()


CATEGORIES = {
    "grounding": Category("grounding", ("grounding_the_imagined", "object_recognition", "imagined_object")),
    "intention": Category("scene", ("intention_behavior", "intention_and_behavior", "intent")),
    "affect": Category("scene", ("affect_recognition", "affective_recognition", "emotion_recognition")),
    "temporal": Category("scene", ("temporal_reasoning",)),
    "theory_of_mind": Category("global", ("perspective_taking", "tom")),
    "social_judgment": Category("global", ("social_judgement",)),
    "working_memory": Category("global"),
}
_METADATA_FOLDERS = ("", "mimeqa/", "test/", "data/", "videos/", "train/")
_NO_TIMESTAMP = re.compile(r"(?:(?:nan|none|null|n_?a)_?){0,2}")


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
            *table_names(*(f"{folder}metadata.csv" for folder in _METADATA_FOLDERS)),
            "metadata.jsonl",
            "annotation_final.csv",
        )
    }
    SIDE_FILES = ("file_mapping.json", "annotation_final_human.csv")
    HAS_ARCHIVES = True
    PUBLISHED_ROWS: ClassVar = {"test": 806}

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        titles = _titles(side_files.get("file_mapping.json"))
        question_counts: Counter[str] = Counter()
        folders: dict[str, str] = {}
        references = side_files.get("annotation_final_human.csv")
        for row, reference in _with_references(annotations, references, cls.HEADERS):
            if not (row.get("file_name") and row.get("question")):
                log.warning("%s has no file_name or no question, so it is left out.", row.place)
                continue
            file = clip_path(row.get("file_name"))
            first_folder = folders.setdefault(file.stem, str(file.parent))
            if first_folder != str(file.parent):
                raise row.error(
                    f"{str(file)!r} has the same name as a video in {first_folder!r}, "
                    "and ids are made from names. Rename one."
                )
            category, level = _category(row)
            start, end = _span(row) or (None, None)
            question_counts[file.stem] += 1
            yield {
                "id": f"{file.stem}-{question_counts[file.stem]}",
                "video_id": file.stem,
                "file": str(file),
                "title": row.get("title") or titles.get(file.stem),
                "question": row.require("question"),
                "category": category,
                "level": level,
                "start_seconds": start,
                "end_seconds": end,
                "reference_answer": reference,
            }


def _category(row: Row) -> tuple[str, str]:
    """With its level. The authors' code knows the global categories alone, and gives any other a span."""
    written = row.get("question_type")
    spelling = plain_name(written).replace("behaviour", "behavior").replace("behaviors", "behavior")
    for name, category in CATEGORIES.items():
        if spelling == name or spelling in category.spellings:
            return name, category.level
    log.warning("%s: %r is none of the paper's categories, so it is scored as one of its own.", row.place, written)
    return spelling or "none", "other"


def _span(row: Row) -> tuple[float, float] | None:
    is_one_cell = "timestamp" in row.cells
    written = row.get("timestamp") if is_one_cell else f"{row.get('start')}; {row.get('end')}"
    if _NO_TIMESTAMP.fullmatch(plain_name(written)):
        return None
    try:
        if is_one_cell:
            return row.span("timestamp", in_any_order=True)
        return parse_span(f"{row.plain('start')}; {row.plain('end')}", in_any_order=True)
    except AmbiguousNumber as error:
        raise row.error(f"cannot read the timestamp {written!r}: {error}.") from None
    except ValueError as error:
        log.warning("%s: the timestamp %r cannot be read (%s), so it is not told.", row.place, written[:80], error)
        return None


def _rows(path: Path, columns: Sequence[Column], headers: Mapping[str, str]) -> list[Row]:
    """A table's rows. `headers` has the user's names for our columns."""
    known = [column.name for column in (*COLUMNS, *START_AND_END)]
    for name in headers:
        if name not in known:
            raise InputError(f"--set columns: {unknown('column', name, known)}")
    with_timestamp = _renamed(columns, headers)
    untimed_columns = [column for column in columns if column.name != "timestamp"]
    with_start_and_end = _renamed([*untimed_columns, *START_AND_END], headers)
    if "timestamp" in headers:
        layouts = [with_timestamp]
    elif "start" in headers or "end" in headers:
        layouts = [with_start_and_end]
    else:
        layouts = [with_timestamp, with_start_and_end]
    try:
        return read_table(path, *layouts).rows
    except MissingColumns as error:
        raise MissingColumns(f"{error} Or say what it is called, with --set columns=OURS=THEIRS.") from None


def _renamed(columns: Sequence[Column], headers: Mapping[str, str]) -> list[Column]:
    """A column that the user has named must be there, under that name."""
    renamed = []
    for column in columns:
        if column.name in headers:
            column = replace(column, header=headers[column.name], required=True)
        renamed.append(column)
    return renamed


def _with_references(
    annotations: Path, references: Path | None, headers: Mapping[str, str]
) -> Iterator[tuple[Row, str]]:
    if references is None or annotations.name != "annotation_final.csv":
        for row in _rows(annotations, COLUMNS, headers):
            yield row, row.get("reference_answer")
        return
    # The authors' working files keep the answers apart, tied to the questions by row order alone.
    question_columns = [column for column in COLUMNS if column.name not in ("reference_answer", "title")]
    rows = _rows(annotations, question_columns, headers)
    wanted = (Column("reference_answer", header=headers.get("reference_answer")), Column("question", required=False))
    answers = read_table(references, wanted).rows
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
        yield row, answer.get("reference_answer")


def _titles(path: Path | None) -> dict[str, str]:
    mapping = read_json(path) if path else {}
    if not isinstance(mapping, dict):
        raise InputError(f'{path}: expected an object such as {{"0001.mp4": "Title"}}. Fix or remove it.')
    return {clip_path(file.strip()).stem: str(title).strip() for file, title in mapping.items() if title}
