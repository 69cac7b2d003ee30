"""Tables, times and subtitles, read as people save them."""

from roomread.errors import InputError, unknown
from roomread.io.digests import digest, file_digest
from roomread.io.rows import Row
from roomread.io.subtitles import Cue, read_subtitles
from roomread.io.tables import Column, Table, plain_name, read_table, table_names
from roomread.io.text import read_json, read_text
from roomread.io.times import clock, parse_seconds, parse_span
from roomread.io.values import KnownIds

__all__ = [
    "Column",
    "Cue",
    "InputError",
    "KnownIds",
    "Row",
    "Table",
    "clock",
    "digest",
    "file_digest",
    "parse_seconds",
    "parse_span",
    "plain_name",
    "read_json",
    "read_subtitles",
    "read_table",
    "read_text",
    "table_names",
    "unknown",
]
