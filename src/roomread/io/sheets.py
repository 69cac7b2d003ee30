"""Tables whose layout is not known beforehand, such as those in a user's folder."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roomread.errors import InputError
from roomread.io.grids import Grid, Line, is_workbook, text_grids, workbook_grids
from roomread.io.tables import Column, MissingColumns, Table, from_grids
from roomread.io.text import decode_text, read_bytes


@dataclass(frozen=True)
class Sheet:
    path: Path
    #: Empty for delimited text.
    title: str
    place: str
    lines: list[Line]

    @property
    def name(self) -> str:
        return self.place.removesuffix(", row")

    @property
    def short_name(self) -> str:
        return self.path.name + (f" [{self.title}]" if self.title else "")

    def require(self, *layouts: Sequence[Column]) -> Table:
        copied = ((number, list(cells)) for number, cells in self.lines)
        return from_grids(self.path, [Grid(self.title, self.place, copied)], layouts)

    def table(self, *layouts: Sequence[Column]) -> Table | None:
        """Under the first of the layouts that fits, if one does."""
        with contextlib.suppress(MissingColumns):
            return self.require(*layouts)
        return None


def read_sheets(path: Path) -> list[Sheet]:
    """A workbook's sheets; or delimited text, under the delimiter that gives the most rows the same many cells."""
    if is_workbook(raw := read_bytes(path)):
        sheets = [Sheet(path, title, place, list(lines)) for title, place, lines in workbook_grids(path, raw)]
        return [sheet for sheet in sheets if sheet.lines]
    sheets, problems = [], []
    for title, place, lines in text_grids(path, decode_text(raw, path)):
        try:
            sheets.append(Sheet(path, title, place, list(lines)))
        except InputError as error:
            problems.append(error)
    best = max(sheets, key=_evenness, default=None)
    if best is None or (problems and not _evenness(best)[0]):
        raise problems[0]
    return [best]


def _evenness(sheet: Sheet) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in sheet.lines if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
