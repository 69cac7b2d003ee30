"""A dataset that was built, and clips that were fetched."""

from collections.abc import Mapping
from typing import Any

from roomread.cli.printing.tables import table_lines


def built_text(built: Mapping[str, Any]) -> str:
    rows = [[split, *counts.values()] for split, counts in built["splits"].items()]
    table = table_lines(["split", "rows", "clips", "clips copied"], rows)
    return "\n".join([*table, "", f"Open it with datasets.load_dataset({built['out']!r})"])


def fetched_text(clips: Mapping[str, Any]) -> str:
    counts = [f"{len(clips[outcome])} {outcome}" for outcome in ("fetched", "kept", "skipped", "failed")]
    lines = [f"Clips: {', '.join(counts)}."]
    lines += [f"Skipped {name}: {reason}" for name, reason in clips["skipped"].items()]
    lines += [f"Failed {name}: {reason}" for name, reason in clips["failed"].items()]
    for name, reason in clips["no_subtitles"].items():
        lines.append(f"No subtitles for {name}: {reason} To try again, remove its video.")
    lines.append(f"Give {clips['out']} as --media.")
    return "\n".join(lines)
