"""Stored runs, opened to be read. Nothing is written, so one that is under way can be looked at."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import read_json
from roomread.runs.folder import RUN, RunFolder, runs_in
from roomread.runs.judging import with_verdicts
from roomread.runs.scoring import results_of
from roomread.runs.state import Run
from roomread.tasks.base import Outcome
from roomread.tasks.registry import all_tasks

ABLATION = "ablation.json"


@dataclass
class Reading:
    label: str
    run: Run
    outcomes: Sequence[Outcome]
    #: Whether it is one of an ablation's conditions.
    is_condition: bool = False

    @classmethod
    def of(cls, path: Path, label: str | None = None) -> "Reading":
        run = Run.stored(RunFolder(path))
        return cls(label or run.record["model"]["name"], run, with_verdicts(run, run.outcomes())[0])

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state != "unavailable"]

    @cached_property
    def results(self) -> dict[str, Any]:
        return results_of(self.run)[0]


def open_runs(paths: Iterable[str | Path]) -> dict[str, list[Reading]]:
    """The runs in or under each path, by task. Each goes by its model, or where that is not enough by its folder."""
    by_task: dict[str, list[Reading]] = {}
    for root in (Path(path).expanduser() for path in paths):
        folders = [root] if RunFolder(root).exists else [each.path for each in runs_in(root)]
        if not folders:
            raise InputError(f"{root} is not a run: it has no {RUN}. Give the folder that was a command's --out.")
        order = read_json(root / ABLATION).get("order", []) if (root / ABLATION).is_file() else []
        for folder in sorted(folders, key=lambda each: order.index(each.name) if each.name in order else len(order)):
            reading = Reading.of(folder, folder.name if order else None)
            reading.is_condition = bool(order)
            by_task.setdefault(reading.run.task.name, []).append(reading)
    for readings in by_task.values():
        for describe in (_short_place, lambda reading: str(reading.run.folder.path)):
            counts = Counter(reading.label for reading in readings)
            for reading in (reading for reading in readings if counts[reading.label] > 1):
                reading.label = describe(reading)
    return {name: by_task[name] for name in all_tasks() if name in by_task}


def _short_place(reading: Reading) -> str:
    parts = reading.run.folder.path.resolve().parts
    own = [part for part in parts if part not in reading.run.task.name.split("/")] or parts
    return "/".join(own[-2:] if reading.is_condition else own[-1:])
