"""Finding the records in JSON or JSON Lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io.text import MOST_LINES, check_json_size, parse_json

#: In JSON, as in a table with commas, a point is expected to be a decimal one.
JSON_DELIMITER = ","

_RECORD_LISTS = ("records", "results", "data")
_NESTED_LEVELS = 3


def json_records(path: Path, text: str) -> list[tuple[str, Any]]:
    """Each record, with its place in the file."""
    check_json_size(text, path)
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith(("//", "#"))]
    if len(lines) > 1 and lines[0][1].startswith("{") and lines[0][1].endswith("}"):
        return [(f"{path}, line {number}", parse_json(line, path, number)) for number, line in lines]
    document = parse_json(text, path)
    if isinstance(document, dict):
        lists = {k: v for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
        named = [lists[key] for key in _RECORD_LISTS if key in lists] or list(lists.values())
        document = named[0] if len(named) == 1 else [document]
    records = document if isinstance(document, list) else [document]
    if len(records) > MOST_LINES:
        raise InputError(f"{path}: a table has at most {MOST_LINES:,} records. Split the file.")
    return [(f"{path}, record {number}", record) for number, record in enumerate(records, 1)]


def flattened(record: dict[str, Any], prefix: str = "", levels: int = _NESTED_LEVELS) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield prefix + key, value
        if isinstance(value, dict) and levels > 1:
            yield from flattened(value, f"{prefix}{key}.", levels - 1)
