"""A table's row, whose cells are read with errors that name their place."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from roomread.errors import InputError
from roomread.io.notation import AmbiguousNumber, ColumnNotation, Notation, plain_number
from roomread.io.times import parse_seconds, parse_span, span_ends
from roomread.io.values import ONE_OR_A_THOUSAND, find_id, parse_number, whole_number

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One record. A cell is None where its column is absent or JSON says null."""

    place: str
    cells: Mapping[str, str | None]
    #: The cells of the columns that were not asked for, by header. A nested JSON key is written `outer.inner`.
    others: Mapping[str, str | None] = field(default_factory=dict)
    #: How the table writes the numbers in each of `cells`.
    notations: Mapping[str, ColumnNotation] = field(default_factory=dict, compare=False, repr=False)

    def get(self, column: str) -> str:
        """A cell without the spaces around it. It is empty where the column is absent."""
        return (self.cells.get(column) or "").strip()

    def text(self, column: str) -> str:
        """A cell without the apostrophe that keeps a spreadsheet from running it as a formula."""
        return re.sub(r"^'(?=\s*[=+@-])", "", self.get(column))

    def require(self, column: str) -> str:
        """A cell that must not be empty."""
        value = self.get(column)
        if not value:
            raise self.error(f"{column} is empty. Fill it in.")
        return value

    def parse(self, column: str, parser: Callable[[str], T]) -> T:
        """Read a cell with a parser whose ValueError gives the remedy.

        With roomread's own parsers of numbers and times, the rest of the table tells what `1,250` means.
        """
        if parser in (parse_number, parse_seconds):
            return self.number(column, parser)
        if parser is parse_span:
            return cast(T, self._parse(column, lambda _: self.span(column)))
        # Other ids with a point or a comma, such as 1.250, are names.
        if parser is whole_number and ONE_OR_A_THOUSAND.fullmatch(self.get(column)):
            return self.number(column, parser)
        return self._parse(column, parser)

    def number(self, column: str, parser: Callable[[str], T]) -> T:
        """As `parse`, but the parser gets a number with a decimal point and no separator of thousands."""
        return self._parse(column, lambda _: parser(self.plain(column)))

    def plain(self, column: str) -> str:
        """A cell, with a decimal point if it is a number. Raises ValueError if the table does not tell its value."""
        notation = self.notations.get(column)
        cell = self.cells.get(column) or ""
        plain = notation.plain(cell) if notation else plain_number(cell)
        return plain.strip()

    def span(self, column: str, *, in_any_order: bool = False) -> tuple[float, float]:
        """The start and the end in one cell. Raises ValueError."""
        notation = self.notations.get(column)
        plain = notation.split(span_ends).plain if notation else plain_number
        return parse_span(self.get(column), in_any_order=in_any_order, plain=plain)

    def _parse(self, column: str, parser: Callable[[str], T]) -> T:
        value = self.require(column)
        try:
            return parser(value)
        except ValueError as error:
            raise self.error(f"cannot read {column} {value[:200]!r}: {error}.") from None

    def id_among(self, column: str, known: Collection[str]) -> str | None:
        """The known id that a cell means, if any. For many rows, `known` should be one `KnownIds`."""

        def find(written: str) -> str | None:
            if ONE_OR_A_THOUSAND.fullmatch(written) and written not in known:
                with contextlib.suppress(AmbiguousNumber):  # It may still be that only one of the two is an id.
                    written = whole_number(self.plain(column))
            return find_id(written, known)

        return self.parse(column, find)

    def about(self, item: str) -> "Row":
        """A copy of the row whose errors also name its item."""
        return replace(self, place=f"{self.place} (item {item})")

    def error(self, message: str) -> InputError:
        """An error to raise, which names the row's file and place."""
        return InputError(f"{self.place}: {message}")


def column_notations(rows: Sequence[Row], columns: Iterable[str], delimiter: str) -> dict[str, ColumnNotation]:
    """How a table writes the numbers in each of the columns."""
    # The notations hold the cells and not the rows, which hold them: a cycle would keep a large table in memory.
    wanted_cells = [row.cells for row in rows]
    other_cells = [row.others for row in rows]

    def all_cells() -> Iterator[str | None]:
        for cells in (*wanted_cells, *other_cells):
            yield from cells.values()

    def cells_of(column: str) -> Iterator[str | None]:
        return (cells[column] for cells in wanted_cells)

    table = Notation(delimiter, all_cells)
    return {column: table.of(functools.partial(cells_of, column)) for column in columns}
