"""The one table reader: delimited text, workbooks, JSON, JSON Lines and Parquet."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from roomread.errors import InputError
from roomread.io.grids import MOST_COLUMNS, Grid, Line, cell_text, is_workbook, text_grids, workbook_grids
from roomread.io.notation import AmbiguousNumber, ColumnNotation, Notation, plain_number
from roomread.io.parquet import is_parquet, parquet_records
from roomread.io.records import JSON_DELIMITER, flattened, json_records
from roomread.io.text import decode_text, read_bytes
from roomread.io.times import parse_seconds, parse_span, span_ends
from roomread.io.values import ONE_OR_A_THOUSAND, find_id, parse_number, whole_number

T = TypeVar("T")

HEADER_WITHIN_ROWS = 30


class MissingColumns(InputError):
    """A table has none of the layouts that a reader knows."""

    def __init__(self, message: str, absent: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.absent = absent


def plain_name(name: str) -> str:
    """A header or label without its case, spaces and punctuation: `Question Type` is `question_type`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


@dataclass(frozen=True)
class Column:
    """A column that a reader wants, and the other headers that it may go by."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    #: The column's only header, if the user has named one.
    header: str | None = None

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.header,) if self.header else (self.name, *self.aliases)

    def header_in(self, headers: Sequence[str]) -> str | None:
        """The first of this column's names that is among the headers."""
        if self.header in headers:
            return self.header
        wanted = (_squeezed(name) for name in self.spellings)
        return next((header for name in wanted for header in headers if _squeezed(header) == name), None)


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
        return (self.cells.get(column) or "").strip()

    def text(self, column: str) -> str:
        """A cell without the apostrophe that keeps a spreadsheet from running it as a formula."""
        return re.sub(r"^'(?=\s*[=+@-])", "", self.get(column))

    def require(self, column: str) -> str:
        if not (value := self.get(column)):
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
        return (notation.plain(cell) if notation else plain_number(cell)).strip()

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
        return InputError(f"{self.place}: {message}")


@dataclass(frozen=True)
class Table:
    """The rows of a file, and which of the wanted columns it has."""

    columns: frozenset[str]
    rows: list[Row]
    #: What the file calls each of the columns.
    headers: Mapping[str, str] = field(default_factory=dict)
    #: By column, other keys that are spelt almost like its header but hold a different value.
    twins: Mapping[str, list[str]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


def table_names(*names: str) -> tuple[str, ...]:
    """The given CSV file names, followed by the names that a spreadsheet may have saved them under."""
    return tuple(name.removesuffix(".csv") + suffix for suffix in (".csv", ".xlsx", ".tsv") for name in names)


def read_table(
    path: Path, *layouts: Sequence[Column], may_be_empty: bool = False, encoding: str | None = None
) -> Table:
    """Read the first of the layouts whose required columns the file has. `encoding` is as in `read_text`."""
    if is_parquet(path):
        records = parquet_records(path, lambda name: any(each.header_in([name]) for own in layouts for each in own))
        table = _from_records(path, records, layouts) if records else Table(frozenset(), [])
    elif is_workbook(raw := read_bytes(path)):
        table = from_grids(path, workbook_grids(path, raw), layouts)
    else:
        text = decode_text(raw, path, encoding=encoding)
        if not text.strip():
            raise InputError(f"{path}: the file is empty. It needs the columns {_names(layouts[0])}.")
        if re.match(r'\s*(\[\s*)?\{\s*["}]', text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            table = _from_records(path, json_records(path, text), layouts)
        else:
            table = from_grids(path, text_grids(path, text), layouts)
    if not (table.rows or may_be_empty):
        raise InputError(f"{path}: there is a header but no rows. Add at least one.")
    return table


def _squeezed(name: str) -> str:
    return _squeezed_start(name[:200])


@functools.lru_cache(maxsize=2 * MOST_COLUMNS)
def _squeezed_start(name: str) -> str:
    return plain_name(name).replace("_", "")


def _names(columns: Sequence[Column]) -> str:
    return ", ".join(column.name for column in columns if column.required)


def _match(headers: Sequence[str], layouts: Sequence[Sequence[Column]]) -> dict[str, str] | None:
    """Each wanted column's header, for the first layout that fits."""
    for layout in layouts:
        found = {column.name: header for column in layout if (header := column.header_in(headers))}
        if all(column.name in found for column in layout if column.required):
            return found
    return None


def _missing_columns(path: Path, headers: list[list[str]], layouts: Sequence[Sequence[Column]]) -> InputError:
    def absent(header: list[str], layout: Sequence[Column]) -> list[Column]:
        return [column for column in layout if column.required and not column.header_in(header)]

    def fit(pair: tuple[list[str], Sequence[Column]]) -> tuple[int, int]:
        return sum(column.required for column in pair[1]) - len(absent(*pair)), len(pair[0])

    header, layout = max(((header, layout) for header in headers or [[]] for layout in layouts), key=fit)
    wanted = "; ".join(" or ".join(map(repr, c.spellings)) for c in absent(header, layout))
    found = ", ".join(repr(name[:40]) for name in header[:20] if name)
    message = f"{path}: missing column {wanted}. Found: {found or 'none'}. Add or rename the column."
    return MissingColumns(message, [column.name for column in absent(header, layout)])


def from_grids(path: Path, grids: Iterable[Grid], layouts: Sequence[Sequence[Column]]) -> Table:
    """Find the header under any title rows, in the first sheet or with the first delimiter that has one."""
    seen: list[list[str]] = []
    problems = []
    for _, place, lines, delimiter in grids:
        found = None
        try:
            for line in itertools.islice(lines, HEADER_WITHIN_ROWS):
                number, header = line
                seen.append(header)
                if found := _match(header, layouts):
                    break
        except InputError as error:  # Quotes that are malformed under this delimiter may be valid under the next.
            problems.append(error)
        if not found:
            continue
        for name in found.values():
            if sum(_squeezed(other) == _squeezed(name) for other in header) > 1:
                raise InputError(f"{place} {number}: the column {name!r} appears twice. Remove or rename one.")
        return Table(frozenset(found), _grid_rows(place, header, found, lines, delimiter), found)
    if problems and all(len(cells) == 1 for cells in seen):
        raise problems[0]
    raise _missing_columns(path, seen, layouts)


def _grid_rows(
    place: str, header: list[str], found: dict[str, str], lines: Iterator[Line], delimiter: str
) -> list[Row]:
    positions = {name: header.index(title) for name, title in found.items()}
    others = {title.strip(): at for at, title in enumerate(header) if title.strip() and at not in positions.values()}
    rows = []
    notations: dict[str, ColumnNotation] = {}
    for number, cells in whole_lines(place, header, lines):
        wanted = {name: cells[index] for name, index in positions.items()}
        rest = {title: cells[index] for title, index in others.items()}
        rows.append(Row(f"{place} {number}", wanted, rest, notations))
    notations |= _notations(rows, found, delimiter)
    return rows


def _notations(rows: Sequence[Row], columns: Iterable[str], delimiter: str) -> dict[str, ColumnNotation]:
    # The notations hold the cells and not the rows, which hold them: a cycle would keep a large table in memory.
    wanted = [row.cells for row in rows]
    everything = [*wanted, *(row.others for row in rows)]
    table = Notation(delimiter, lambda: (cell for cells in everything for cell in cells.values()))

    def cells_of(column: str) -> Iterator[str | None]:
        return (cells[column] for cells in wanted)

    return {column: table.of(functools.partial(cells_of, column)) for column in columns}


def whole_lines(place: str, header: list[str], lines: Iterable[Line]) -> Iterator[Line]:
    """The rows under a header, each with a cell for every column."""
    width = max(index for index, title in enumerate(header) if title.strip()) + 1
    for number, cells in lines:
        if cells == header:
            continue  # Files that were concatenated repeat the header.
        if len(cells) > len(header) and (extra := [cell for cell in cells[len(header) :] if cell.strip()]):
            raise InputError(
                f"{place} {number}: {extra[0][:60]!r} stands beyond the header's {width} columns. "
                "Put quotes around text that holds the delimiter."
            )
        yield number, cells if len(cells) >= width else cells + [""] * (width - len(cells))


def _from_records(path: Path, records: list[tuple[str, Any]], layouts: Sequence[Sequence[Column]]) -> Table:
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f"{place}: {str(record)[:60]!r} is not a record. Write an object with the keys {_names(layouts[0])}."
            )
    records = [(place, dict(flattened(record))) for place, record in records]
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    found = _match(keys, layouts)
    if found is None:
        raise _missing_columns(path, [keys], layouts)
    spellings = {
        name: [key, *(k for k in keys if k != key and _squeezed(k) == _squeezed(key))] for name, key in found.items()
    }
    twins = {
        name: [k for k in others if any(key in each and each.get(k, each[key]) != each[key] for _, each in records)]
        for name, (key, *others) in spellings.items()
    }

    def cell(record: dict[str, Any], name: str) -> str | None:
        return cell_text(next((record[key] for key in spellings[name] if key in record), None))

    taken = {key for spelt in spellings.values() for key in spelt}

    def the_rest(record: dict[str, Any]) -> dict[str, str | None]:
        return {k: cell_text(v) for k, v in record.items() if k not in taken and not isinstance(v, dict)}

    notations: dict[str, ColumnNotation] = {}
    rows = [
        Row(place, {name: cell(record, name) for name in found}, the_rest(record), notations)
        for place, record in records
    ]
    notations |= _notations(rows, found, JSON_DELIMITER)
    return Table(frozenset(found), rows, found, twins)
