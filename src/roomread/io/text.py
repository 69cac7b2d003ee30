"""Text and JSON files in the encodings that editors and spreadsheets write."""

import io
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
_NOT_TEXT = "this is not a text file. Save it as UTF-8 text."
_JSON_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
# The Unicode forms, and the Windows code pages for Western European languages, Chinese, Russian, Korean and Japanese.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "big5", "cp1251", "cp949", "cp932"),
)
_NON_ASCII_WORD = re.compile(rb"(?<![^\s,;])[^\s,;\x80-\xff]*+[^\s,;]++")
# English as a Chinese Windows saves it, with two bytes for a curly quote or an accent. chardet takes it for Big5.
_LATIN_IN_GB18030 = re.compile(rb"(?:[\x01-\x7f]|[\xa1\xa3\xa8][\xa1-\xfe])++")
_SAMPLED_WORDS = 20_000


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
        if encoding == "utf-8" and 0 in raw:
            raise InputError(f"{path}: {_NOT_TEXT}") from None
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: byte {raw[error.start]:#04x} is not {encoding} text. Save the file as UTF-8."
        ) from None
    if "\x00" in text:
        raise InputError(f"{path}: {_NOT_TEXT}")
    if not encoding.startswith("utf"):
        word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)
        log.warning(
            "%s is not Unicode, and was read as %s, with words such as %r. If that looks wrong, save it as UTF-8.",
            *(path, encoding, word and word[0]),
        )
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
    import chardet

    # chardet is misled by a table's repeated labels and its ASCII, so it gets each non-ASCII word once.
    # UTF-16, which has zero bytes, cannot be split into words.
    lines = itertools.filterfalse(bytes.isascii, io.BytesIO(raw))
    words = itertools.islice((word[0] for line in lines for word in _NON_ASCII_WORD.finditer(line)), _SAMPLED_WORDS)
    sample = raw if 0 in raw[:100] else b"\n".join(dict.fromkeys(words))
    if _LATIN_IN_GB18030.fullmatch(sample):
        return "gb18030"
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    return found["encoding"] or "utf-8"
