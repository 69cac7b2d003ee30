"""What the demo found, and what to do next."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from roomread.cli.printing.results import results_text
from roomread.cli.printing.tables import list_lines
from roomread.demo import REAL_BENCHMARK
from roomread.runs.caveats import remark
from roomread.runs.results import Counts, DataSummary, Results, TimedQuestions


def demo_text(demo: Mapping[str, Any]) -> str:
    turns = demo["turn_taking"]
    due_seconds = turns["due_seconds"]
    rows = [(f"  {run['model']}", _first_yes(run["metrics"], due_seconds)) for run in turns["runs"]]
    speaker = turns["target"].capitalize()
    lines = [
        results_text(_results_in(demo)),
        "",
        f"A generated conversation, asked each second. {speaker} is due to speak at {due_seconds} s:",
        *list_lines(rows),
        "",
        f"The generated clips, replies and verdicts are in {demo['folder']}",
        f"Open the report: {demo['report']}",
        "To run the real benchmark:",
        f"  {REAL_BENCHMARK}",
    ]
    return "\n".join(lines)


def _results_in(demo: Mapping[str, Any]) -> Results:
    """The demo's document holds the content of its main run's results.json."""
    values = {field.name: demo[field.name] for field in fields(Results) if field.name in demo}
    values.setdefault("participants", {})
    values["data"] = DataSummary(**demo["data"])
    values["counts"] = Counts(**demo["counts"])
    values["timed_questions"] = TimedQuestions(**demo["timed_questions"])
    values["notes"] = [remark(note) for note in demo["notes"]]
    return Results(**values)


def _first_yes(metrics: Mapping[str, Any], due_seconds: float) -> str:
    """The run has one item, so the first share that is 1 names its outcome."""
    outcomes = [name for name, estimate in metrics.items() if estimate["value"] == 1]
    offset_seconds = metrics["mean_offset_seconds"]["value"]
    if offset_seconds is not None:
        return f"first says yes at {due_seconds + offset_seconds:g} s: {outcomes[0].replace('_', ' ')}"
    return "never says yes" if outcomes[:1] == ["no_response"] else "replies with neither yes nor no"
