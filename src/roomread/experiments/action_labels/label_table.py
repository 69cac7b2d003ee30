"""The CSV file of labels, and the JSON file beside it that lets a labelling resume."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import InputError, writing
from roomread.io import Column, Row, read_json, read_table
from roomread.io.replacing import replace_file
from roomread.io.writing import csv_of_rows
from roomread.runs.folder import FORMAT


class TimedLabel(NamedTuple):
    """A stretch of a clip with one action. Its times are in seconds."""

    start: float
    end: float
    label: str
    probability: float


_COLUMNS = ("video", *TimedLabel._fields)


class LabelTable:
    """The labels so far, which the user may have corrected. A JSON file beside them lists the finished clips."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._record_path = Path(f"{path}.json")
        self._settings = dict(settings)
        #: Each row's cells, of which the first is its clip's name.
        self.rows: list[list[Any]] = []
        self.finished_clips: set[str] = set()
        if path.exists():
            self._resume()
        else:
            self._save_record()

    @property
    def labelled_clips(self) -> set[str]:
        return {row[0] for row in self.rows}

    def add(self, clip: str, labels: Iterable[TimedLabel]) -> None:
        """Save a clip's labels, unless it has some already."""
        if clip in self.finished_clips:
            return
        self.rows += [[clip, *label] for label in labels]
        self.finished_clips.add(clip)
        self._save()

    def ensure_written(self) -> None:
        """Write the file even if no clip was added."""
        if not self._path.exists():
            self._save()

    def _resume(self) -> None:
        if not self._record_path.is_file():
            raise InputError(f"{self._path} exists, and `roomread actions` did not write it. Give another --out.")
        record = read_json(self._record_path)
        for name, value in self._settings.items():
            if record["settings"].get(name) != value:
                raise InputError(f"{self._path} was made with another {name}. Give the same, or another --out.")
        for row in read_table(self._path, [Column(name) for name in _COLUMNS], may_be_empty=True):
            self.rows.append([_cell_of(row, name) for name in _COLUMNS])
        self.finished_clips = set(record["clips"]) | self.labelled_clips

    def _save(self) -> None:
        with writing(self._path):
            replace_file(self._path, csv_of_rows(_COLUMNS, self.rows))
        self._save_record()

    def _save_record(self) -> None:
        record = {"format": FORMAT, "settings": self._settings, "clips": sorted(self.finished_clips)}
        with writing(self._record_path):
            replace_file(self._record_path, json.dumps(record, indent=1).encode())


def _cell_of(row: Row, column: str) -> str:
    """A cell to write back. Times get a decimal point, since beside `1,5` a new row's `1.250` would be thousands."""
    is_time = column in ("start", "end") and row.get(column)
    return row.number(column, str) if is_time else row.text(column)
