"""The table reader, on text, JSON and workbooks."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import InputError
from roomread.io import Column, read_table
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
    content = io.BytesIO()
    book.save(content)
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
