"""Rows as a table, for the rating page."""

from collections.abc import Sequence

from roomread.reports.table import Row, Table


def as_text(rows: Sequence[Row]) -> Table:
    return Table(rows)
