"""Tables whose layout is not known beforehand, such as those in a user's folder."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomread.errors import InputError
from roomread.io.delimiters import guess_grid
from roomread.io.grids import Grid, Line, cell_text
from roomread.io.notation import Notation
from roomread.io.records import JSON_DELIMITER, json_records
from roomread.io.tables import HEADER_WITHIN_ROWS, Layout, MissingColumns, Table, from_grids
from roomread.io.text import MOST_CELLS, decode_text, read_bytes
from roomread.io.values import ONE_OR_A_THOUSAND
from roomread.io.workbooks import is_workbook, workbook_grids


@dataclass(frozen=True)
class Sheet:
    path: Path
    #: Empty for delimited text.
    title: str
    place: str
    lines: list[Line]
    #: Empty in a workbook.
    delimiter: str = ""

    @functools.cached_property
    def notation(self) -> Notation:
        lines = self.lines  # If the notation held the sheet, the cycle would keep a large table in memory.
        return Notation(self.delimiter, lambda: itertools.chain.from_iterable(cells for _, cells in lines))

    @property
    def name(self) -> str:
        return self.place.removesuffix(", row").removesuffix(", record")

    @property
    def short_name(self) -> str:
        return f"{self.path.name} [{self.title}]" if self.title else self.path.name

    def require(self, *layouts: Layout) -> Table:
        """The sheet as a table in the first layout that fits. Raises MissingColumns."""
        grid = Grid(self.title, self.place, iter(self.lines), self.delimiter)
        return from_grids(self.path, [grid], layouts)

    def has(self, *layouts: Layout) -> bool:
        """Whether one of the layouts fits, without reading the rows."""
        for _, cells in self.lines[:HEADER_WITHIN_ROWS]:
            for layout in layouts:
                if all(column.header_in(cells) for column in layout if column.required):
                    return True
        return False

    def table(self, *layouts: Layout) -> Table | None:
        """The sheet as a table in the first layout that fits, or None."""
        try:
            return self.require(*layouts)
        except MissingColumns:
            return None


def plain_ids(sheet: Sheet, header: str, cells: Sequence[str], place: Callable[[int], str]) -> Sequence[str]:
    """A column of ids, in which `1,000` is settled as 1 or 1000. Other ids, such as `1.250`, are names."""
    unclear = {cell for cell in set(cells) if ONE_OR_A_THOUSAND.fullmatch(cell.strip())}
    if not unclear:
        return cells
    plain = sheet.notation.plain_column(header, cells, place)
    return [number if cell in unclear else cell for cell, number in zip(cells, plain, strict=True)]


def read_sheets(path: Path) -> list[Sheet]:
    """A workbook's sheets that hold anything, or delimited text or JSON as one sheet."""
    raw = read_bytes(path)
    if is_workbook(raw):
        sheets = [_sheet_of_grid(path, grid) for grid in workbook_grids(path, raw)]
        return [sheet for sheet in sheets if sheet.lines]
    text = decode_text(raw, path)
    if path.suffix.lower() in (".json", ".jsonl"):
        return [_sheet_of_json(path, text)]
    return [_sheet_of_grid(path, guess_grid(path, text))]


def _sheet_of_grid(path: Path, grid: Grid) -> Sheet:
    return Sheet(path, grid.title, grid.place, list(grid.lines), grid.delimiter)


def _sheet_of_json(path: Path, text: str) -> Sheet:
    records = [values for _, values in json_records(path, text) if isinstance(values, dict)]
    header = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    if len(header) * len(records) > MOST_CELLS:
        raise InputError(f"{path}: a table has at most {MOST_CELLS:,} cells. Split the file.")
    lines: list[Line] = []
    if header:
        lines.append((0, header))
        for number, values in enumerate(records, 1):
            lines.append((number, [cell_text(values.get(key)) or "" for key in header]))
    return Sheet(path, "", f"{path}, record", lines, JSON_DELIMITER)
