"""Splitting text into cells, and guessing its delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from roomread.errors import InputError
from roomread.io.grids import Grid, Line, bounded_lines
from roomread.io.text import MOST_CELLS

_DELIMITERS = ",\t;|"
_SEP_LINE = re.compile(r'\n*"?sep=([^\w\s"]|\t)"?[,;\t]*\n', re.IGNORECASE)
_MOST_CELL_CHARACTERS = 10_000_000

#: Reads a grid as far as its header, and gives that row, or None.
HeaderFinder = Callable[[Grid], Line | None]


class NoHeader(Exception):
    """No delimiter gives the header that a reader wants."""


def guess_grid(path: Path, text: str, find_header: HeaderFinder | None = None) -> Grid:
    """Split text at its delimiter.

    That is the one that a `sep=` line names, or else the one that gives the header, or else the one that gives the
    most even rows. Raises InputError if two are equally good, and NoHeader if `find_header` finds none.
    """
    table = _DelimitedText(path, text)
    delimiters = table.possible_delimiters
    if find_header:
        delimiters = _giving_first_header(table, find_header)
    if len(delimiters) == 1:
        return table.grid(delimiters[0])
    return _most_even(table, delimiters)


class _DelimitedText:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.possible_delimiters = list(_DELIMITERS)
        sep_line = _SEP_LINE.match(text)
        if sep_line:
            self.possible_delimiters = [sep_line[1]]
            # Its line is emptied, so that the others keep their numbers.
            text = "\n" * sep_line[0].count("\n") + text[sep_line.end() :]
        self._text = text
        self._text_lines = io.StringIO(text).readlines()
        csv.field_size_limit(max(csv.field_size_limit(), _MOST_CELL_CHARACTERS))

    def grid(self, delimiter: str) -> Grid:
        """The rows under one delimiter. They are split only as they are read."""
        place = f"{self.path}, row"
        return Grid("", place, bounded_lines(place, self._split(delimiter)), delimiter)

    def _split(self, delimiter: str) -> Iterator[Line]:
        # One row would be split whole before its cells could be counted.
        if self._text.count(delimiter) > 2 * MOST_CELLS:
            raise InputError(
                f"{self.path}: a table has at most {MOST_CELLS:,} cells. Check that it is the file, or split it."
            )
        # Strict, since a quote left open would otherwise swallow the rows after it.
        reader = csv.reader(self._text_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            start = self._text_lines[number - 1].removesuffix("\n")[:60]
            raise InputError(
                f"{self.path}, row {number}: cannot split {start!r} into cells ({error}). "
                'Put quotes around the whole cell, and write a quote inside it as "".'
            ) from None


def _giving_first_header(table: _DelimitedText, find_header: HeaderFinder) -> list[str]:
    """The delimiters that give the topmost header. One further down may be a table that a cell quotes."""
    headers: dict[str, Line] = {}
    for delimiter in table.possible_delimiters:
        header = find_header(table.grid(delimiter))
        if header:
            headers[delimiter] = header
    if not headers:
        raise NoHeader
    top_number = min(number for number, _ in headers.values())
    widths = {delimiter: len(cells) for delimiter, (number, cells) in headers.items() if number == top_number}
    splitting = [delimiter for delimiter, width in widths.items() if width > 1]
    # A header of one column holds no delimiter, so the most usual one is taken.
    return splitting or list(widths)[:1]


class _Evenness(NamedTuple):
    """The most rows that have the same number of cells, and that number. Rows of one cell do not count."""

    rows: int
    width: int


class _Reading(NamedTuple):
    grid: Grid
    lines: list[Line]
    evenness: _Evenness

    @property
    def is_rectangular(self) -> bool:
        return self.evenness.rows == len(self.lines) > 1


def _most_even(table: _DelimitedText, delimiters: list[str]) -> Grid:
    readings = []
    errors = []
    for delimiter in delimiters:
        try:
            readings.append(_read_whole(table.grid(delimiter)))
        except InputError as error:  # Quotes that are malformed under this delimiter may be valid under the next.
            errors.append(error)
    has_columns = any(reading.evenness.rows for reading in readings)
    if errors and not has_columns:
        raise errors[0]
    best = max(readings, key=lambda reading: reading.evenness)
    equals = [reading for reading in readings if reading.is_rectangular and reading.evenness == best.evenness]
    if len(equals) > 1:
        first = equals[0].grid.delimiter
        second = equals[1].grid.delimiter
        raise InputError(
            f"{table.path}: every row has {best.evenness.width} cells, whether it is split at {first!r} or at "
            f"{second!r}. Name the delimiter in a first line such as sep={first} or save the file as .xlsx."
        )
    return best.grid._replace(lines=iter(best.lines))


def _read_whole(grid: Grid) -> _Reading:
    lines = list(grid.lines)
    rows_by_width = Counter(len(cells) for _, cells in lines if len(cells) > 1)
    evenness = max((_Evenness(rows, width) for width, rows in rows_by_width.items()), default=_Evenness(0, 0))
    return _Reading(grid, lines, evenness)
