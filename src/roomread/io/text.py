"""Text and JSON files in the encodings that editors and spreadsheets write."""

import codecs
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from roomread.errors import InputError

# UTF-32's mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_text(path: Path) -> str:
    """A file's text, with `\\n` line ends, composed accents and no byte-order mark."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    encoding = _encoding_of(raw)
    try:
        text = raw.decode(encoding).rstrip("\x00\x1a")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: byte {raw[error.start]:#04x} is not {encoding} text. Save the file as UTF-8."
        ) from None
    if "\x00" in text:
        raise InputError(f"{path}: this is not a text file. Save it as UTF-8 text.")
    # Files that were joined together carry a mark at the start of later lines too.
    text = re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r*\n|\r", "\n", text))
    return unicodedata.normalize("NFC", text)


def read_json(path: Path) -> Any:
    """The one JSON document in a file."""
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        near = text[max(0, error.pos - 20) : error.pos + 20]
        raise InputError(
            f"{path}, line {line}: not valid JSON near {near!r} ({error.msg}). Mend or remove that line."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}, line {first_line}: the JSON is nested too deeply, or holds an endless number. Use flat records."
        ) from None


def _encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    head = raw[:2000]
    if head.count(0) > len(head) / 5:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    as_utf8 = raw.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd") - raw.count("\ufffd".encode())
    # Mostly valid UTF-8 with a stray byte is damaged UTF-8; another encoding would garble all of it.
    if broken == 0 or broken * 4 < len(re.findall(r"[^\x00-\x7f\ufffd]", as_utf8)):
        return "utf-8"
    return "gb18030" if _looks_chinese(raw) else "cp1252"


def _looks_chinese(raw: bytes) -> bool:
    """Western accents stand alone among ASCII letters; Chinese characters are pairs of high bytes."""
    try:
        wide = re.findall(r"[^\x00-\x7f]", raw.decode("gb18030"))
    except UnicodeDecodeError:
        return False
    encoded = [character.encode("gb18030") for character in wide]
    return sum(len(code) == 4 or min(code) >= 0xA1 for code in encoded) > len(wide) / 2
