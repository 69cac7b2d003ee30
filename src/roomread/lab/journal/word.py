"""The Word file: a draft of the methods, the tests in sentences, and then the tables and figures."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from roomread.io.writing import printable
from roomread.lab.journal import apa, methods, results
from roomread.lab.journal.analyses import Analyses
from roomread.reports import figures
from roomread.reports.collection import TaskRuns
from roomread.reports.rendering import rendered

_FONT, _PAGE_INCHES, _MOST_GROUPS = "Times New Roman", 9, 7


def as_word(tasks: Mapping[str, TaskRuns]) -> bytes:
    every, document = [Analyses(task) for task in tasks.values()], _blank_document()
    document.add_heading("Method", 1)
    _write(
        document.add_paragraph(),
        "*This is a draft from the runs' records. Add how the participants were recruited and what they saw.*",
    )
    for heading, text in methods.paragraphs(every):
        document.add_heading(printable(heading), 2)
        _write(document.add_paragraph(), text)
    document.add_heading("Results", 1)
    for each in every:
        _write(document.add_paragraph(), results.paragraph(each))
    page = document.add_section()
    page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, page.page_height, page.page_width
    for number, table in enumerate((table for each in every for table in apa.tables_of(each)), 1):
        _caption(document, f"Table {number}", table.title, is_first=number == 1)
        _add_table(document, table)
        _note(document, table.note)
    page = document.add_section()
    page.orientation, page.page_width, page.page_height = WD_ORIENT.PORTRAIT, page.page_height, page.page_width
    for number, (title, picture, note) in enumerate(_figures(every), 1):
        _caption(document, f"Figure {number}", title, is_first=number == 1)
        shown = document.add_picture(io.BytesIO(picture))
        scale = min(1, Inches(7.6) / shown.height, Inches(6.5) / shown.width)
        shown.width, shown.height = int(shown.width * scale), int(shown.height * scale)
        _note(document, note)
    document.save(content := io.BytesIO())
    return content.getvalue()


def _by_model_and_condition(analyses: Analyses) -> TaskRuns:
    """The runs under the names that the tables give them."""
    loaded_runs = []
    for cell, loaded in zip(analyses.cells, analyses.task.loaded_runs, strict=True):
        loaded_runs.append(renamed := replace(loaded, label=", ".join(cell)))
        vars(renamed)["results"] = loaded.results  # Reuse its results, so that it is not scored again.
    return replace(analyses.task, loaded_runs=loaded_runs)


def _figures(every: Sequence[Analyses]) -> Iterator[tuple[str, bytes, str]]:
    for task in map(_by_model_and_condition, every):
        clusters = task.loaded_runs[0].task.cluster_noun
        usual = f"Error bars are 95% confidence intervals with the {clusters} as the units, where there are five."
        drawings = [
            (partial(figures.scores, task), "Agreement With People", usual),
            *((partial(plot.draw, task.plotted), *plot.caption) for plot in figures.own_plots(task) if plot.caption),
            (partial(figures.groups, task, _MOST_GROUPS), "Agreement by Group", usual),
        ]
        for draw, title, note in drawings:
            if picture := rendered(draw, "png"):
                yield f"{apa.plain(task.title)}: {title}", picture, note


def _blank_document() -> Any:
    document = Document()
    for name in ("Normal", "Heading 1", "Heading 2"):
        style: Any = document.styles[name]
        style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # The theme's fonts would override this one.
        style.font.name, style.font.size, style.font.color.rgb = _FONT, Pt(12), RGBColor(0, 0, 0)
        style.paragraph_format.space_after = Pt(8)
        style.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER if name == "Heading 1" else None
    page = document.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(1)
    document.core_properties.author = document.core_properties.comments = ""
    return document


def _write(paragraph: Any, text: str, size: int | None = None) -> None:
    for at, piece in enumerate(printable(text).split("*")):
        run = paragraph.add_run(piece)
        run.italic, run.font.size = at % 2 == 1, Pt(size) if size else None


def _caption(document: Any, label: str, title: str, *, is_first: bool = False) -> None:
    first, second = document.add_paragraph(), document.add_paragraph()
    first.add_run(label).bold = True
    first.paragraph_format.page_break_before = not is_first
    _write(second, f"*{title}*")
    first.paragraph_format.keep_with_next = second.paragraph_format.keep_with_next = True


def _note(document: Any, text: str) -> None:
    _write(paragraph := document.add_paragraph(), f"*Note.* {text}", 10)
    paragraph.paragraph_format.space_before = Pt(6)


def _add_table(document: Any, table: apa.ApaTable) -> None:
    """Add a table in APA style, with rules only above and below its headers and at its foot."""
    spanning = [[""] * len(table.headers)] if table.spanners else []
    lines = [*spanning, table.headers, *([apa.plain(cell) for cell in row] for row in table.rows)]
    lengths = [min(30, max(len(line[at].replace("*", "")) for line in lines)) + 3 for at in range(len(table.headers))]
    lengths[0] += 3  # Letters are wider than digits.
    grid = document.add_table(len(lines), len(table.headers))
    grid.autofit = False
    for column, length in zip(grid.columns, lengths, strict=True):
        column.width = Inches(_PAGE_INCHES * length / sum(lengths))
    for number, (row, texts) in enumerate(zip(grid.rows, lines, strict=True)):
        for at, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = grid.columns[at].width
            _fill(cell, text, is_centred=at >= table.stubs)
            _rule(
                cell,
                [*(["top"] if number == 0 else []), *(["bottom"] if number in (len(spanning), len(lines) - 1) else [])],
            )
    for heading, first, last in table.spanners:
        cell = grid.cell(0, first).merge(grid.cell(0, last))
        cell.text = ""
        _fill(cell, heading, is_centred=True)
        _rule(cell, ["bottom"])


def _fill(cell: Any, text: str, *, is_centred: bool) -> None:
    paragraph = cell.paragraphs[0]
    _write(paragraph, text, 10)
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if is_centred else WD_ALIGN_PARAGRAPH.LEFT
    paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1)


def _rule(cell: Any, sides: Sequence[str]) -> None:
    """Add a border in raw XML, since python-docx has no API for borders."""
    properties = cell._tc.get_or_add_tcPr()
    for side in sides:
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6", qn("w:color"): "000000"}))
