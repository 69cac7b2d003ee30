"""Opening stored runs read-only, which also works while they are running."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.runs.folder import RUN, RunFolder, runs_in
from roomread.runs.judging import with_verdicts
from roomread.runs.leaving_out import leave_out_together
from roomread.runs.naming import short_names
from roomread.runs.scoring import results_of
from roomread.runs.state import Run, item_hash
from roomread.tasks.base import DatasetRow, Outcome, Task
from roomread.tasks.registry import all_tasks
from roomread.tasks.tables import TableTask

ABLATION, BASE = "ablation.json", "base"


@dataclass
class LoadedRun:
    label: str
    run: Run
    outcomes: Sequence[Outcome]
    #: Whether it is one of an ablation's conditions.
    is_condition: bool = False
    #: Its model's name. `label` is the same, unless other runs have that model too.
    model: str = ""

    @classmethod
    def of(cls, path: Path, label: str | None = None, task: Task | None = None) -> "LoadedRun":
        run = Run.stored(RunFolder(path), task)
        model = run.record.model.name
        return cls(label or model, run, with_verdicts(run, run.outcomes())[0], model=model)

    def refresh(self) -> None:
        """Read the outcomes again, after items were left out."""
        self.outcomes = with_verdicts(self.run, self.run.outcomes())[0]
        vars(self).pop("results", None)

    @property
    def is_baseline(self) -> bool:
        return str((self.run.record.model.identity or {}).get("spec")).startswith("baseline:")

    @property
    def condition_by_inputs(self) -> str:
        """Its condition's name. The base condition, and a run outside any ablation, are named by their inputs."""
        if self.is_condition and self.run.folder.path.name != BASE:
            return self.run.folder.path.name
        return (
            "replies from a file" if self.run.config.imported else " and ".join(self.run.config.inputs) or "no inputs"
        )

    @property
    def condition(self) -> str:
        if self.run.task.names_conditions_by_inputs:
            return self.condition_by_inputs
        return self.run.folder.path.name if self.is_condition else BASE

    def content_of(self, row: DatasetRow) -> str:
        """A hash of an item that is the same in any run."""
        return item_hash({name: value for name, value in row.items() if name not in self.run.task.setting_columns})

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state != "unavailable"]

    @cached_property
    def results(self) -> dict[str, Any]:
        return results_of(self.run)[0]


def each_path(runs: Iterable[str | Path | Sequence[str | Path]]) -> list[str | Path]:
    return [path for each in runs for path in ([each] if isinstance(each, str | Path) else each)]


def open_runs(
    paths: Iterable[str | Path], *, with_short_names: bool = False, unreadable: dict[Path, str] | None = None
) -> dict[str, list[LoadedRun]]:
    """The runs in or under each path, by task. Each is labelled by its model, or by its folder if that is ambiguous.

    With `unreadable`, a damaged run is left out and its error is added there.
    """
    loaded_runs = [loaded for path in paths for loaded in _runs_under(Path(path).expanduser(), unreadable)]
    if not loaded_runs and not unreadable:
        raise InputError("Give at least one run's folder.")
    _level_ablations(loaded_runs)
    names = short_names([loaded.run.record.model for loaded in loaded_runs])
    if with_short_names:
        for loaded, name in zip(loaded_runs, names, strict=True):
            loaded.model, loaded.label = name, loaded.condition if loaded.is_condition else name
    by_task: dict[str, list[LoadedRun]] = {}
    for task in dict.fromkeys([*all_tasks(), *(loaded.run.task.name for loaded in loaded_runs)]):
        if own := [loaded for loaded in loaded_runs if loaded.run.task.name == task]:
            by_task |= _by_benchmark(own) if isinstance(own[0].run.task, TableTask) else {task: own}
    for own in by_task.values():
        ways = [_with_model] if with_short_names else []
        for describe in (*ways, _short_place, lambda loaded: str(loaded.run.folder.path)):
            counts = Counter(loaded.label for loaded in own)
            for loaded in (loaded for loaded in own if counts[loaded.label] > 1):
                loaded.label = describe(loaded)
    return by_task


def _level_ablations(loaded_runs: Sequence[LoadedRun]) -> None:
    """An ablation's conditions may come from several commands, and are still scored on the same items."""
    ablations: dict[Path, list[LoadedRun]] = {}
    for loaded in loaded_runs:
        if loaded.is_condition:
            ablations.setdefault(loaded.run.folder.path.parent, []).append(loaded)
    for conditions in ablations.values():
        before = [loaded.run.record.left_out for loaded in conditions]
        leave_out_together([loaded.run for loaded in conditions])
        for loaded, left_out in zip(conditions, before, strict=True):
            if loaded.run.record.left_out != left_out:
                loaded.refresh()


def _runs_under(root: Path, unreadable: dict[Path, str] | None) -> Iterator[LoadedRun]:
    folders = [root] if RunFolder(root).exists else [each.path for each in runs_in(root)]
    if not folders:
        raise InputError(f"{root} is not a run: it has no {RUN}. Give the folder that was a command's --out.")
    order = (RunFolder(root).read(ABLATION) or {}).get("order", [])
    for folder in sorted(folders, key=lambda each: order.index(each.name) if each.name in order else len(order)):
        try:
            loaded = LoadedRun.of(folder, folder.name if order else None)
        except (InputError, OSError, LookupError, TypeError) as error:
            problem = str(error) if isinstance(error, InputError) else f"{folder} is damaged ({error!r:.100})."
            if unreadable is None:
                raise InputError(problem) from None
            unreadable[folder] = problem
            continue
        loaded.is_condition = bool(order)
        yield loaded


def _by_benchmark(loaded_runs: Sequence[LoadedRun]) -> dict[str, list[LoadedRun]]:
    """Group the runs of a table task by benchmark. Runs belong together if they share an item or read the same file."""
    benchmarks: list[tuple[set[str], list[LoadedRun]]] = []
    for loaded in loaded_runs:
        data = loaded.run.record.data
        marks = {f"{data.source} {data.dataset} {loaded.run.record.split}", *map(item_hash, loaded.run.rows)}
        if not (known := next((each for each in benchmarks if each[0] & marks), None)):
            benchmarks.append(known := (set(), []))
        known[0].update(marks)
        known[1].append(loaded)
    task = loaded_runs[0].run.task.name
    if len(benchmarks) == 1:
        return {task: benchmarks[0][1]}
    names = [f"{task}: {own[0].run.record.data.dataset}" for _, own in benchmarks]
    return {
        name if names.count(name) == 1 else f"{name} {names[: at + 1].count(name)}": own
        for at, (name, (_, own)) in enumerate(zip(names, benchmarks, strict=True))
    }


def _with_model(loaded: LoadedRun) -> str:
    return f"{loaded.model}: {loaded.label}" if loaded.is_condition else loaded.label


def _short_place(loaded: LoadedRun) -> str:
    parts = loaded.run.folder.path.resolve().parts
    own = [part for part in parts if part not in loaded.run.task.name.split("/")] or parts
    return "/".join(own[-2:] if loaded.is_condition else own[-1:])
