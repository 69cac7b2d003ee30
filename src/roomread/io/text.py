"""Text and JSON files in the encodings that editors and spreadsheets write."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io.encodings import LINE_END, decode

# Within these limits, reading a file takes well under 2 GB.
MOST_BYTES = 50_000_000
MOST_LINES = 1_000_000
MOST_CELLS = 5_000_000
MOST_NESTING = 64

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_JSON_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


def read_bytes(path: Path) -> bytes:
    """The bytes of a table or a text, within the limit on its size."""
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            # A pipe has no size, so the read has a limit too.
            raw = file.read(MOST_BYTES + 1) if size <= MOST_BYTES else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if max(size, len(raw)) > MOST_BYTES:
        raise InputError(f"{path}: a table or text has at most {MOST_BYTES // 10**6} MB. Check that it is the file.")
    return raw


def read_text(path: Path, *, composed: bool = True, encoding: str | None = None) -> str:
    """A file's text, with `\\n` line ends, composed accents and no byte-order mark.

    A file that is not Unicode is read in `encoding`, or else in the one that the user gave as `--encoding`.
    """
    return decode_text(read_bytes(path), path, composed=composed, encoding=encoding)


def decode_text(raw: bytes, path: Path, *, composed: bool = True, encoding: str | None = None) -> str:
    if raw.startswith(_OLD_OFFICE):
        raise InputError(f"{path}: an old Office file, or one with a password. Save it as .xlsx or text, without one.")
    if max(raw.count(b"\n"), raw.count(b"\r")) > MOST_LINES:
        raise InputError(f"{path}: a table or text has at most {MOST_LINES:,} lines. Split the file.")
    text = LINE_END.sub("\n", decode(raw, path, encoding))
    # Files that were joined together carry a mark at the start of later lines too.
    text = re.sub(r"(?m)^\ufeff+", "", text)
    return unicodedata.normalize("NFC", text) if composed else text


def read_json(path: Path, *, encoding: str | None = None) -> Any:
    """The one JSON document in a file. `encoding` is as in `read_text`."""
    return parse_json(read_text(path, encoding=encoding), path)


def is_nested_beyond(text: str, levels: int) -> bool:
    """Whether JSON is nested too deeply. It is not parsed, since the parser would overflow the stack."""
    if text.count("[") + text.count("{") <= levels:
        return False
    depth = 0
    for bracket in re.finditer(r"[][{}]", _JSON_STRINGS.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > levels:
            return True
    return False


def check_json_size(text: str, path: Path) -> None:
    """Refuse JSON with too many values. They are counted before parsing, since each takes about a hundred bytes."""
    if len(text) <= MOST_CELLS:
        return
    structure = _JSON_STRINGS.sub("", text)
    if sum(structure.count(mark) for mark in ",[{") > MOST_CELLS:
        raise InputError(f"{path}: JSON holds at most {MOST_CELLS:,} values. Remove what is not needed, or split it.")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    check_json_size(text, path)
    if is_nested_beyond(text, MOST_NESTING):
        raise InputError(f"{path}, line {first_line}: JSON is nested at most {MOST_NESTING} deep. Use flat records.")
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        near = text[max(0, error.pos - 20) : error.pos + 20]
        raise InputError(
            f"{path}, line {line}: not valid JSON near {near!r} ({error.msg}). Fix or remove that line."
        ) from None
    except ValueError:
        raise InputError(f"{path}, line {first_line}: a number has thousands of digits. Put it in quotes.") from None
