"""Scoring several runs on the same items."""

from collections.abc import Sequence

from roomread.runs.stored_run import StoredRun


def leave_out_together(runs: Sequence[StoredRun]) -> None:
    """Leave an item out of every run if one of them cannot ask it, as when only that one needs a missing clip."""
    usable = [run for run in runs if len(run.record.unavailable) < len(run.items)]
    reasons: dict[str, str] = {}
    for run in usable:
        reasons |= run.record.unavailable
    for run in usable:
        askable = {row["id"] for row in run.items} - run.record.unavailable.keys()
        run.record.left_out = {
            item: f"Another run that it is compared with cannot ask it: {reason}"
            for item, reason in reasons.items()
            if item in askable
        }
