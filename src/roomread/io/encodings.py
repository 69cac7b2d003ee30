"""Turning bytes into text. Nothing is guessed, since bytes do not tell their code page."""

import codecs
import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import ParamSpec, TypeVar

from roomread.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

LINE_END = re.compile(r"\r\r?\n|\r|\n")

# Some programs fill up a file with zeros, or end it with Ctrl-Z.
_PADDING = "\x00\x1a"
_EXAMPLES = "cp1252 (Western European), cp1250 (Central European), cp1251 (Cyrillic) or gb18030 (Chinese)"
_SAVE = 'Save it as UTF-8 (in Excel, as "CSV UTF-8")'
# It is no argument, so that it also reaches the readers that a user's own dataset script or task calls.
_NAMED: ContextVar[str | None] = ContextVar("encoding", default=None)


class EncodingError(InputError):
    """A file is neither Unicode nor in the encoding that was named."""


def named_encoding() -> str | None:
    """What `--encoding` names. A new thread does not inherit it, so hand it over."""
    return _NAMED.get()


@contextlib.contextmanager
def using_encoding(name: str | None) -> Iterator[None]:
    """Within the block, read the files that are not Unicode in this encoding."""
    token = _NAMED.set(checked_encoding(name))
    try:
        yield
    finally:
        _NAMED.reset(token)


def takes_encoding(function: Callable[P, T]) -> Callable[P, T]:
    """Apply a function's keyword argument `encoding` to all the files that it reads."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        name = kwargs.get("encoding")
        with using_encoding(None if name is None else str(name)):
            return function(*args, **kwargs)

    return call


def checked_encoding(name: str | None) -> str | None:
    """An encoding's standard name, so that `windows-1250` and `cp1250` are the same."""
    if name is None:
        return None
    try:
        "".encode(name)  # A lookup alone would accept base64 and other codecs that give no text.
    except (LookupError, ValueError):
        raise InputError(f"--encoding: unknown encoding {name!r}. Give a name such as {_EXAMPLES}.") from None
    return codecs.lookup(name).name


def decode(raw: bytes, path: Path, encoding: str | None = None) -> str:
    """A file's text. `encoding`, or else `--encoding`, is used only if the file is not Unicode."""
    encoding = checked_encoding(encoding) or named_encoding()
    if not encoding or is_unicode(raw):
        encoding = _unicode_form(raw)
    not_text = f"this is not a text file, or not {encoding} text"
    try:
        text = raw.decode(encoding).rstrip(_PADDING)
    except UnicodeDecodeError as error:
        text_before = raw[: error.start].decode(encoding, errors="replace")
        is_binary = encoding == "utf-8" and b"\x00" in raw
        problem = not_text if is_binary else f"byte {raw[error.start]:#04x} is not {encoding} text"
        raise _encoding_error(raw, path, text_before, problem) from None
    if "\x00" in text:
        raise _encoding_error(raw, path, text.partition("\x00")[0], not_text)
    return text


def _encoding_error(raw: bytes, path: Path, text_before: str, problem: str) -> EncodingError:
    line = len(LINE_END.findall(text_before)) + 1
    if is_unicode(raw):
        remedy = f"The file is marked as Unicode, so it is damaged or was joined with another. Fix that line. {_SAVE}."
    else:
        remedy = f"{_SAVE}, or name its encoding with --encoding NAME (encoding= in Python), such as {_EXAMPLES}."
    return EncodingError(f"{path}, line {line}: {problem}. {remedy}")


def is_unicode(raw: bytes) -> bool:
    """Whether bytes are UTF-8 text, or start with the mark of UTF-8 or UTF-16."""
    if raw.startswith(codecs.BOM_UTF8) or _unicode_form(raw) == "utf-16":
        return True
    try:
        # Without its mark, UTF-16 may be valid UTF-8 that is full of zeros.
        return "\x00" not in raw.decode("utf-8").rstrip(_PADDING)
    except UnicodeDecodeError:
        return False


def _unicode_form(raw: bytes) -> str:
    has_mark = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not raw.startswith(codecs.BOM_UTF32_LE)
    return "utf-16" if has_mark else "utf-8"
