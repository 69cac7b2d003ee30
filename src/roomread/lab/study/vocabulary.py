"""The emotions and the scales that a study's headers and cells can name."""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roomread.errors import InputError
from roomread.io import plain_name
from roomread.lab.study.answers import is_number
from roomread.lab.study.inventory import Inventory
from roomread.lab.study.readings import Readings
from roomread.tasks.emotion.labels import LABEL_COLUMNS, STUDY_LABELS, Labels
from roomread.tasks.emotion.rating_scales import (
    SCALE_COLUMNS,
    USUAL,
    Scale,
    given_scales,
    read_scales,
    scales_in_headers,
)

#: What `--scale` calls the sliders on which each emotion is rated.
SLIDERS = "emotions"

_NO_ANSWER = frozenset(("", "na", "n/a", "nan", "-", "-99", "(空)", "(跳过)", "null", "undefined", "[]"))
_SAMPLED_CELLS = 1000
_BETWEEN_WORDS = re.compile(r"[-–—_:：\[(（\s]+")


@dataclass(frozen=True)
class Vocabulary:
    labels: Labels
    #: The scales whose ends are known, from a file or from `--scale`.
    declared_scales: Mapping[str, Scale]

    @functools.cached_property
    def _scales_by_word(self) -> dict[str, str]:
        scales = {}
        for name, words in USUAL.items():
            for word in (name, *words.chinese_names):
                scales[word] = name
        for name in self.declared_scales:
            if name != SLIDERS:
                scales[name] = name
        return scales

    def scale(self, name: str) -> str | None:
        return self._scales_by_word.get(plain_name(name))

    def scale_within(self, text: str) -> str | None:
        """The one scale that a text mentions."""
        words = f"_{plain_name(text)}_"
        scales = set()
        for word, name in self._scales_by_word.items():
            whole_word = f"_{word}_" if word.isascii() else word
            if whole_word in words:
                scales.add(name)
        return scales.pop() if len(scales) == 1 else None

    def ending_emotion(self, text: str) -> str | None:
        """The emotion that ends a header or a question, as in `How much? - Anger`."""
        words = _BETWEEN_WORDS.split(text.strip(" ])）.。'\"”"))
        return self.labels.find(words[-1].lstrip("'\"“"))

    def is_answer(self, cell: str | None) -> bool:
        word = (cell or "").strip().casefold()
        # PsychoPy writes None for no answer, and a study may have it as a label.
        if word == "none":
            return bool(self.labels.find(word))
        return word not in _NO_ANSWER

    def sample(self, cells: Sequence[str]) -> list[str]:
        """Some of a column's answers, evenly spread."""
        filled = [cell for cell in cells if cell]
        step = len(filled) // _SAMPLED_CELLS + 1
        return [cell.strip() for cell in filled[::step] if self.is_answer(cell)]

    def holds_emotions(self, cells: Sequence[str]) -> bool:
        """Whether most of a column's answers name emotions. The others are then reported as typing errors."""
        counts = Counter(self.sample(cells))
        emotions = sum(count for cell, count in counts.items() if self.labels.are_in(cell))
        return bool(counts) and emotions >= counts.total() / 2

    def holds_numbers(self, cells: Sequence[str]) -> bool:
        counts = Counter(self.sample(cells))
        numbers = sum(count for cell, count in counts.items() if is_number(cell) and not self.labels.are_in(cell))
        return numbers > counts.total() / 2


def read_vocabulary(inventory: Inventory, readings: Readings, scale_ranges: Mapping[str, str]) -> Vocabulary:
    """From the study's sheets of labels and of scales. `scale_ranges`, from `--scale`, win over those."""
    labels = _read_labels(inventory, readings)
    scales = _read_scales(inventory, readings) | given_scales(scale_ranges)
    return Vocabulary(labels, scales)


def _read_labels(inventory: Inventory, readings: Readings) -> Labels:
    sheets = inventory.sheets_called("labels", "标签")
    if not sheets:
        return STUDY_LABELS
    sheet = next((sheet for sheet in sheets if sheet.table(LABEL_COLUMNS)), sheets[0])
    table = sheet.require(LABEL_COLUMNS)
    if not table.rows:
        raise InputError(f"{sheet.name}: there is a header but no labels. List two or more, or remove it.")
    labels = Labels.read(table)
    readings.add_sheet(sheet, f"{len(labels.names)} labels")
    return labels


def _read_scales(inventory: Inventory, readings: Readings) -> dict[str, Scale]:
    for sheet in inventory.sheets_called("scales"):
        table = sheet.table(SCALE_COLUMNS)
        if table:
            readings.add_sheet(sheet, f"{len(table.rows)} scales")
            return read_scales(table)
    headers = []
    for sheet in (*inventory.sheets, *inventory.rating_sheets):
        if not sheet.lines:
            continue
        _, first_row = sheet.lines[0]
        is_from_rating_page = "saved_at" in first_row
        if is_from_rating_page:
            headers += first_row
    return scales_in_headers(headers)
