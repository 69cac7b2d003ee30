"""Text in a CSV file that roomread writes stays text in a spreadsheet."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from roomread.io.writing import csv_bytes


@given(st.text(" \t\n\0\xa0=+-@a1"))
def test_a_csv_cell_is_never_a_formula_and_holds_no_nul(text):
    _, (cell, _) = csv.reader(io.StringIO(csv_bytes([{"a": text, "b": 1}]).decode("utf-8-sig"), newline=""))
    assert "\0" not in cell
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
