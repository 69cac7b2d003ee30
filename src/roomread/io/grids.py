"""Delimited text and workbooks, as rows of cells."""

import csv
import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import InputError, one_line
from roomread.io.notation import StoredNumber
from roomread.io.text import MOST_BYTES, MOST_CELLS

#: A row's number in its file, and its cells. Empty rows are left out.
Line = tuple[int, list[str]]

MOST_COLUMNS = 16_384

_SHEET_ROWS = 1_048_576
_DELIMITERS = ",\t;|"
_MOST_CELL_CHARACTERS = 10_000_000
# A sheet's XML is several times as long as its text.
_MOST_UNPACKED = 4 * MOST_BYTES


class Grid(NamedTuple):
    #: The sheet's name, in a workbook.
    title: str
    #: How a message refers to a row. The row's number is appended.
    place: str
    lines: Iterator[Line]
    #: Empty in a workbook.
    delimiter: str = ""


def cell_text(value: Any) -> str | None:
    if isinstance(value, float):
        # NaN is how pandas writes a missing value, and 7.0 how a spreadsheet holds the id 7.
        return None if value != value else str(int(value)) if value.is_integer() else StoredNumber(value)
    if value is None:
        return None
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
    # JSON can hold half of an emoji, which no file or dataset can.
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def is_workbook(raw: bytes) -> bool:
    return raw.startswith(b"PK\x03\x04")


def text_grids(path: Path, text: str) -> Iterator[Grid]:
    """The text split by each delimiter that it may have."""
    declared = re.match(r'\n*"?sep=([^\w\s"]|\t)"?[,;\t]*\n', text, re.IGNORECASE)
    if declared:  # Its line is emptied, so that the others keep their numbers.
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), _MOST_CELL_CHARACTERS))
    for delimiter in declared[1] if declared else _DELIMITERS:
        yield Grid("", place := f"{path}, row", _bounded(place, _split(path, text, delimiter)), delimiter)


def _split(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    # One row would be split whole before its cells could be counted.
    if text.count(delimiter) > 2 * MOST_CELLS:
        raise InputError(f"{path}: a table has at most {MOST_CELLS:,} cells. Check that it is the file, or split it.")
    # Strict, since a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        start = text.split("\n")[number - 1][:60]
        raise InputError(
            f"{path}, row {number}: cannot split {start!r} into cells ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def _bounded(place: str, lines: Iterable[Line]) -> Iterator[Line]:
    """The non-empty rows, up to the limit on cells.

    Each row counts as wide as the widest, since short ones are padded.
    """
    rows = width = 0
    for number, cells in lines:
        if "".join(cells).strip():
            rows, width = rows + 1, max(width, len(cells))
            if width > MOST_COLUMNS or rows * width > MOST_CELLS:
                raise InputError(
                    f"{place} {number}: a table has at most {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. "
                    "Remove the columns that are not needed, or split the file."
                )
            yield number, cells


def workbook_grids(path: Path, raw: bytes) -> list[Grid]:
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(raw)).infolist()) > _MOST_UNPACKED:
            raise InputError(f"{path}: a workbook unpacks to at most {_MOST_UNPACKED // 10**6} MB. Save it as CSV.")
        # openpyxl warns of every style and extension that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)
            grids = []
            for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
                place = f"{path}, sheet {sheet.title!r}, row"
                lines = list(_bounded(place, _sheet_lines(sheet)))
                width = max((len(cells) for _, cells in lines), default=0)
                grids.append(Grid(sheet.title, place, iter([(n, c + [""] * (width - len(c))) for n, c in lines])))
        return grids
    except InputError:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise InputError(f"{path}: not a workbook ({one_line(error)}). Save it as .xlsx or CSV.") from None


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    # One stray format makes a sheet claim a million rows of 16,384 cells.
    sheet.reset_dimensions()
    spanned = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (spanned := spanned + len(row)) > MOST_CELLS or number > _SHEET_ROWS:
            raise ValueError(f"its formatting spans over {MOST_CELLS:,} cells")
        cells = [_shown(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _shown(cell: Any) -> str:
    """A cell as the user meant it.

    Someone who types 1:05 means 65 s, but a spreadsheet stores an hour and five minutes.
    """
    value = cell.value
    is_clock = isinstance(value, datetime.time) and not value.second
    if is_clock and re.fullmatch(r"(?i)hh?:mm(?:;@)?", cell.number_format):
        return f"{value.hour}:{value.minute:02d}"
    return cell_text(value) or ""
