"""A table's cells as text."""

from collections.abc import Mapping
from typing import Any

from roomread.analysis.formats import cell, label


def as_text(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]], list[bool]]:
    """The headers, the cells, and whether each column holds numbers. A column with nothing in it is left out."""
    names = dict.fromkeys(name for row in rows for name in row)
    filled = {name: [row[name] for row in rows if row.get(name) not in (None, "")] for name in names}
    columns = {name: cells[0] for name, cells in filled.items() if cells}
    headers = [label(name, first["unit"]) if isinstance(first, Mapping) else name for name, first in columns.items()]

    def text(value: Any) -> str:
        return cell(value, value["unit"]) if isinstance(value, Mapping) else cell(value)

    are_numbers = [not isinstance(first, str) for first in columns.values()]
    return headers, [[text(row.get(name, "")) for name in columns] for row in rows], are_numbers
