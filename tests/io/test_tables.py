import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import InputError
from roomread.io import Column, Cue, clock, parse_seconds, parse_span, read_subtitles, read_table
from roomread.io.text import decode_text

COLUMNS = (Column("id"), Column("reply", ("response",)))
EXPECTED = [{"id": "7", "reply": "Café, später"}, {"id": "8", "reply": "NA"}]
CLEAN = 'id,reply\n7,"Café, später"\n8,NA\n'


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [dict(row.cells) for row in read_table(path, COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "ID;Response\n7;Café, später\n\n;\n8;NA",
        "sep=|\nid|reply\n7|Café, später\n8|NA\n",
        "My results\n\nreply\tnote\tid\nCafé, später\t\t7\nNA\tx\t8\n",
        'id,reply\n7,"Cafe\u0301, spa\u0308ter"\nid,reply\n8,NA\n',
        json.dumps([{"id": 7, "reply": "Café, später"}, {"id": 8.0, "reply": "NA"}], indent=1),
        json.dumps({"model": "m", "rows": EXPECTED}),
        "\n\n".join(map(json.dumps, EXPECTED)),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, tmp_path):
    assert read(tmp_path, content) == EXPECTED


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00\r\x1a\ufeff"), max_size=30))
def test_utf_8_is_never_taken_for_another_encoding(text):
    content = f"id\n{text}"
    assert decode_text(content.encode(), Path("table.csv"), composed=False, encoding="cp1252") == content


def test_a_workbook_is_read_from_the_sheet_with_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Replies")
    for row in (["Results"], ["id", "reply"], [7, "Café, später"], [], [8.0, "NA"]):
        sheet.append(row)
    book.save(content := io.BytesIO())
    assert read(tmp_path, content.getvalue(), "table.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,reply\n", "no rows"),
        ("id,text\n1,a\n", "missing column 'reply' or 'response'. Found: 'id', 'text'"),
        ("id,reply,Reply\n1,a,b\n", "row 1: the column 'reply' appears twice"),
        ("id,reply\n1,a\n2,yes, he does\n", "row 3: 'he does' stands beyond"),
        ('id,reply\n1,"open\n2,b\n', "row 2: cannot split"),
        ('{"id": 1, "reply": "a"}\n{"id": 2, "rep\n', "line 2: not valid JSON"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)), "line 1: this is not a text file"),
    ],
)
def test_a_bad_table_names_the_file_and_the_place(content, message, tmp_path):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(tmp_path, content)


@given(st.lists(st.text('ab é他,;|\t"\n{}=', max_size=12), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, replies, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "reply"), *enumerate(replies)])
    rows = read(tmp_path_factory.getbasetemp(), text.getvalue())
    assert [row["reply"].strip() for row in rows] == [reply.strip() for reply in replies]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("12.5", 12.5), ("12,5", 12.5), ("1:05.5", 65.5), ("01:01:05,500", 3665.5), ("0：0４．0", 4), ("3 s", 3)],
)
def test_times(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-1", "nan", "1:75", "1:2:3:4", "1e9"])
def test_an_unreadable_time_is_never_zero(text):
    with pytest.raises(ValueError, match=r"write a time|below 60"):
        parse_seconds(text)


@pytest.mark.parametrize("text", ["(12.0, 18.5)", "[12,18.5]", "0:12-0:18.5", "12; 18,5", "12 to 18.5"])
def test_spans(text):
    assert parse_span(text) == (12, 18.5)


@given(st.integers(0, 36_000))
def test_a_clock_value_reads_back(tenths):
    assert parse_seconds(clock(tenths / 10)) == pytest.approx(tenths / 10)


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\nNOTE draft\n\nfirst\n00:01.000 --> 00:02.500 align:start\n<i>Tom &amp;</i>\nCelia\n\n"
        "second\n00:03.000 --> 00:04.000\n42\n",
        "1\r\n00:00:01,000 --> 00:00:02,500\r\n{\\an8}Tom & Celia\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\n42\r\n",
    ],
)
def test_subtitles(text, tmp_path):
    (tmp_path / "a.vtt").write_bytes(text.encode())
    assert read_subtitles(tmp_path / "a.vtt") == [Cue(1, 2.5, "Tom & Celia"), Cue(3, 4, "42")]


def test_rolling_captions_say_each_line_once(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:00:00.000 --> 00:00:02.000\n \nso<00:00:01.000><c> then</c>\n\n"
        "00:00:02.000 --> 00:00:02.010\nso then\n \n\n"
        "00:00:02.010 --> 00:00:04.000\nso then\nwe<00:00:03.000><c> left</c>\n"
    )
    assert [cue.text for cue in read_subtitles(tmp_path / "a.vtt")] == ["so then", "we left"]
