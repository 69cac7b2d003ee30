"""Every number of the Word file, unrounded, in one workbook."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from roomread.errors import InputError
from roomread.io.writing import put_text
from roomread.lab.journal import methods
from roomread.lab.journal.analyses import Analyses
from roomread.lab.journal.long_table import long_rows
from roomread.reports.collection import Tasks, warnings_on
from roomread.runs.caveats import in_words

#: A sheet's row: its cells by their column's name.
_Record = Mapping[str, Any]

_MOST_SHEET_ROWS = 1_048_575
# A column is as wide as its widest cell among the first rows, within a limit. All are in characters.
_MEASURED_ROWS = 200
_NUMBER_WIDTH = 8
_MOST_WIDTH = 110
_SHEET_DESCRIPTIONS = {
    "scores": "Each run's figures, overall and by group, with their 95% intervals.",
    "emotions": "The model against people. Report paired_p, which takes the dialogue as the unit; it needs five "
    "dialogues. p treats the utterances as independent, and is only exploratory. Both are adjusted by Benjamini and "
    "Hochberg's method.",
    "scales": "The model against people on each rating scale. Report paired_p, which needs five dialogues; p is only "
    "exploratory.",
    "human ceiling": "The correlation that is expected between the raters and a second group of the same size.",
    "model by condition": "A repeated-measures ANOVA of score. Report p, which is Greenhouse-Geisser corrected.",
    "genres": "A one-way ANOVA of score in each run. Report p, which is adjusted by Holm's method.",
    "by dialogue": "Each dialogue's or clip's score, which the ANOVAs use. For a correlation, it is Fisher's z.",
    "excluded": "The participants who were left out, and why.",
    "long": "A row for each run, utterance and emotion or scale, with the model's value and people's.",
}


def as_workbook(tasks: Tasks) -> bytes:
    all_analyses = [Analyses(task) for task in tasks.values()]
    sheets: dict[str, list[_Record]] = {name: [] for name in _SHEET_DESCRIPTIONS}
    for analyses in all_analyses:
        for name, records in _records_by_sheet(analyses).items():
            sheets[name] += [{"task": analyses.task.name, **record} for record in records]
    sheets["excluded"] = _excluded(tasks)
    if len(sheets["long"]) > _MOST_SHEET_ROWS:
        raise InputError("These runs have more rows than a sheet holds. Export fewer, and the rest with --table long.")
    sheets = {name: records for name, records in sheets.items() if records}

    about = [{"about": name, "text": _SHEET_DESCRIPTIONS[name]} for name in sheets]
    about += [{"about": "warning", "text": warning} for warning in warnings_on(tasks.values())]
    about += [{"about": heading, "text": text.replace("*", "")} for heading, text in methods.paragraphs(all_analyses)]

    book = openpyxl.Workbook(write_only=True)
    _fill(book.create_sheet("about"), about, Alignment(wrap_text=True, vertical="top"))
    for name, records in sheets.items():
        _fill(book.create_sheet(name), records)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _records_by_sheet(analyses: Analyses) -> dict[str, Sequence[_Record]]:
    return {
        "scores": list(_scores(analyses)),
        "emotions": _label_tests(analyses, "emotion"),
        "scales": _label_tests(analyses, "scale"),
        "human ceiling": _human_ceilings(analyses),
        "model by condition": analyses.model_by_condition,
        "genres": analyses.between_genres,
        "by dialogue": list(_cluster_scores(analyses)),
        "long": long_rows(analyses.task),
    }


def _scores(analyses: Analyses) -> Iterator[_Record]:
    for run, loaded in analyses.runs:
        results = loaded.results
        note = in_words(results.caveats())
        groupings = [("overall", {"": results.metrics}), *results.groups.items()]
        for grouping, groups in groupings:
            for group, estimates in groups.items():
                for name, estimate in estimates.items():
                    yield {**run._asdict(), "by": grouping, "group": group, "figure": name, **estimate, "note": note}


def _label_tests(analyses: Analyses, kind: str) -> list[_Record]:
    records: list[_Record] = []
    for run, tests in analyses.label_tests.items():
        if tests.kind == kind:
            records += [{**run._asdict(), **row} for row in tests.rows]
    return records


def _human_ceilings(analyses: Analyses) -> list[_Record]:
    headline = analyses.task.headline
    return [{**run._asdict(), "figure": headline, **ceiling} for run, ceiling in analyses.human_ceilings.items()]


def _cluster_scores(analyses: Analyses) -> Iterator[_Record]:
    for score in analyses.cluster_scores:
        yield {
            **score.run._asdict(),
            "cluster": score.cluster,
            "genre": score.genre,
            analyses.task.headline: score.value,
            "score": score.analysed,
        }


def _excluded(tasks: Tasks) -> list[_Record]:
    reasons = {}
    for task in tasks.values():
        for loaded in task.loaded_runs:
            reasons.update(loaded.run.record.data.participants.get("excluded", {}))
    return [{"participant": participant, "reason": reason} for participant, reason in reasons.items()]


def _fill(sheet: Any, records: Sequence[_Record], alignment: Any = None) -> None:
    columns = list(dict.fromkeys(column for record in records for column in record))
    for number, column in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = _width(column, records)
    sheet.freeze_panes = "A2"
    sheet.append([_cell(sheet, column, font=Font(bold=True)) for column in columns])
    for record in records:
        sheet.append([_cell(sheet, record.get(column), alignment=alignment) for column in columns])


def _width(column: str, records: Sequence[_Record]) -> int:
    values = [column, *(record.get(column) for record in records[:_MEASURED_ROWS])]
    widest = max(len(value) if isinstance(value, str) else _NUMBER_WIDTH for value in values)
    return min(_MOST_WIDTH, widest + 2)


def _cell(sheet: Any, value: Any, font: Any = None, alignment: Any = None) -> Any:
    """Text becomes a cell in which it stays text. Any other value is written as it is."""
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet)
    put_text(cell, value)
    if font:
        cell.font = font
    if alignment:
        cell.alignment = alignment
    return cell
