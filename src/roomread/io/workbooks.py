"""The sheets of an .xlsx workbook, as rows of cells."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roomread.errors import InputError, one_line
from roomread.io.grids import Grid, Line, bounded_lines, cell_text
from roomread.io.text import MOST_BYTES, MOST_CELLS

_SHEET_ROWS = 1_048_576
# A sheet's XML is several times as long as its text.
_MOST_UNPACKED = 4 * MOST_BYTES
_HOURS_AND_MINUTES = re.compile(r"(?i)hh?:mm(?:;@)?")


def is_workbook(raw: bytes) -> bool:
    return raw.startswith(b"PK\x03\x04")


def workbook_grids(path: Path, raw: bytes) -> list[Grid]:
    """A grid for each sheet, the visible ones first."""
    import openpyxl

    try:
        _check_unpacked_size(path, raw)
        # openpyxl warns of every style and extension that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            return [_sheet_grid(path, sheet) for sheet in sheets]
    except InputError:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise InputError(f"{path}: not a workbook ({one_line(error)}). Save it as .xlsx or CSV.") from None


def _check_unpacked_size(path: Path, raw: bytes) -> None:
    members = zipfile.ZipFile(io.BytesIO(raw)).infolist()
    if sum(member.file_size for member in members) > _MOST_UNPACKED:
        raise InputError(f"{path}: a workbook unpacks to at most {_MOST_UNPACKED // 10**6} MB. Save it as CSV.")


def _sheet_grid(path: Path, sheet: Any) -> Grid:
    place = f"{path}, sheet {sheet.title!r}, row"
    lines = list(bounded_lines(place, _sheet_lines(sheet)))
    width = max((len(cells) for _, cells in lines), default=0)
    for _, cells in lines:
        cells.extend([""] * (width - len(cells)))
    return Grid(sheet.title, place, iter(lines))


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    # One stray format makes a sheet claim a million rows of 16,384 cells.
    sheet.reset_dimensions()
    spanned_cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        spanned_cells += len(row)
        if spanned_cells > MOST_CELLS or number > _SHEET_ROWS:
            raise ValueError(f"its formatting spans over {MOST_CELLS:,} cells")
        cells = [_as_typed(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _as_typed(cell: Any) -> str:
    """A cell as the user meant it.

    Someone who types 1:05 means 65 s, but a spreadsheet stores an hour and five minutes.
    """
    value = cell.value
    is_clock = isinstance(value, datetime.time) and not value.second
    if is_clock and _HOURS_AND_MINUTES.fullmatch(cell.number_format):
        return f"{value.hour}:{value.minute:02d}"
    return cell_text(value) or ""
