"""Delimited text and workbooks, as rows of cells."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import InputError, one_line

#: A row's number in its file, and its cells. Empty rows are left out.
Line = tuple[int, list[str]]

_DELIMITERS = ",\t;|"
_MAX_CELL_CHARACTERS = 10_000_000


class Grid(NamedTuple):
    #: A workbook's sheet has one.
    title: str
    #: How a message names a row, but for its number.
    place: str
    lines: Iterator[Line]


def cell_text(value: Any) -> str | None:
    if isinstance(value, float):
        # NaN is how pandas writes a missing value, and 7.0 how a spreadsheet holds the id 7.
        return None if value != value else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)


def text_grids(path: Path, text: str) -> Iterator[Grid]:
    """The text under each delimiter that it may have."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE)
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    for delimiter in declared[1] if declared else _DELIMITERS:
        yield Grid("", f"{path}, row", _split(path, text, delimiter))


def _split(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    # Strict, since a quote left open would otherwise swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        start = text.split("\n")[number - 1][:60]
        raise InputError(
            f"{path}, row {number}: cannot split {start!r} into cells ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def workbook_grids(path: Path) -> Iterator[Grid]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise InputError(f"{path}: not a workbook ({one_line(error)}). Save it as .xlsx or CSV.") from None
    for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
        rows = ([cell_text(value) or "" for value in row] for row in sheet.iter_rows(values_only=True))
        lines = [(number, cells) for number, cells in enumerate(rows, 1) if "".join(cells).strip()]
        yield Grid(sheet.title, f"{path}, sheet {sheet.title!r}, row", iter(lines))
