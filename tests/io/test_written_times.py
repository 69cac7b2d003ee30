"""Times and spans, as seconds and as clock values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread.io import clock, parse_seconds, parse_span


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("12.5", 12.5), ("12,5", 12.5), ("1:05.5", 65.5), ("01:01:05,500", 3665.5), ("0：0４．0", 4), ("3 s", 3)],
)
def test_a_time_is_read_as_seconds(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-1", "nan", "1:75", "1:2:3:4", "1e9"])
def test_an_unreadable_time_is_never_zero(text):
    with pytest.raises(ValueError, match=r"write a time|below 60"):
        parse_seconds(text)


@pytest.mark.parametrize("text", ["(12.0, 18.5)", "[12,18.5]", "0:12-0:18.5", "12; 18,5", "12 to 18.5"])
def test_a_span_is_read_with_any_separator(text):
    assert parse_span(text) == (12, 18.5)


@given(st.integers(0, 36_000))
def test_a_clock_value_reads_back(tenths):
    assert parse_seconds(clock(tenths / 10)) == pytest.approx(tenths / 10)
