"""Paragraphs, captions and tables in a Word document, in APA style. In all their texts, *stars* mark italics."""

import itertools
from collections.abc import Sequence
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from roomread.io.writing import printable
from roomread.lab.journal.apa import plain
from roomread.reports.table import Column, Table

_FONT = "Times New Roman"
_SMALL_POINTS = 10
_TABLE_WIDTH_INCHES = 9


def blank_document() -> Any:
    document = Document()
    for name in ("Normal", "Heading 1", "Heading 2"):
        style: Any = document.styles[name]
        style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # The theme's fonts would override this one.
        style.font.name = _FONT
        style.font.size = Pt(12)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.space_after = Pt(8)
        style.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER if name == "Heading 1" else None
    page = document.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(1)
    document.core_properties.author = document.core_properties.comments = ""
    return document


def add_paragraph(document: Any, text: str, points: int | None = None) -> Any:
    paragraph = document.add_paragraph()
    _write(paragraph, text, points)
    return paragraph


def add_caption(document: Any, kind: str, number: int, title: str) -> None:
    """Each table or figure has its own page. The first is on a new one already, since it opens a section."""
    label = document.add_paragraph()
    label.add_run(f"{kind} {number}").bold = True
    label.paragraph_format.page_break_before = number > 1
    label.paragraph_format.keep_with_next = True
    add_paragraph(document, f"*{title}*").paragraph_format.keep_with_next = True


def add_note(document: Any, text: str) -> None:
    paragraph = add_paragraph(document, f"*Note.* {text}", _SMALL_POINTS)
    paragraph.paragraph_format.space_before = Pt(6)


def add_table(document: Any, number: int, table: Table) -> None:
    """Add a table with its caption and its note. It has rules only above and below its headers and at its foot."""
    add_caption(document, "Table", number, table.caption)
    header_lines = [table.headers]
    if any(column.spanner for column in table.columns):
        header_lines.insert(0, [""] * len(table.columns))
    lines = header_lines + [list(map(plain, texts)) for texts in table.text_rows]
    grid = document.add_table(len(lines), len(table.columns))
    grid.autofit = False
    widths = _widths(lines)
    for grid_column, width in zip(grid.columns, widths, strict=True):
        grid_column.width = width
    ruled_below = (len(header_lines) - 1, len(lines) - 1)
    for line_number, (row, texts) in enumerate(zip(grid.rows, lines, strict=True)):
        for cell, text, column, grid_column in zip(row.cells, texts, table.columns, grid.columns, strict=True):
            cell.width = grid_column.width
            _fill(cell, text, is_centred=column.holds_numbers)
            if line_number == 0:
                _add_rule(cell, "top")
            if line_number in ruled_below:
                _add_rule(cell, "bottom")
    _add_spanners(grid, table.columns)
    add_note(document, " ".join(table.remarks))


def _widths(lines: Sequence[Sequence[str]]) -> list[Any]:
    """The columns share the page in proportion to their longest texts."""
    lengths = []
    for texts in zip(*lines, strict=True):
        longest = max(len(text.replace("*", "")) for text in texts)
        lengths.append(min(30, longest) + 3)
    lengths[0] += 3  # Letters are wider than digits.
    return [Inches(_TABLE_WIDTH_INCHES * length / sum(lengths)) for length in lengths]


def _add_spanners(grid: Any, columns: Sequence[Column]) -> None:
    for spanner, group in itertools.groupby(range(len(columns)), lambda position: columns[position].spanner):
        if not spanner:
            continue
        positions = list(group)
        cell = grid.cell(0, positions[0]).merge(grid.cell(0, positions[-1]))
        cell.text = ""
        _fill(cell, spanner, is_centred=True)
        _add_rule(cell, "bottom")


def _fill(cell: Any, text: str, *, is_centred: bool) -> None:
    paragraph = cell.paragraphs[0]
    _write(paragraph, text, _SMALL_POINTS)
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if is_centred else WD_ALIGN_PARAGRAPH.LEFT
    paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1)


def _write(paragraph: Any, text: str, points: int | None) -> None:
    for position, piece in enumerate(printable(text).split("*")):
        run = paragraph.add_run(piece)
        run.italic = position % 2 == 1
        run.font.size = Pt(points) if points else None


def _add_rule(cell: Any, side: str) -> None:
    """Add a border in raw XML, since python-docx has no API for borders."""
    properties = cell._tc.get_or_add_tcPr()
    borders = properties.find(qn("w:tcBorders"))
    if borders is None:
        borders = OxmlElement("w:tcBorders")
        properties.append(borders)
    borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6", qn("w:color"): "000000"}))
