"""Tables for spreadsheets, in which text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """With a byte-order mark, without which Excel garbles all but ASCII."""
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(text)
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(row.get(name)) for name in names] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def put_text(cell: Any, value: Any) -> None:
    """Set an openpyxl cell, in which text is never a formula, and typed text stays as it is typed."""
    cell.value = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", value) or None if isinstance(value, str) else value
    if value is None or isinstance(value, str):
        cell.data_type, cell.number_format = "s" if cell.value else "n", "@"
