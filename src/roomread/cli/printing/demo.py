"""What the demo found, and what to do next."""

from roomread.analysis.estimates import Estimates
from roomread.cli.printing.results import results_text
from roomread.cli.printing.tables import list_lines
from roomread.demo import REAL_BENCHMARK
from roomread.demo.first_run import Demo
from roomread.demo.turns import DUE_SECONDS, TARGET


def demo_text(demo: Demo) -> str:
    rows = [(f"  {results.model}", _first_yes(results.metrics)) for results in demo.streams]
    speaker = TARGET.capitalize()
    lines = [
        results_text(demo.mimeqa),
        "",
        f"A generated conversation, asked each second. {speaker} is due to speak at {DUE_SECONDS} s:",
        *list_lines(rows),
        "",
        f"The generated clips, replies and verdicts are in {demo.folder}",
        f"Open the report: {demo.report}",
        "To run the real benchmark:",
        f"  {REAL_BENCHMARK}",
    ]
    return "\n".join(lines)


def _first_yes(metrics: Estimates) -> str:
    """The run has one item, so the first share that is 1 names its outcome."""
    outcomes = [name for name, estimate in metrics.items() if estimate["value"] == 1]
    offset_seconds = metrics["mean_offset_seconds"]["value"]
    if offset_seconds is not None:
        return f"first says yes at {DUE_SECONDS + offset_seconds:g} s: {outcomes[0].replace('_', ' ')}"
    return "never says yes" if outcomes[:1] == ["no_response"] else "replies with neither yes nor no"
