"""Results as text for a terminal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from roomread.demo import REAL_BENCHMARK

Document = Mapping[str, Any]


def harmless(text: str) -> str:
    """Users' and models' text must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = (c.ljust(w) if at < left else c.rjust(w) for at, (c, w) in enumerate(zip(row, widths, strict=True)))
        return "  ".join(cells).rstrip()

    return list(map(line, rows))


def results(document: Document) -> str:
    if "tasks" not in document:
        return "\n".join(_dry_run(document) if document.get("dry_run") else _scores(document))
    skipped = [f"Skipped {task}: {reason}" for task, reason in document.get("skipped", {}).items()]
    return "\n\n".join([*map(results, document["tasks"].values()), *skipped])


def demo(document: Document) -> str:
    return (
        f"{results(document)}\n\nThe generated clips, replies and verdicts are in {document['folder']}\n"
        f"To run the real benchmark:\n  {REAL_BENCHMARK}"
    )


def tasks(document: Document) -> str:
    blocks = []
    for name, task in document["tasks"].items():
        rows = [
            ("  data", task["data"]),
            ("  split", task["split"]),
            (
                "  inputs",
                f"{', '.join(task['inputs'])} or none (default: {','.join(task['default_inputs']) or 'none'})",
            ),
            ("  metric", task["metric"] + (", which needs --judge" if task["judged"] else "")),
            ("  baselines", ", ".join(f"baseline:{each}" for each in task["baselines"])),
        ]
        for key, setting in task["settings"].items():
            choices = f" ({', '.join(setting['choices'])})" if setting["choices"] else ""
            only = f"; only with --protocol {setting['protocol']}" if setting["protocol"] else ""
            rows.append(("  --set", f"{key}={setting['default']}: {setting['help']}{choices}{only}"))
        blocks.append("\n".join([f"{name}: {task['summary']}", *table(rows, left=2)]))
    return "\n\n".join(blocks)


def doctor(document: Document) -> str:
    rows = [("ok" if check["ok"] else "FAILED", check["name"], check["detail"]) for check in document["checks"]]
    return "\n".join(table(rows, left=3))


def built(document: Document) -> str:
    rows = [(name, *map(str, counts.values())) for name, counts in document["splits"].items()]
    lines = table([("split", "rows", "clips", "clips copied"), *rows])
    return "\n".join([*lines, "", f"Open it with datasets.load_dataset({document['out']!r})"])


def _heading(document: Document) -> list[str]:
    rows = [("task", f"{document['task']} ({document['protocol']} protocol)"), ("model", document["model"])]
    return [*table([*rows, *(("judge", judge) for judge in document["judges"])], left=2), ""]


def _remarks(document: Document) -> list[str]:
    departures = [f"  - {departure}" for departure in document["departures"]]
    return [*document["notes"], *(["Departures from the paper:", *departures] if departures else [])]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def _scores(document: Document) -> list[str]:
    names = list(document["metrics"])
    sections = [("overall", document["metrics"])]
    for grouping, groups in document["groups"].items():
        sections += [(f"{grouping}: {name}", figures) for name, figures in groups.items()]
    sections += [(f"judge: {row['judge']}", row) for row in document["tables"].get("judges", ())]
    rows = [["", "n", *(cell for name in names for cell in (f"{name} %", "95% interval"))]]
    unbounded = False
    for label, figures in sections:
        rows.append([label, str(figures[names[0]]["n"])])
        for figure in (figures[name] for name in names):
            bounds = "-" if figure["low"] is None else f"{_percent(figure['low'])} to {_percent(figure['high'])}"
            rows[-1] += [_percent(figure["value"]), bounds]
        unbounded |= figures[names[0]]["value"] is not None and figures[names[0]]["low"] is None
    counts = document["counts"]
    states = ", ".join(f"{count} {state}" for state, count in counts.items() if count and state != "items")
    marks = [" The run is incomplete."] * (not document["complete"]) + [" The run is partial."] * document["partial"]
    summary = [f"{counts['items']} items on {document['clusters']} clips: {states}.{''.join(marks)}"]
    summary += ["An interval needs five clips or more."] * unbounded
    return [*_heading(document), *table(rows), "", *summary, *_remarks(document)]


def _dry_run(document: Document) -> list[str]:
    lines = [
        *_heading(document),
        f"{document['items']} items: {document['done']} done, {document['unavailable']} unavailable.",
        f"To ask: {document['requests']} requests on {document['clips']} clips, with {document['frames']} frames.",
    ]
    if document["example"]:
        lines += ["", "The first request:", *(f"  | {line}" for line in document["example"].split("\n"))]
    return [*lines, "", *_remarks(document), "Nothing was asked or written."]
