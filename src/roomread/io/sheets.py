"""Tables whose layout is not known beforehand, such as those in a user's folder."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomread.errors import InputError
from roomread.io.grids import Grid, Line, cell_text, is_workbook, text_grids, workbook_grids
from roomread.io.notation import Notation
from roomread.io.records import JSON_DELIMITER, json_records
from roomread.io.tables import HEADER_WITHIN_ROWS, Column, MissingColumns, Table, from_grids
from roomread.io.text import MOST_CELLS, decode_text, read_bytes
from roomread.io.values import ONE_OR_A_THOUSAND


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
        lines = self.lines
        return Notation(self.delimiter, lambda: (cell for _, cells in lines for cell in cells))

    @property
    def name(self) -> str:
        return self.place.removesuffix(", row").removesuffix(", record")

    @property
    def short_name(self) -> str:
        return self.path.name + (f" [{self.title}]" if self.title else "")

    def require(self, *layouts: Sequence[Column]) -> Table:
        return from_grids(self.path, [Grid(self.title, self.place, iter(self.lines), self.delimiter)], layouts)

    def has(self, *layouts: Sequence[Column]) -> bool:
        """Whether one of the layouts fits, without reading the rows."""
        top = (cells for _, cells in self.lines[:HEADER_WITHIN_ROWS])
        return any(
            all(each.header_in(cells) for each in layout if each.required) for cells in top for layout in layouts
        )

    def table(self, *layouts: Sequence[Column]) -> Table | None:
        """The sheet as a table in the first layout that fits, or None."""
        with contextlib.suppress(MissingColumns):
            return self.require(*layouts)
        return None


def plain_ids(sheet: Sheet, header: str, cells: Sequence[str], place: Callable[[int], str]) -> Sequence[str]:
    """A column of ids, in which `1,000` is settled as 1 or 1000. Other ids, such as `1.250`, are names."""
    unclear = {cell for cell in set(cells) if ONE_OR_A_THOUSAND.fullmatch(cell.strip())}
    if not unclear:
        return cells
    plain = sheet.notation.plain_column(header, cells, place)
    return [number if cell in unclear else cell for cell, number in zip(cells, plain, strict=True)]


def read_sheets(path: Path) -> list[Sheet]:
    """A workbook's sheets, or delimited text as one sheet. The delimiter is the one that gives the most even rows."""
    if is_workbook(raw := read_bytes(path)):
        sheets = [Sheet(path, title, place, list(lines)) for title, place, lines, _ in workbook_grids(path, raw)]
        return [sheet for sheet in sheets if sheet.lines]
    if path.suffix.lower() in (".json", ".jsonl"):
        return [_of_records(path, decode_text(raw, path))]
    sheets, problems = [], []
    for title, place, lines, delimiter in text_grids(path, decode_text(raw, path)):
        try:
            sheets.append(Sheet(path, title, place, list(lines), delimiter))
        except InputError as error:
            problems.append(error)
    best = max(sheets, key=_evenness, default=None)
    if best is None or (problems and not _evenness(best)[0]):
        raise problems[0]
    return [best]


def _of_records(path: Path, text: str) -> Sheet:
    records = [record for _, record in json_records(path, text) if isinstance(record, dict)]
    header = list(dict.fromkeys(key for record in records for key in record))
    if len(header) * len(records) > MOST_CELLS:
        raise InputError(f"{path}: a table has at most {MOST_CELLS:,} cells. Split the file.")
    rows = ([cell_text(record.get(key)) or "" for key in header] for record in records)
    return Sheet(path, "", f"{path}, record", [(0, header), *enumerate(rows, 1)] if header else [], JSON_DELIMITER)


def _evenness(sheet: Sheet) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in sheet.lines if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
