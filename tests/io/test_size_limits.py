"""Files that are too large are refused before they are read."""

import pytest

import roomread
from roomread.io import Column, read_table


@pytest.mark.parametrize(
    ("name", "piece", "words"),
    [("a.csv", "10,", "5,000,000 cells"), ("a.json", "{},", "5,000,000 values"), ("a.csv", "12345,", "50 MB")],
)
def test_a_file_that_would_fill_the_memory_is_refused(name, piece, words, tmp_path):
    (tmp_path / name).write_text("[" + piece * 11_000_000 + "{}]")
    with pytest.raises(roomread.InputError, match=words):
        read_table(tmp_path / name, [Column("id")])
