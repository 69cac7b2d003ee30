"""Tables as CSV, Markdown and LaTeX, in which users' and models' text stays text."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from roomread.analysis.formats import interval, label, number
from roomread.io.writing import csv_bytes
from roomread.reports.cells import as_text, filled_columns

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, these would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
}
_NEW_ROW = r"\\"
# So many scores fit across a page.
_COLUMNS_ACROSS = 5


@dataclass(frozen=True)
class Printed:
    """A table as it is written. A figure among its cells may be marked `is_best`."""

    #: The table's LaTeX label.
    name: str
    caption: str
    rows: list[dict[str, Any]]
    warnings: Sequence[str] = ()
    #: Notes for a reader, which replace the rows' `note` column.
    notes: Sequence[str] = ()
    is_main: bool = False
    #: Such as `1`, or for several tasks `MimeQA 1; PIVOTS Scoring 1`.
    task_version: str = ""

    @property
    def version_note(self) -> list[str]:
        return [f"Task version: {self.task_version}."] if self.task_version else []

    @property
    def shown_rows(self) -> list[dict[str, Any]]:
        return [{**row, "note": ""} for row in self.rows] if self.notes else self.rows


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")


def as_csv(tables: Sequence[Printed]) -> bytes:
    """A table as CSV. A figure takes three columns, in the unit that its header names."""

    def cells(name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            return {name: value}
        titles = {"value": label(name, value["unit"]), "low": f"{name} low", "high": f"{name} high"}
        scale = 100 if value["unit"] == "fraction" else 1
        return {title: round(value[key] * scale, 6) for key, title in titles.items() if value.get(key) is not None}

    flat = []
    for table in tables:
        rows, warning = table.rows, {"warning": " ".join(table.warnings)} if table.warnings else {}
        warning = {"task_version": table.task_version, **warning} if table.task_version else warning
        units = {name: value["unit"] for row in rows for name, value in row.items() if isinstance(value, Mapping)}
        for row in rows:
            whole = {
                name: {"unit": units[name]} if value is None and name in units else value for name, value in row.items()
            }
            own = {title: each for name, value in whole.items() for title, each in cells(name, value).items()}
            flat.append({"table": table.caption, **own, **warning} if len(tables) > 1 else own | warning)
    return csv_bytes(flat)


def as_markdown(tables: Sequence[Printed]) -> bytes:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def cell(text: str, value: Any) -> str:
        first, space, rest = escaped(text).partition(" ")
        return f"**{first}**{space}{rest}" if _is_best(value) else escaped(text)

    blocks = []
    for table in tables:
        rows = table.shown_rows
        (headers, body, are_numbers), names = as_text(rows), filled_columns(rows)
        rule = "|" + "".join("---:|" if is_number else "---|" for is_number in are_numbers)
        lines = [line(list(map(cell, texts, map(row.get, names)))) for texts, row in zip(body, rows, strict=True)]
        heading = f"{'Table:' if table.is_main else '###'} {escaped(table.caption)}\n"
        blocks.append("\n".join([heading, line(list(map(escaped, headers))), rule, *lines]))
        blocks += map(escaped, (*table.notes, *table.version_note, *(f"Warning: {each}" for each in table.warnings)))
    return _encoded(blocks)


def as_latex(tables: Sequence[Printed]) -> bytes:
    blocks = []
    for table in tables:
        opening = [r"% Needs \usepackage{booktabs}", r"\begin{table}", rf"\caption{{{_latex(table.caption)}}}"]
        opening.append(rf"\label{{tab:{slug(table.name.encode('ascii', 'ignore').decode())}}}")
        rows, notes = table.shown_rows, table.notes
        # A note is printed once, under the table.
        if len(shared := {row.get("note") for row in rows}) == 1 and all(shared):
            rows, notes = [{**row, "note": ""} for row in rows], [f"Note: {rows[0]['note']}."]
        inside = [r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        if table.is_main:
            inside += _stacked(rows)
        else:
            headers, body, are_numbers = as_text(rows)
            alignment = "".join("r" if is_number else "l" for is_number in are_numbers)
            inside += _tabular(alignment, [list(map(_latex, cells)) for cells in (headers, *body)])
        if remarks := " ".join([*notes, *table.version_note, *(f"Warning: {each}" for each in table.warnings)]):
            inside.append(rf"\par\smallskip\parbox{{\linewidth}}{{{_latex(remarks)}}}")
        blocks.append("\n".join([*opening, *inside, r"\end{table}"]))
    return _encoded(blocks)


def _stacked(rows: list[dict[str, Any]]) -> list[str]:
    """Each interval stands under its score, and the columns that do not fit across a page go on underneath."""

    def stack(*lines: str) -> str:
        return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{_NEW_ROW.join(lines)}\end{{tabular}}"

    def cell(figure: Mapping[str, Any] | None) -> str:
        if figure is None or figure["value"] is None:
            return "--"
        value = number(figure["value"], figure["unit"]).replace("-", "$-$")
        value = rf"\textbf{{{value}}}" if _is_best(figure) else value
        bounds = interval(figure, figure["unit"]).replace("-", "$-$").replace(" to ", ", ")
        return value if figure["low"] is None else stack(value, rf"{{\scriptsize [{bounds}]}}")

    (model, _), *columns = filled_columns(rows).items()
    blocks, lines = math.ceil(len(columns) / _COLUMNS_ACROSS), []
    for block in range(blocks):
        own = dict(columns[block * len(columns) // blocks : (block + 1) * len(columns) // blocks])
        headers = [stack(*map(_latex, _header_lines(name, first["unit"]))) for name, first in own.items()]
        body = [[_latex(row[model]), *(cell(row[name]) for name in own)] for row in rows]
        if block:
            lines.append(r"\par\medskip")
        lines += _tabular("l" + "c" * len(own), [[model, *headers], *body])
    return lines


def _header_lines(name: str, unit: str) -> list[str]:
    *lines, last = textwrap.wrap(name, 11, break_long_words=False, break_on_hyphens=False)
    return [*lines, label(last, unit)]


def _tabular(alignment: str, rows: Sequence[Sequence[str]]) -> list[str]:
    header, *body = (f"{' & '.join(cells)} {_NEW_ROW}" for cells in rows)
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def _is_best(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value.get("is_best"))


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def _encoded(blocks: list[str]) -> bytes:
    return ("\n\n".join(blocks) + "\n").encode(errors="backslashreplace")
