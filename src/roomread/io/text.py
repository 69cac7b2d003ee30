"""Text and JSON files in the encodings that editors and spreadsheets write."""

import codecs
import itertools
import json
import logging
import re
import unicodedata
from pathlib import Path
from typing import Any

from roomread.errors import InputError

log = logging.getLogger(__name__)

# Within these limits, reading a file takes well under 2 GB.
MOST_BYTES, MOST_LINES, MOST_CELLS, MOST_NESTING = 50_000_000, 1_000_000, 5_000_000, 64

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_JSON_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
# UTF-32's mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size.
            raw = file.read(MOST_BYTES + 1) if (size := path.stat().st_size) <= MOST_BYTES else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if max(size, len(raw)) > MOST_BYTES:
        raise InputError(f"{path}: a table or text has at most {MOST_BYTES // 10**6} MB. Check that it is the file.")
    return raw


def read_text(path: Path, *, composed: bool = True) -> str:
    """A file's text, with `\\n` line ends, composed accents and no byte-order mark."""
    return decode_text(read_bytes(path), path, composed=composed)


def decode_text(raw: bytes, path: Path, *, composed: bool = True) -> str:
    if raw.startswith(_OLD_OFFICE):
        raise InputError(f"{path}: an old Office file, or one with a password. Save it as .xlsx or text, without one.")
    if max(raw.count(b"\n"), raw.count(b"\r")) > MOST_LINES:
        raise InputError(f"{path}: a table or text has at most {MOST_LINES:,} lines. Split the file.")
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
    if not encoding.startswith("utf"):
        log.warning("%s is not Unicode, and was read as %s. If its text looks wrong, save it as UTF-8.", path, encoding)
    # Files that were joined together carry a mark at the start of later lines too.
    text = re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r\r?\n|\r", "\n", text))
    return unicodedata.normalize("NFC", text) if composed else text


def read_json(path: Path) -> Any:
    """The one JSON document in a file."""
    return parse_json(read_text(path), path)


def is_nested_beyond(text: str, levels: int) -> bool:
    """Whether JSON is nested too deeply. It is not parsed, since the parser would overflow the stack."""
    if text.count("[") + text.count("{") <= levels:
        return False
    steps = (1 if match[0] in "[{" else -1 for match in re.finditer(r"[][{}]", _JSON_STRINGS.sub("", text)))
    return any(depth > levels for depth in itertools.accumulate(steps))


def check_json_size(text: str, path: Path) -> None:
    """Refuse JSON with too many values. They are counted before parsing, since each takes about a hundred bytes."""
    if len(text) > MOST_CELLS and sum(map(_JSON_STRINGS.sub("", text).count, ",[{")) > MOST_CELLS:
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
    """Western accents stand among ASCII letters, alone or two at a time; Chinese characters are pairs of high bytes."""
    try:
        text = raw.decode("gb18030")
    except UnicodeDecodeError:
        return False

    def is_chinese(match: re.Match[str]) -> bool:
        code, beside = match[0].encode("gb18030"), text[max(0, match.start() - 1) : match.end() + 1]
        # As the ção of emoção, and the öß of größer.
        is_accents = min(code) >= 0xC0 and re.search("[A-Za-z]", beside) and beside.replace(match[0], "", 1).isascii()
        return len(code) == 4 or (min(code) >= 0xA1 and not is_accents)

    votes = list(map(is_chinese, itertools.islice(re.finditer(r"[^\x00-\x7f]", text), 10_000)))
    return sum(votes) > len(votes) / 2
