"""The CSV file of ratings. A row is on the disk before its participant sees the next trial."""

import os
import re
from collections.abc import Callable, Sequence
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
        self.path = path
        self.rows: list[Cells] = []
        self._columns = [Column(name) for name in required] + [Column(name, required=False) for name in optional]
        self._header = [*required, *optional]
        #: Whether the file is as this object last wrote it, so that a row can be added at its end.
        self._can_append = False
        self._version: object = None
        # A spreadsheet may save the file during the study, and the server's threads then read it again.
        self._encoding = named_encoding()

    def refresh(self) -> bool:
        """Read the file again if it has changed, and return whether it had."""
        if not self.path.is_file() or self.path.stat().st_size == 0:
            self._can_append = False
            return False
        version = file_version(self.path)
        if version == self._version:
            return False
        table = read_table(self.path, self._columns, may_be_empty=True, encoding=self._encoding)
        self.rows = [self._cells_of(row) for row in table]
        for row in self.rows:
            self._header += [name for name in row if name not in self._header]
        self._version = version
        self._can_append = False
        return True

    def add(self, row: Cells, replaces: Callable[[Cells], bool] | None = None) -> None:
        """Save a row, in place of any for which `replaces` is true."""
        with writing(self.path):
            if replaces:
                kept_rows = [earlier for earlier in self.rows if not replaces(earlier)]
                self._rewrite([*kept_rows, row])
            elif self._can_append:
                self._append(row)
            else:
                self._rewrite([*self.rows, row])
        self._version = file_version(self.path)
        self._can_append = True

    def _rewrite(self, rows: list[Cells]) -> None:
        replace_file(self.path, self._as_csv(rows))
        self.rows = rows

    def _append(self, row: Cells) -> None:
        self._can_append = False  # After a write that fails, the file may end within a row.
        _header_line, _, row_line = self._as_csv([row]).partition(b"\r\n")
        with self.path.open("ab") as file:
            file.write(row_line)
            file.flush()
            os.fsync(file.fileno())
        self.rows.append(row)

    def _cells_of(self, row: Row) -> Cells:
        """A row's cells, with those of any columns that the researcher has added."""
        cells = {header: cell or "" for header, cell in row.others.items()}
        for column in self._columns:
            cells[column.name] = _cell_of(row, column.name)
        return cells

    def _as_csv(self, rows: Sequence[Cells]) -> bytes:
        return csv_of_rows(self._header, (self._as_line(row) for row in rows))

    def _as_line(self, row: Cells) -> list[str | int]:
        return [_as_cell(row.get(name, "")) for name in self._header]


def _cell_of(row: Row, column: str) -> str:
    """A cell to write back. Times get a decimal point, since beside `1,5` a new row's `1.250` would be thousands.

    roomread wrote them, and sets no thousands apart.
    """
    text = row.text(column)
    has_decimal_comma = column in _TIMES and re.fullmatch(r"\d+,\d+", text)
    return text.replace(",", ".") if has_decimal_comma else text


def _as_cell(text: str) -> str | int:
    """A number stays a number. As text, a negative rating would be escaped like a formula."""
    return int(text) if re.fullmatch(r"-[1-9][0-9]{0,8}", text) else text
