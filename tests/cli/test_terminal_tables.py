"""How a table looks in the terminal."""

import pytest

from roomread.cli.printing.tables import list_lines, render, table_lines
from roomread.reports.table import Score, Table


def test_text_is_on_the_left_and_numbers_on_the_right():
    rows = [
        {"model": "a", "n": 1200, "accuracy": Score(value=0.5, low=0.25, high=0.75, unit="fraction")},
        {"model": "longer", "n": 3, "accuracy": None},
    ]
    assert render(Table(rows)) == [
        "model      n           accuracy %",
        "a       1200  50.0 (25.0 to 75.0)",
        "longer     3                    -",
    ]


def test_chinese_text_takes_two_columns_a_character():
    assert table_lines(["emotion", "n"], [["高兴", 1], ["难以置信的", 22]]) == [
        "emotion      n",
        "高兴         1",
        "难以置信的  22",
    ]


@pytest.mark.parametrize("text", ["[bold]x[/bold]", "[/]", ":smile:", "\\[red]", "https://example.org 'a' 1.5 True"])
def test_text_is_never_markup(text, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert table_lines([text], [[text]]) == [text, text]


def test_control_characters_are_shown_and_keep_the_columns_aligned():
    assert list_lines([["\x1b[2J\x07\r", "a"], ["b", "c"]]) == ["\\x1b[2J\\x07\\r  a", "b              c"]


@pytest.mark.parametrize("space", [" ", "\t", "\u2028"])
def test_a_long_cell_is_whole_in_a_narrow_terminal(space, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", "dumb")
    words = ["word"] * 3000
    assert list_lines([[space.join(words), "end"]]) == [" ".join(words) + "  end"]


def test_no_line_ends_in_a_space():
    assert list_lines([["a", "long text"], ["b", "x"], ["c", ""]]) == ["a  long text", "b  x", "c"]


def test_columns_may_have_the_same_header():
    assert table_lines(["", "n", "n"], [["a", 1, 2]]) == ["   n  n", "a  1  2"]


def test_a_list_without_rows_has_no_lines():
    assert list_lines([]) == []
