"""The runs that one command made, scored or verified."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from roomread.analysis.formats import label
from roomread.cli.printing.results import dry_run_text, results_text
from roomread.cli.printing.tables import INTERVAL, table_lines, value_and_interval
from roomread.runs.dry_run import DryRun
from roomread.runs.results import Results
from roomread.runs.run_set import RunSet

if TYPE_CHECKING:
    from roomread.community.verifying import Verified


def runs_text(runs: RunSet[Results | DryRun]) -> str:
    blocks = []
    scored = {}
    for name, run in runs.by_name.items():
        if isinstance(run, DryRun):
            blocks.append(dry_run_text(run))
        else:
            blocks.append(results_text(run))
            scored[name] = run
    if len(scored) > 1:
        blocks.append(_profile(scored))
    for name, reason in (runs.skipped or {}).items():
        blocks.append(f"Skipped {name}: {reason.removeprefix(f'{name}: ')}")
    return "\n\n".join(blocks)


def verified_text(submissions: "RunSet[Verified]") -> str:
    results = {name: verified.results for name, verified in submissions.by_name.items()}
    return runs_text(RunSet(results, submissions.is_group))


def _profile(by_name: Mapping[str, Results]) -> str:
    """Each task's headline side by side, such as SocialOmni's who, when and how. No score combines them."""
    rows = []
    for name, results in by_name.items():
        estimate = results.metrics[results.headline]
        unit = results.units[results.headline]
        rows.append([name, label(results.headline, unit), estimate["n"], *value_and_interval(estimate, unit)])
    return "\n".join(table_lines(["profile", "", "n", "value", INTERVAL], rows, text_columns=2))
