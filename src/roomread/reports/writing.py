"""Tables as CSV, Markdown and LaTeX, in which users' and models' text stays text."""

import re
from collections.abc import Mapping
from typing import Any

from roomread.analysis.formats import label
from roomread.io.writing import csv_bytes
from roomread.reports.cells import as_text
from roomread.reports.tables import Tables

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


def as_csv(tables: Tables) -> bytes:
    """A figure is three columns, in the unit that its header names."""

    def cells(name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            return {name: value}
        titles = {"value": label(name, value["unit"]), "low": f"{name} low", "high": f"{name} high"}
        scale = 100 if value["unit"] == "fraction" else 1
        return {title: round(value[key] * scale, 6) for key, title in titles.items() if value.get(key) is not None}

    flat = []
    for caption, rows in tables.items():
        units = {name: value["unit"] for row in rows for name, value in row.items() if isinstance(value, Mapping)}
        for row in rows:
            whole = {
                name: {"unit": units[name]} if value is None and name in units else value for name, value in row.items()
            }
            own = {title: each for name, value in whole.items() for title, each in cells(name, value).items()}
            flat.append({"table": caption, **own} if len(tables) > 1 else own)
    return csv_bytes(flat)


def as_markdown(tables: Tables) -> bytes:
    def line(cells: list[str]) -> str:
        escaped = (
            re.sub(r"[\\`*\[\]<>|&~$!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(each)) for each in cells
        )
        return f"| {' | '.join(escaped)} |"

    blocks = []
    for caption, rows in tables.items():
        headers, body, are_numbers = as_text(rows)
        rule = "|" + "".join("---:|" if is_number else "---|" for is_number in are_numbers)
        blocks.append("\n".join([f"### {caption}\n", line(headers), rule, *map(line, body)]))
    return _encoded(blocks)


def as_latex(tables: Tables) -> bytes:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in _one_line(text))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    blocks = []
    for caption, rows in tables.items():
        headers, body, are_numbers = as_text(rows)
        alignment = "".join("r" if is_number else "l" for is_number in are_numbers)
        opening = [r"% Needs \usepackage{booktabs}", r"\begin{table}", rf"\caption{{{escaped(caption)}}}"]
        inside = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(headers), r"\midrule", *map(line, body)]
        blocks.append("\n".join([*opening, *inside, r"\bottomrule", r"\end{tabular}", r"\end{table}"]))
    return _encoded(blocks)


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def _encoded(blocks: list[str]) -> bytes:
    return ("\n\n".join(blocks) + "\n").encode(errors="backslashreplace")
