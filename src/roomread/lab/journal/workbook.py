"""Every number of the Word file, unrounded, in one workbook; and the long table for R and SPSS."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from roomread.errors import InputError
from roomread.io.writing import put_text
from roomread.lab.journal import methods
from roomread.lab.journal.analyses import Analyses, Rows
from roomread.reports.collection import TaskRuns, marks_of, warnings_on
from roomread.reports.items import items_of

_SHEET_ROWS = 1_048_575
_SHEETS = {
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


def long_rows(task: TaskRuns) -> Rows:
    """The long table, with column names that R and SPSS accept."""
    rows = []
    for (model, condition), loaded in zip(Analyses(task).cells, task.loaded_runs, strict=True):
        about = {"task": task.name, "model": model, "condition": condition}
        exported = loaded.exports
        for row in exported.get("distributions.csv") or exported.get("scale_means.csv") or ():
            shared = {name: row[name] for name in ("dialogue", "utterance", "speaker", "genre", "state", "raters")}
            measure = {"measure": row.get("emotion") or row["scale"], "kind": row.get("group", "scale")}
            rows.append({**about, **shared, **measure, "model_value": row["model"], "people_value": row["people"]})
        if loaded.task.cluster_column != "dialogue":
            for item in items_of(loaded):
                values = {"model_value": item.prediction, "people_value": item.reference, "score": item.score}
                rows.append({**about, "clip": item.row["video_id"], "item": item.row["id"], **item.groups, **values})
    return rows


def as_workbook(tasks: Mapping[str, TaskRuns]) -> bytes:
    import openpyxl

    every, sheets = [Analyses(task) for task in tasks.values()], {name: list[dict[str, Any]]() for name in _SHEETS}
    for each in every:
        for name, rows in _rows_of(each).items():
            sheets[name] += rows
    people = (loaded.run.record.data.participants for each in every for loaded in each.task.loaded_runs)
    excluded = {name: why for own in people for name, why in own.get("excluded", {}).items()}
    sheets["excluded"] = [{"participant": name, "reason": why} for name, why in excluded.items()]
    if len(sheets["long"]) > _SHEET_ROWS:
        raise InputError("These runs have more rows than a sheet holds. Export fewer, and the rest with --table long.")
    about = [{"about": name, "text": _SHEETS[name]} for name, rows in sheets.items() if rows]
    about += [{"about": "warning", "text": warning} for warning in warnings_on(tasks.values())]
    about += [{"about": heading, "text": text.replace("*", "")} for heading, text in methods.paragraphs(every)]
    book = openpyxl.Workbook(write_only=True)
    for name, rows in {"about": about, **sheets}.items():
        if rows:
            _fill(book.create_sheet(name), rows)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _rows_of(analyses: Analyses) -> dict[str, Rows]:
    task, sheets = analyses.task, dict[str, Rows](scores=[], emotions=[], scales=[])
    for (model, condition), loaded in zip(analyses.cells, task.loaded_runs, strict=True):
        about, results = {"model": model, "condition": condition}, loaded.results
        groups = [("overall", "", results.metrics)]
        groups += [(by, name, own) for by, named in results.groups.items() for name, own in named.items()]
        for by, name, figures in groups:
            own = {**about, "by": by, "group": name}
            sheets["scores"] += [
                {**own, "figure": key, **each, "note": marks_of(results)} for key, each in figures.items()
            ]
        for row in analyses.label_tests(loaded):
            sheets["emotions" if "emotion" in row else "scales"].append({**about, **row})
    sheets |= {"model by condition": analyses.model_by_condition, "genres": analyses.between_genres}
    sheets |= {"human ceiling": analyses.human_ceiling, "by dialogue": analyses.cluster_scores, "long": long_rows(task)}
    return {name: [{"task": task.name, **row} for row in rows] for name, rows in sheets.items()}


def _fill(sheet: Any, rows: Sequence[Mapping[str, Any]]) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    def cell(value: Any, **style: Any) -> Any:
        if not isinstance(value, str):
            return value
        put_text(own := WriteOnlyCell(sheet), value)
        for name, each in style.items():
            setattr(own, name, each)
        return own

    names = list(dict.fromkeys(name for row in rows for name in row))
    for at, name in enumerate(names, 1):
        longest = max(len(name), *(len(own) if isinstance(own := row.get(name), str) else 8 for row in rows[:200]))
        sheet.column_dimensions[get_column_letter(at)].width = min(110, longest + 2)
    sheet.freeze_panes = "A2"
    sheet.append([cell(name, font=Font(bold=True)) for name in names])
    style = {"alignment": Alignment(wrap_text=True, vertical="top")} if sheet.title == "about" else {}
    for row in rows:
        sheet.append([cell(row.get(name), **style) for name in names])
