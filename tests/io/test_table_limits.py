"""Files too large or too deeply nested to read are refused by name."""

import json
import zipfile

import pytest

from roomread import InputError
from roomread.io import Column, read_table


def too_large(path):
    with path.open("wb") as file:
        file.truncate(50_000_001)


def packed_tight(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, book.open("sheet.xml", "w") as part:
        for _ in range(201):
            part.write(bytes(1_000_000))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (too_large, "at most 50 MB"),
        (packed_tight, "unpacks to at most 200 MB"),
        (lambda path: path.write_bytes(b"id,reply" + b"\r" * 1_000_001), "at most 1,000,000 lines"),
        (lambda path: path.write_text("id,reply\n1,a" + "," * 16_383), "row 2: .* at most 16,384 columns"),
        (lambda path: path.write_text("id,reply" + "," * 9_998 + "\n1,a" * 2_000), "row 501: .* 5,000,000 cells"),
        (lambda path: path.write_text('{"id": 1, "reply": ' + "[" * 64 + "]" * 64 + "}"), "nested at most 64 deep"),
        (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(500)), "old Office file, or one with a password"),
        (lambda path: path.write_bytes(b"PK\x03\x04 cut short"), "not a workbook"),
    ],
)
def test_what_is_beyond_the_limits_is_refused(content, message, tmp_path):
    content(tmp_path / "table")
    with pytest.raises(InputError, match=f"table.*{message}"):
        read_table(tmp_path / "table", [Column("id"), Column("reply")])


def test_brackets_in_a_reply_are_no_nesting(tmp_path):
    (tmp_path / "table").write_text(json.dumps({"reply": '\\"' + "[" * 999, "more": json.loads("[" * 63 + "]" * 63)}))
    assert read_table(tmp_path / "table", [Column("reply")]).rows[0].get("reply").endswith("[" * 999)
