"""Comparisons as plain dicts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roomread.experiments.paired import compare_loaded, compare_runs
from roomread.runs.loading import LoadedRun, each_path


def compare(*runs: str | Path | Sequence[str | Path], allow_mismatch: bool = False) -> dict[str, Any]:
    return compare_runs(each_path(runs), allow_mismatch=allow_mismatch).to_json()


def differences(loaded_runs: Sequence[LoadedRun], *, allow_mismatch: bool = False) -> dict[str, Any]:
    return compare_loaded(loaded_runs, allow_mismatch=allow_mismatch).to_json()
