"""Which delimiter a table has, whether or not its reader knows the columns."""

import pytest

from roomread import InputError
from roomread.io import Column, read_table
from roomread.io.sheets import read_sheets


def saved(folder, text):
    path = folder / "table.csv"
    path.write_text(text)
    return path


def cells_by_header(path, *columns):
    return [list(row.cells.values()) for row in read_table(path, [Column(name) for name in columns])]


def cells_without_header(path):
    (sheet,) = read_sheets(path)
    return [cells for _, cells in sheet.lines]


@pytest.mark.parametrize("delimiter", ",\t;|")
def test_both_readers_find_the_delimiter(delimiter, tmp_path):
    path = saved(tmp_path, 'id_reply\n1_"a,b;c|d"\n2_e\n'.replace("_", delimiter))
    assert cells_by_header(path, "id", "reply") == [["1", "a,b;c|d"], ["2", "e"]]
    assert cells_without_header(path) == [["id", "reply"], ["1", "a,b;c|d"], ["2", "e"]]


def test_a_header_outranks_even_rows(tmp_path):
    path = saved(tmp_path, "id;reply\n1;a,b,c\n2\n3,d,e\n4,f,g\n")
    assert cells_by_header(path, "id", "reply")[0] == ["1", "a,b,c"]


def test_a_table_that_a_cell_quotes_is_not_the_header(tmp_path):
    quoted = "See:\nid,reply\n7,a\n8,b\n9,c\n"
    path = saved(tmp_path, f'id;reply\n1;"{quoted}"\n')
    assert cells_by_header(path, "id", "reply") == [["1", quoted]]


def test_a_single_column_is_not_split(tmp_path):
    assert cells_by_header(saved(tmp_path, "reply\na;b\nc;d\n"), "reply") == [["a;b"], ["c;d"]]


def test_a_delimiter_after_a_single_column_is_no_part_of_its_cells(tmp_path):
    assert cells_by_header(saved(tmp_path, "reply;\na;\n"), "reply") == [["a"]]


TWO_READINGS = "Name, first;score\nDoe, Jo;3\n"


def test_two_equally_good_delimiters_are_named(tmp_path):
    with pytest.raises(InputError, match=r"table\.csv: every row has 2 cells.* at ',' or at ';'.*sep="):
        read_sheets(saved(tmp_path, TWO_READINGS))


def test_a_sep_line_settles_the_delimiter(tmp_path):
    path = saved(tmp_path, f"sep=;\n{TWO_READINGS}")
    assert cells_without_header(path) == [["Name, first", "score"], ["Doe, Jo", "3"]]


def test_a_known_header_settles_the_delimiter(tmp_path):
    assert cells_by_header(saved(tmp_path, TWO_READINGS), "score") == [["3"]]
