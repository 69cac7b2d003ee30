"""Tables for spreadsheets, in which text stays text."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Spreadsheets skip white space before a formula, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|[\s\u200b\ufeff]*[=+@＝＋＠－-]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def csv_bytes(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """CSV with a column for every key of any row."""
    header = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
    return csv_of_rows(header, (map(row.get, header) for row in rows))


def csv_of_rows(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """CSV with a byte-order mark, without which Excel garbles non-ASCII text."""
    inert = functools.lru_cache(maxsize=10_000)(_inert)
    text = io.StringIO()
    writer = csv.writer(text)
    for row in itertools.chain([header], rows):
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _inert(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = _CONTROLS.sub(" ", value)  # R and pandas end a cell at a NUL.
    return f"'{text}" if _FORMULA.match(text) else text


def printable(text: str) -> str:
    """Remove the characters that a workbook or a Word file cannot hold."""
    return _CONTROLS.sub(" ", text).encode(errors="backslashreplace").decode()


def put_text(cell: Any, value: Any) -> None:
    """Write text into an openpyxl cell, so that it is never run as a formula or converted to a number."""
    if value is not None and not isinstance(value, str):
        cell.value = value
        return
    text = printable(value or "")
    cell.value = text or None
    cell.data_type = "s" if text else "n"
    cell.number_format = "@"
