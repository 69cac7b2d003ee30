"""The CSV file of ratings. A row is on the disk before its participant sees the next trial."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from roomread.errors import writing
from roomread.io import Column, Row, read_table
from roomread.io.digests import file_version
from roomread.io.encodings import named_encoding
from roomread.io.replacing import replace_file
from roomread.io.writing import csv_of_rows

Cells = dict[str, str]

_TIMES = ("start", "end", "response_time")


class RatingsFile:
    """The ratings file.

    If it has fewer columns or another program saved it, it is rewritten without losing anything.
    """

    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str]) -> None:
        self.path, self._required, self._optional = path, required, optional
        self.rows: list[Cells] = []
        self._header, self._takes_more = [*required, *optional], False
        self._version: object = None
        # A spreadsheet may save the file during the study, and the server's threads then read it again.
        self._encoding = named_encoding()

    def refresh(self) -> bool:
        """Read the file again if it has changed, and return whether it had."""
        if not (self.path.is_file() and self.path.stat().st_size):
            self._takes_more = False
            return False
        if (version := file_version(self.path)) == self._version:
            return False
        columns = [*map(Column, self._required), *(Column(name, required=False) for name in self._optional)]
        table = read_table(self.path, columns, may_be_empty=True, encoding=self._encoding)
        self.rows = [
            {
                **{name: cell or "" for name, cell in row.others.items()},
                **{each.name: _cell_of(row, each.name) for each in columns},
            }
            for row in table
        ]
        self._header = list(dict.fromkeys([*self._header, *(name for row in self.rows for name in row)]))
        self._version, self._takes_more = version, False
        return True

    def add(self, row: Cells, replaces: Callable[[Cells], bool] | None = None) -> None:
        with writing(self.path):
            if replaces or not self._takes_more:
                rows = [*(each for each in self.rows if not (replaces and replaces(each))), row]
                replace_file(self.path, self._as_csv(rows))
                self.rows = rows
            else:
                self._takes_more = False  # After a write that fails, the file may end within a row.
                with self.path.open("ab") as file:
                    file.write(self._as_csv([row]).partition(b"\r\n")[2])
                    file.flush()
                    os.fsync(file.fileno())
                self.rows.append(row)
        self._version, self._takes_more = file_version(self.path), True

    def _as_csv(self, rows: Sequence[Mapping[str, str]]) -> bytes:
        return csv_of_rows(self._header, ([_as_cell(row.get(name, "")) for name in self._header] for row in rows))


def _cell_of(row: Row, column: str) -> str:
    """A cell to write back. Times get a decimal point, since beside `1,5` a new row's `1.250` would be thousands.

    roomread wrote them, and sets no thousands apart.
    """
    text = row.text(column)
    return text.replace(",", ".") if column in _TIMES and re.fullmatch(r"\d+,\d+", text) else text


def _as_cell(text: str) -> str | int:
    """A number stays a number. As text, a negative rating would be escaped like a formula."""
    return int(text) if re.fullmatch(r"-[1-9][0-9]{0,8}", text) else text
