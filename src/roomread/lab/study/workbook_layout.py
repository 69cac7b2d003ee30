"""How the workbook looks: its sheets, their help, and the cells to fill in."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError, WriteError
from roomread.io.replacing import replace_file
from roomread.io.writing import put_text
from roomread.lab.study.surveys import SKIP
from roomread.lab.study.utterances import LEAVE_OUT

HEADERS = {
    "speakers": ("dialogue", "cue", "start", "text", "speaker"),
    "lines": ("dialogue", "start", "end", "text", "speaker"),
    "columns": ("file", "column", "question", "dialogue", "utterance", "task", "emotion"),
    "participants": (
        *("participant", "answers", "completion", "seconds", "checks_passed", "checks", "same_answer", "agreement"),
        *("flags", "exclude"),
    ),
}
_TO_FILL = {
    "speakers": ("speaker",),
    "lines": ("start", "end", "text", "speaker"),
    "columns": ("dialogue", "utterance", "task", "emotion"),
    "participants": ("exclude",),
}
_NUMBERING = "Those in a row by one speaker become one utterance, whose number then shows on the right."
_HELP = {
    "speakers": f"Write who speaks each cue, or {LEAVE_OUT} to leave it out. {_NUMBERING}",
    "lines": "A speech recogniser drafted these lines. Correct their words and their times in seconds, add any that "
    f"are missing, and write who speaks each, or {LEAVE_OUT} to leave it out. {_NUMBERING}",
    "columns": "Check the dialogue and utterance that each column is about; for prediction, the last one seen. As its "
    f"task, write recognition, prediction or {SKIP}. For answers that are numbers, write their emotion or scale.",
    "participants": "Nobody is left out unless you say so. To leave someone out, write your reason under exclude, or x "
    "to give their flags as the reason. Then import again.",
}
_WIDTHS = {"text": 70, "question": 70, "flags": 60, "file": 28, "participant": 28, "exclude": 28, "cue": 6, "start": 9}


def save(path: Path, sheets: Mapping[str, Sequence[Sequence[Any]]]) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        _lay_out(book.create_sheet(title), rows)
    book.save(content := io.BytesIO())
    try:
        replace_file(path, content.getvalue())
    except (OSError, WriteError):
        raise InputError(f"{path}: cannot be written. Close it, or copy the folder where you may write.") from None


def _lay_out(sheet: Any, rows: Sequence[Sequence[Any]]) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill

    names, is_numbered = HEADERS[sheet.title], sheet.title in ("speakers", "lines")
    yellow = PatternFill("solid", fgColor="FFF6CC")
    sheet["A1"] = _HELP[sheet.title]
    sheet.merge_cells("A1:F1")
    sheet["A1"].alignment, sheet.row_dimensions[1].height = Alignment(wrap_text=True, vertical="top"), 48
    for at, name in enumerate([*names, "utterance"] if is_numbered else names, 1):
        sheet.cell(2, at, name).font = Font(bold=True)
        sheet.column_dimensions[sheet.cell(2, at).column_letter].width = _WIDTHS.get(name, 16)
    for number, row in enumerate(rows, 3):
        for at, (name, value) in enumerate(zip(names, row, strict=True), 1):
            put_text(cell := sheet.cell(number, at), value)
            if name in _TO_FILL[sheet.title]:
                cell.fill = yellow
        if is_numbered:
            sheet.cell(number, 6, _numbering(number))
            sheet.cell(number, 7, _last_speaker(number))
    sheet.column_dimensions["G"].hidden = is_numbered
    sheet.freeze_panes = "A3"


def _numbering(row: int) -> str:
    """A formula for the utterance's number, which goes up whenever the speaker changes."""
    before = f"IF(A{row}=A{row - 1},F{row - 1},0)"
    return f'={before}+IF(AND(A{row}=A{row - 1},G{row}=G{row - 1}),0,IF(G{row}="",0,1))'


def _last_speaker(row: int) -> str:
    return f'=IF(OR(E{row}="",E{row}="{LEAVE_OUT}"),IF(A{row}=A{row - 1},G{row - 1},""),TRIM(E{row}))'
