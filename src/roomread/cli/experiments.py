"""Comparisons, ablations, judge checks and fine-tuning as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from roomread.analysis.formats import cell, counted, interval, label, number
from roomread.cli import printing
from roomread.cli.scores import figure_rows, named_table
from roomread.cli.text import Document, table

_KEY = (
    "A difference is the run minus the base, paired by item. Go by p: it is corrected for the number of comparisons\n"
    "in its table, and the intervals are not. Detectable is the smallest true difference that this data would show\n"
    "four times in five."
)
_FISHER_KEY = "Fisher's z test treats the items as independent, so its p is only exploratory."


def comparison(document: Document) -> str:
    shown = _each_task(document, lambda each: [*_differences(each, with_groups=True), *each["notes"]])
    return "\n".join([shown, *(f"Wrote {file}" for file in document.get("files", ()))])


def ablation(document: Document) -> str:
    if any(each.get("dry_run") for each in document.get("tasks", {}).values()):
        return printing.results(document)
    return _each_task(document, _conditions)


def finetuning(document: Document) -> str:
    if "held_out" in document:
        held_out = "; ".join(", ".join(part) for part in document["held_out"])
        return f"{printing.results(document)}\n\nThe videos to hold out: {held_out}"
    compared = [document, *document["transfer"].values()]
    lines = [line for each in compared for line in (*_differences(each), *each["notes"])]
    return "\n".join([*lines, _KEY, "", *(f"Give {adapter} as --model." for adapter in document["adapters"])])


def judge_check(document: Document) -> str:
    lines = [f"judge  {judge}" for judge in document["judges"]]
    if document["metrics"]:
        lines += ["", *figure_rows(document["metrics"], document["units"], "against people"), ""]
    lines += ["Bias is the judge's mean minus people's, so a lenient judge has a positive one."]
    for row in (worst := document["tables"]["disagreements"]):
        if row is worst[0]:
            lines += ["", "The worst disagreements:"]
        lines.append(f"  {row['row']}: people {_said(row['people'])}, the judge {_said(row['judge'])}")
        lines += [f"    {name}: {' '.join(row[name].split())[:110]}" for name in ("question", "reference", "candidate")]
    return "\n".join([*lines, *(["", *document["notes"]] if document["notes"] else [])])


def _said(verdict: Any) -> str:
    return ("no", "yes")[verdict] if isinstance(verdict, bool) else f"{verdict:g}"


def _each_task(document: Document, show: Any) -> str:
    tasks = document.get("tasks", {"": document})
    skipped = [f"Skipped {task}: {why}" for task, why in document["skipped"].items()] if "tasks" in document else []
    figures = [figure for each in tasks.values() for own in each["comparisons"] for figure in own["metrics"].values()]
    key = [_KEY + (f" {_FISHER_KEY}" if any("fisher_z" in each for each in figures) else "")] if figures else []
    return "\n\n".join([*("\n".join(show(each)).rstrip() for each in tasks.values()), *skipped, *key])


def _conditions(document: Document) -> list[str]:
    names = document.get("names", {})
    document = {**document, "base": names.get(document["base"], document["base"])}
    name, unit = next(iter(document["units"].items()))
    rows = [(f"{document['task']}", "n", label(name, unit), "95% interval", "unparsed")]
    for condition, results in document["conditions"].items():
        figure = results["metrics"][name]
        shown = (
            str(figure["n"]),
            number(figure["value"], unit),
            interval(figure, unit),
            str(results["counts"]["unparsed"]),
        )
        rows.append((names.get(condition, condition) + (" (unfinished)" if not results["complete"] else ""), *shown))
    lines = [
        *table(rows),
        "",
        *(_differences(document, with_groups="kind", headline_only=True) if document["comparisons"] else ()),
    ]
    for title, own in document["tables"].items():
        if "metrics" in own[0]:
            pairs = [(names.get(each["run"], each["run"]), name, each["metrics"][name]) for each in own]
            lines += [
                f"{title.replace('_', ' ').capitalize()}:",
                *_rows(pairs, document["units"], ("basic", "complex")),
                "",
            ]
        else:
            lines += [*named_table(title, own, document["units"]), ""]
    return [
        *lines,
        *(f"Skipped {condition}: {why}" for condition, why in document["skipped"].items()),
        *document["notes"],
    ]


def _differences(document: Document, *, with_groups: bool | str = False, headline_only: bool = False) -> list[str]:
    """`with_groups` may name the one grouping to show."""
    from roomread.analysis.intervals import MIN_CLUSTERS

    units, comparisons = document["units"], document["comparisons"]
    names = list(units)[:1] if headline_only else list(units)
    overall = [
        (each["run"], name, each["metrics"][name]) for name in names for each in comparisons if name in each["metrics"]
    ]
    grouped = [
        (f"{each['run']}, {by}: {group}", names[0], figures[names[0]])
        for each in comparisons
        for by, named in each["groups"].items()
        for group, figures in named.items()
        if with_groups in (True, by) and names[0] in figures
    ]
    first = comparisons[0]
    extent = f"{counted(first['items'], 'items')} and {counted(first['clusters'], document['clustered_by'])}"
    lines = [f"{document['task']}: against {document['base']}, on {extent}"]
    lines += [line for rows in (overall, grouped) if rows for line in (*_rows(rows, units), "")]
    if first["clusters"] < MIN_CLUSTERS:
        lines.append(f"An interval and p need five {document['clustered_by']} or more.")
    return lines


def _rows(
    rows: Sequence[tuple[str, str, Document]], units: Mapping[str, str], sides: Sequence[str] = ("base", "run")
) -> list[str]:
    has_fisher = any("fisher_z" in figure for *_, figure in rows)
    lines = [["", "", *sides, "difference", "95% interval", "p", "detectable"]]
    if has_fisher:
        lines[0] += ["Fisher's z", "its p"]
    for title, name, figure in rows:
        unit = units[name]
        line = [title, label(name, unit), *(number(figure[key], unit) for key in ("base", "other", "value"))]
        line += [interval(figure, unit), cell(figure["p_adjusted"]), number(figure["detectable"], unit)]
        if has_fisher:
            line += [cell(figure.get("fisher_z")), cell(figure.get("fisher_p"))]
        lines.append(line)
    return table(lines, left=2)
