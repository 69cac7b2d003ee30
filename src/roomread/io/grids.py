"""Rows of cells, as delimited text and workbooks hold them."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from roomread.errors import InputError
from roomread.io.notation import StoredNumber
from roomread.io.text import MOST_CELLS

#: A row's number in its file, and its cells. Empty rows are left out.
Line = tuple[int, list[str]]

MOST_COLUMNS = 16_384

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Grid(NamedTuple):
    #: The sheet's name, in a workbook.
    title: str
    #: How a message refers to a row. The row's number is appended.
    place: str
    lines: Iterator[Line]
    #: Empty in a workbook.
    delimiter: str = ""


def cell_text(value: Any) -> str | None:
    """A value from a workbook or from JSON, as the text of a cell. None if it is missing."""
    if value is None:
        return None
    if isinstance(value, float):
        if math.isnan(value):  # how pandas writes a missing value
            return None
        if value.is_integer():  # how a spreadsheet holds the id 7
            return str(int(value))
        return StoredNumber(value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
    # JSON can hold half of an emoji, which no file or dataset can.
    return _SURROGATE.sub("\ufffd", text)


def bounded_lines(place: str, lines: Iterable[Line]) -> Iterator[Line]:
    """The non-empty rows, up to the limit on cells.

    Each row counts as wide as the widest, since short ones are padded.
    """
    rows = 0
    width = 0
    for number, cells in lines:
        if not "".join(cells).strip():
            continue
        rows += 1
        width = max(width, len(cells))
        if width > MOST_COLUMNS or rows * width > MOST_CELLS:
            raise InputError(
                f"{place} {number}: a table has at most {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. "
                "Remove the columns that are not needed, or split the file."
            )
        yield number, cells
