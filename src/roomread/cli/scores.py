"""A run's results as text."""

from collections.abc import Mapping

from roomread.analysis.formats import cell, counted, interval, label, number
from roomread.cli.text import Document, table

_FIGURES_ACROSS = 2
_JUDGE_FIGURES_ACROSS = 3


def heading(document: Document) -> list[str]:
    version = f", version {document['task_version']}" if "task_version" in document else ""
    rows = [("task", f"{document['task']} ({document['protocol']} protocol){version}"), ("model", document["model"])]
    if document.get("interface"):
        asr = document["settings"].get("asr")
        rows.append(("interface", document["interface"] + (f", with a transcript by {asr}" if asr else "")))
    judges = document["judges"]
    rows += [("judge" if len(judges) == 1 else f"judge {at}", judge) for at, judge in enumerate(judges, 1)]
    return [*table(rows, left=2), ""]


def remarks(document: Document) -> list[str]:
    departures = [f"  - {departure}" for departure in document["departures"]]
    return [*document["notes"], *(["Departures from the paper:", *departures] if departures else [])]


def scores(document: Document) -> list[str]:
    metrics, units = document["metrics"], document["units"]
    # A grouping with a single group would only repeat the overall figures.
    groupings = {by: groups for by, groups in document["groups"].items() if list(groups.values()) != [metrics]}
    sections = [(f"{by}: {name}", each) for by, groups in groupings.items() for name, each in groups.items()]
    blocks = []
    if len(metrics) > _FIGURES_ACROSS:
        blocks.append(figure_rows(metrics, units))
    else:
        sections.insert(0, ("overall", metrics))
    if sections and any(figure["value"] is not None for figure in metrics.values()):
        blocks.append(_across(sections, document["group_figures"], units))
    for name, rows in document["tables"].items():
        if name == "judges":
            shown = [n for n in metrics if len({row[n]["value"] for row in rows}) > 1] or list(metrics)
            blocks.append(_across([(f"judge: {r['judge']}", r) for r in rows], shown[:_JUDGE_FIGURES_ACROSS], units))
        elif rows:
            blocks.append(named_table(name, rows, units))
    return [*heading(document), *(line for block in blocks for line in (*block, "")), *_summary(document)]


def figure_rows(metrics: Document, units: Mapping[str, str], title: str = "overall") -> list[str]:
    rows = [
        (label(name, units[name]), str(each["n"]), number(each["value"], units[name]), interval(each, units[name]))
        for name, each in metrics.items()
    ]
    return table([(title, "n", "value", "95% interval"), *rows])


def named_table(name: str, rows: list[Document], units: Mapping[str, str]) -> list[str]:
    columns = {
        key: units.get(key, "number") if isinstance(value, Mapping) else "number" for key, value in rows[0].items()
    }
    body = [[cell(row.get(key), unit) for key, unit in columns.items()] for row in rows]
    lines = table([[label(key, unit) for key, unit in columns.items()], *body])
    return [f"{name.replace('_', ' ').capitalize()}:", *(f"  {line}" for line in lines)]


def profile(tasks: Mapping[str, Document]) -> list[str]:
    """Each task's headline side by side, such as SocialOmni's who, when and how. No score combines them."""
    rows = []
    for task, results in tasks.items():
        for name, figure in list(results.get("metrics", {}).items())[:1]:
            unit = results["units"][name]
            shown = (str(figure["n"]), number(figure["value"], unit), interval(figure, unit))
            rows.append((task, label(name, unit), *shown))
    return ["\n".join(table([("profile", "", "n", "value", "95% interval"), *rows], left=2))] if len(rows) > 1 else []


def _across(sections: list[tuple[str, Document]], names: list[str], units: Mapping[str, str]) -> list[str]:
    rows = [["", "n", *(title for name in names for title in (label(name, units[name]), "95% interval"))]]
    for title, figures in sections:
        rows.append([title, str(figures[names[0]]["n"])])
        for name in names:
            rows[-1] += [number(figures[name]["value"], units[name]), interval(figures[name], units[name])]
    return table(rows)


def _summary(document: Document) -> list[str]:
    counts, clusters = document["counts"], document["clustered_by"]
    states = ", ".join(f"{count} {state}" for state, count in counts.items() if count and state != "items")
    lines = [f"{counted(counts['items'], 'items')} on {counted(document['clusters'], clusters)}: {states}."]
    if not document["complete"]:
        lines[0] += " The run is incomplete."
    if document["partial"]:
        lines[0] += " The run is partial."
    everything = [document["metrics"], *(each for groups in document["groups"].values() for each in groups.values())]
    headlines = (next(iter(figures.values())) for figures in everything)
    if any(figure["value"] is not None and figure["low"] is None for figure in headlines):
        lines.append(f"An interval needs five {clusters} or more.")
    for name, usage in {"": document["usage"], **document["usage"].get("judges", {})}.items():
        if "input_tokens" in usage and (not name or "price" in usage):
            price = f", for {usage['price']:.2f} at your prices" if "price" in usage else ""
            tokens = f"{usage['input_tokens']:,} in and {usage.get('output_tokens', 0):,} out"
            lines.append(f"Tokens{f' of {name}' if name else ''}: {tokens}{price}.")
    lines += [f"The run's folder holds {name}." for name in document["files"]]
    return [*lines, *remarks(document)]
