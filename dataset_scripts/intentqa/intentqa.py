"""IntentQA, from its authors' repository."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import datasets

from roomread.io import Column, read_table, table_names, unknown
from roomread.io.builder import LayoutBuilder, option_index, unique_id
from roomread.io.values import whole_number

OPTIONS = ("a0", "a1", "a2", "a3", "a4")
COLUMNS = tuple(map(Column, ("video_id", "qid", "question", "answer", "type", *OPTIONS)))
TYPES = ("CW", "CH", "TN", "TP")
_FILE_NAMES = {"train": "train.csv", "validation": "val.csv", "test": "test.csv"}


class IntentQA(LayoutBuilder):
    """Five-option questions about why and how people act in everyday videos."""

    FEATURES = datasets.Features(
        {
            "id": datasets.Value("string"),
            "video_id": datasets.Value("string"),
            "file": datasets.Value("string"),
            "question": datasets.Value("string"),
            "options": datasets.List(datasets.Value("string")),
            "answer": datasets.Value("int64"),
            "type": datasets.Value("string"),
        }
    )
    ANNOTATIONS: ClassVar = {
        split: table_names(f"datasets/IntentQA/{name}", f"IntentQA/{name}", name) for split, name in _FILE_NAMES.items()
    }
    PUBLISHED_ROWS: ClassVar = {"validation": 2044, "test": 2134}

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        places: dict[str, str] = {}
        for row in read_table(annotations, COLUMNS):
            video = row.parse("video_id", whole_number)
            question_id = row.parse("qid", whole_number)
            item = unique_id(row, f"{video}_{question_id}", places)
            question_type = row.require("type").upper()
            if question_type not in TYPES:
                raise row.error(unknown("type", row.get("type"), TYPES))
            yield {
                "id": item,
                "video_id": video,
                "file": f"{video}.mp4",
                "question": row.require("question"),
                "options": [row.get(option) for option in OPTIONS],
                "answer": option_index(row, "answer", len(OPTIONS)),
                "type": question_type,
            }
