"""Tables as lines of text. They look the same in a pipe and in a terminal of any width."""

import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import rich.console
import rich.table
from rich.text import Text

from roomread.analysis.formats import label
from roomread.cli.printing.terminal import harmless
from roomread.reports.table import Cell, Column, Score, Table

INTERVAL = "95% interval"

_GAP = 2
# rich measures these otherwise than it draws them, and would cut the cell.
_ODD_SPACES = re.compile(r"[\t\u2028\u2029]")


def render(table: Table) -> list[str]:
    """A table's lines. It has a line of headers only if a column has one."""
    grid = rich.table.Table.grid(padding=(0, _GAP, 0, 0))
    for column in table.columns:
        grid.add_column(justify="right" if column.holds_numbers else "left", no_wrap=True)
    if any(table.headers):
        grid.add_row(*map(_plain, table.headers))
    for row in table.text_rows:
        grid.add_row(*map(_plain, row))
    output = io.StringIO()
    # With no limit to its width, rich neither wraps nor cuts a cell.
    console = rich.console.Console(
        file=output, width=sys.maxsize, height=1, color_system=None, force_jupyter=False, legacy_windows=False
    )
    console.print(grid)
    return [line.rstrip() for line in output.getvalue().splitlines()]


def table_lines(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, text_columns: int = 1) -> list[str]:
    """A table whose first `text_columns` hold text, and whose others hold numbers."""
    return render(table_of(headers, rows, [position >= text_columns for position in range(len(headers))]))


def list_lines(rows: Sequence[Sequence[Cell]]) -> list[str]:
    """Columns of text without headers."""
    if not rows:
        return []
    width = len(rows[0])
    return table_lines([""] * width, rows, text_columns=width)


def table_of(headers: Sequence[str], rows: Iterable[Sequence[Cell]], holds_numbers: Sequence[bool]) -> Table:
    """Columns are known by their positions, so that no name of a user's can take the place of another column."""
    keys = [str(position) for position in range(len(headers))]
    columns = [Column(*declared) for declared in zip(keys, headers, holds_numbers, strict=True)]
    return Table([dict(zip(keys, row, strict=True)) for row in rows], declared_columns=columns)


def value_and_interval(estimate: Mapping[str, Any], unit: str) -> list[Cell]:
    """An estimate as two cells, so that values and intervals each line up."""
    interval = Score.of(estimate, unit).interval_text
    return [Score(value=estimate["value"], unit=unit), interval or None]


def estimate_lines(estimates: Mapping[str, Mapping[str, Any]], units: Mapping[str, str], title: str) -> list[str]:
    """A table with a row for each score."""
    rows = []
    for name, estimate in estimates.items():
        rows.append([label(name, units[name]), estimate["n"], *value_and_interval(estimate, units[name])])
    return table_lines([title, "n", "value", INTERVAL], rows)


def titled_lines(name: str, rows: Sequence[Mapping[str, Any]], units: Mapping[str, str]) -> list[str]:
    """One of the results' own tables, under its name. Its first row says what its columns are."""
    column_units = {}
    for key, value in rows[0].items():
        column_units[key] = units.get(key, "number") if isinstance(value, Mapping) else "number"
    headers = [label(key, unit) for key, unit in column_units.items()]
    cells = []
    for row in rows:
        cells.append([_cell(row.get(key), unit) for key, unit in column_units.items()])
    return [title_line(name), *(f"  {line}" for line in table_lines(headers, cells))]


def title_line(name: str) -> str:
    return f"{name.replace('_', ' ').capitalize()}:"


def _cell(value: object, unit: str) -> Cell:
    if isinstance(value, Mapping):
        return Score.of(value, unit)
    if value is None or isinstance(value, float):
        return value
    return str(value)


def _plain(text: str) -> Text:
    """rich reads markup and emoji codes in a string, and highlights it, but leaves a `Text` as it is."""
    return Text(_ODD_SPACES.sub(" ", harmless(text)))
