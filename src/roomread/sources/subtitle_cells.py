"""Telling whether a table's subtitles cell holds spoken words or names a file."""

import re
from collections.abc import Callable

from roomread.io.values import read_list

# A name with spaces in it is told from a sentence only by an extension that is known.
_EXTENSIONS = (
    "vtt|webvtt|srt|ass|ssa|sbv|sub|idx|sup|smi|sami|scc|stl|lrc|ttml|dfxp|itt|srv[123]|json[3l]?|xml|ya?ml|txt|md|"
    "[ct]sv|xlsx?|docx?|odt|rtf|pdf|html?|eaf|textgrid|cha|trs|ctm|stm|rttm|parquet|pkl|npy|zip|gz|"
    "mp[34]|mkv|mov|webm|avi|wav"
)
_KNOWN_EXTENSION = re.compile(rf"(?i).*\.(?:{_EXTENSIONS})")
_ADDRESS = re.compile(r"\w+://\S+")
# An underscore or a slash, and an extension: no spoken word has both.
_PATH = re.compile(r"(?=.*[_/\\])\S+\.[A-Za-z]\w{0,7}", re.ASCII)
_LONGEST_NAME = 1000


def file_named_in(cell: str, is_file: Callable[[str], bool]) -> str | None:
    """The file that a cell names, by its form or because the data has such a file. None for spoken words."""
    listed = read_list(cell)
    is_mapping = isinstance(listed, dict)
    entries = listed or cell.splitlines()
    values = listed.values() if is_mapping else entries
    names = [value.strip().strip("\"'") for value in values if isinstance(value, str) and len(value) <= _LONGEST_NAME]
    files = [name for name in names if _looks_like_a_file(name)]
    # One line of a longer transcript may well end in a file's name.
    if files and (is_mapping or len(files) == len(names)):
        return files[0]
    if len(values) == len(names) == 1 and is_file(names[0]):
        return names[0]
    return None


def _looks_like_a_file(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_KNOWN_EXTENSION, _ADDRESS, _PATH))
