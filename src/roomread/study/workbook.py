"""The workbook in which a user says who speaks each cue, and which utterance each survey column is about."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import Column, Row, clock
from roomread.io.replacing import replace_file
from roomread.io.sheets import read_sheets
from roomread.io.writing import put_text
from roomread.study.surveys import Question, Target
from roomread.study.utterances import LEAVE_OUT, Script

SKIP = "skip"

_SPEAKERS = tuple(map(Column, ("dialogue", "cue", "start", "text", "speaker")))
_COLUMNS = tuple(map(Column, ("file", "column", "question", "dialogue", "utterance", "task", "emotion")))
_TO_FILL = ("speaker", "dialogue", "utterance", "task", "emotion")
_HELP = {
    "speakers": f"Write who speaks each cue, or {LEAVE_OUT} to leave it out. Cues in a row by one speaker become one "
    "utterance, whose number then shows on the right.",
    "columns": f"Write the dialogue and utterance that each column is about; for prediction, the last one seen. As its "
    f"task, write recognition, prediction or {SKIP}. Give an emotion only where the answers are numbers that rate it.",
}


@dataclass
class Workbook:
    """What has been filled in so far, and all that the next workbook is to hold."""

    path: Path
    _speakers: dict[tuple[str, str], Row] = field(default_factory=dict)
    _columns: dict[tuple[str, str], Row] = field(default_factory=dict)
    _rows: dict[str, list[Sequence[Any]]] = field(default_factory=lambda: {"speakers": [], "columns": []})
    #: How many rows of each sheet are still to be filled in or checked.
    open_rows: dict[str, int] = field(default_factory=lambda: {"speakers": 0, "columns": 0})
    _is_outdated: bool = False

    @classmethod
    def at(cls, path: Path) -> "Workbook":
        book = cls(path)
        for sheet in read_sheets(path) if path.exists() else ():
            if table := sheet.table(_SPEAKERS):
                book._speakers = {(row.text("dialogue"), row.get("cue")): row for row in table}
            elif table := sheet.table(_COLUMNS):
                book._columns = {(row.text("file"), row.text("column")): row for row in table}
        return book

    def with_speakers(self, script: Script) -> Script:
        """A script that lacks any speaker takes them all from the workbook."""
        if all(cue.speaker for cue in script.cues):
            return script
        cues = []
        for number, cue in enumerate(script.cues, 1):
            row = self._speakers.get((script.dialogue, str(number)))
            if (
                row
                and row.get("speaker")
                and row.get("start") != clock(cue.start_seconds)
                and row.get("text") != cue.text
            ):
                raise row.error(
                    f"this is no longer cue {number} of {script.path}, which is {cue.text[:40]!r}. "
                    "Put the subtitles back as they were, or remove this dialogue's rows."
                )
            cues.append(replace(cue, speaker=row.get("speaker") or None) if row else cue)
            self._is_outdated |= row is None
            self._rows["speakers"].append(
                (script.dialogue, number, clock(cue.start_seconds), cue.text, cues[-1].speaker)
            )
        self.open_rows["speakers"] += sum(not cue.speaker for cue in cues)
        return replace(script, cues=cues)

    def target(self, file: str, question: Question, suggestion: Target) -> Target | None:
        """None for a column that is skipped, or not settled yet. A suggestion counts once the user has seen it."""
        row = self._columns.get((file, question.header))
        given = Target(*(row.text(column.name) for column in _COLUMNS[3:])) if row else suggestion
        self._is_outdated |= row is None
        self._rows["columns"].append((file, question.header, question.wording, *astuple(given)))
        if given.task.casefold() == SKIP:
            return None
        is_settled = (
            row and given.dialogue and given.utterance and given.task and (given.emotion or not question.is_numeric)
        )
        self.open_rows["columns"] += not is_settled
        return given if is_settled else None

    def write(self) -> None:
        """Only when there are new rows, and with all that was filled in."""
        import openpyxl

        if not self._is_outdated:
            return
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, columns in (("speakers", _SPEAKERS), ("columns", _COLUMNS)):
            if self._rows[title]:
                _lay_out(book.create_sheet(title), [column.name for column in columns], self._rows[title])
        book.save(content := io.BytesIO())
        try:
            replace_file(self.path, content.getvalue())
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror}). Close it, or copy the folder where you may write."
            ) from None


def _lay_out(sheet: Any, names: list[str], rows: Sequence[Sequence[Any]]) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill

    is_speakers = sheet.title == "speakers"
    widths: Mapping[str, int] = {"text": 70, "question": 70, "file": 28, "cue": 6, "start": 9}
    sheet["A1"] = _HELP[sheet.title]
    sheet.merge_cells("A1:F1")
    sheet["A1"].alignment, sheet.row_dimensions[1].height = Alignment(wrap_text=True, vertical="top"), 36
    for at, name in enumerate([*names, *["utterance"] * is_speakers], 1):
        sheet.cell(2, at, name).font = Font(bold=True)
        sheet.column_dimensions[sheet.cell(2, at).column_letter].width = widths.get(name, 16)
    for number, row in enumerate(rows, 3):
        for at, (name, value) in enumerate(zip(names, row, strict=True), 1):
            put_text(cell := sheet.cell(number, at), value)
            if name == "speaker" or (name in _TO_FILL and not is_speakers):
                cell.fill = PatternFill("solid", fgColor="FFF6CC")
        if is_speakers:
            sheet.cell(number, 6, _numbering(number))
            sheet.cell(number, 7, _last_speaker(number))
    sheet.column_dimensions["G"].hidden = is_speakers
    sheet.freeze_panes = "A3"


def _numbering(row: int) -> str:
    """A formula for the utterance's number, which goes up whenever the speaker changes."""
    before = f"IF(A{row}=A{row - 1},F{row - 1},0)"
    return f'={before}+IF(AND(A{row}=A{row - 1},G{row}=G{row - 1}),0,IF(G{row}="",0,1))'


def _last_speaker(row: int) -> str:
    return f'=IF(OR(E{row}="",E{row}="{LEAVE_OUT}"),IF(A{row}=A{row - 1},G{row - 1},""),TRIM(E{row}))'
