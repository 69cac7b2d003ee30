"""The runs that a report or an export covers, with their comparisons computed once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from roomread.experiments.comparing import differences
from roomread.reports import papers
from roomread.reports.unlike import differences_in_setup
from roomread.runs.baseline_scores import CHANCE, baseline_scores
from roomread.runs.caveats import in_words
from roomread.runs.loading import LoadedRun, open_runs
from roomread.runs.progress import progress
from roomread.runs.results import Results
from roomread.tasks.benchmark import PlottedRun, PlottedTask

RUN, BASELINE, REPORTED = "run", "baseline", "reported"


@dataclass(frozen=True)
class ScoreRow:
    """A row of a task's scores. Each figure carries its `unit`."""

    label: str
    kind: str
    figures: Mapping[str, Mapping[str, Any]]
    #: The caveats that must be shown with it.
    marks: str = ""


@dataclass
class TaskRuns:
    name: str
    loaded_runs: list[LoadedRun]
    allows_mismatch: bool = False
    #: Whether the runs' inputs are a study's conditions, and so differ on purpose.
    varies_inputs: bool = False

    @property
    def is_own_table(self) -> bool:
        return self.loaded_runs[0].task.reads_any_table

    @property
    def title(self) -> str:
        """The task's title in a paper's table."""
        run = self.loaded_runs[0].run
        return str(run.record.data.dataset) if self.is_own_table else run.task_info.title

    @property
    def version(self) -> str:
        """The version of the task that the runs have, or several."""
        return " and ".join(sorted({str(loaded.run.config.task_version) for loaded in self.loaded_runs}))

    @cached_property
    def unlike(self) -> list[str]:
        found = differences_in_setup(self.loaded_runs)
        return [each for each in found if not (self.varies_inputs and each.startswith("inputs"))]

    @property
    def caveats(self) -> list[str]:
        """What a plot must say of these runs."""
        marks = [str(caveat) for loaded in self.loaded_runs for caveat in loaded.results.caveats()]
        return [*marks, "the runs are not alike"] if self.unlike else marks

    @cached_property
    def plotted(self) -> PlottedTask:
        runs = [PlottedRun(r.label, r.run.config, r.scored, r.results) for r in self.loaded_runs]
        has_other_class = any(loaded.run.record.task_class for loaded in self.loaded_runs)
        return PlottedTask(self.name, self.title, runs, self.caveats, has_other_class)

    @cached_property
    def comparisons(self) -> list[dict[str, Any]]:
        """Every run against the first."""
        return [differences(self.loaded_runs, allow_mismatch=self.allows_mismatch)] if len(self.loaded_runs) > 1 else []

    @property
    def units(self) -> dict[str, str]:
        return {name: unit for loaded in self.loaded_runs for name, unit in loaded.results.units.items()}

    @property
    def headline(self) -> str:
        return next(iter(self.units))

    @property
    def is_papers_data(self) -> bool:
        return all(
            papers.is_papers_data(r.task, r.counts.items, r.partial, r.data.kind)
            for r in (loaded.results for loaded in self.loaded_runs)
        )

    def with_units(self, figures: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        return {name: {**figures[name], "unit": unit} for name, unit in self.units.items() if figures.get(name)}

    @cached_property
    def entries(self) -> list[ScoreRow]:
        entries = [
            ScoreRow(r.label, RUN, self.with_units(r.results.metrics), marks_of(r.results)) for r in self.loaded_runs
        ]
        if len({tuple(outcome.row["id"] for outcome in loaded.scored) for loaded in self.loaded_runs}) == 1:
            own = baseline_scores(self.loaded_runs[0].run, self.loaded_runs[0].scorecard).items()
            chance = f"baseline:{CHANCE}"
            if chance in dict(own):  # A run of it is only one draw.
                entries = [entry for entry in entries if entry.label != chance]
            known = {entry.label for entry in entries}
            entries += [
                ScoreRow(name, BASELINE, self.with_units(figures)) for name, figures in own if name not in known
            ]
        reported: dict[str, dict[str, Any]] = {}
        if self.is_papers_data:
            for name in self.units:
                for model, figure in papers.reported_overall(self.name, name).items():
                    reported.setdefault(model, {})[name] = figure
        return entries + [ScoreRow(model, REPORTED, figures) for model, figures in reported.items()]

    @cached_property
    def ablations(self) -> list[dict[str, Any]]:
        """The differences within each ablation that the runs are part of."""
        by_folder: dict[Path, list[LoadedRun]] = {}
        for loaded in (loaded for loaded in self.loaded_runs if loaded.is_condition):
            by_folder.setdefault(loaded.run.folder.path.parent, []).append(loaded)
        return [differences(own, allow_mismatch=True) for own in by_folder.values() if len(own) > 1]


def collect(paths: Iterable[str | Path], *, allow_mismatch: bool = False) -> dict[str, TaskRuns]:
    by_task = open_runs(paths, with_short_names=True)
    for own in by_task.values():
        _fit_baselines(own)
    loaded_runs = [loaded for own in by_task.values() for loaded in own]
    with progress("Scoring", len(loaded_runs), "runs", delay_seconds=3) as bar:
        for loaded in loaded_runs:
            bar.update(bool(loaded.results))
    return {name: TaskRuns(name, own, allow_mismatch) for name, own in by_task.items()}


def _fit_baselines(loaded_runs: Sequence[LoadedRun]) -> None:
    """Score a baseline's run on the items of the models beside it. It opens no clips, so it may have more."""
    scored = {frozenset(outcome.row["id"] for outcome in r.scored) for r in loaded_runs if not r.is_baseline}
    if len(scored) != 1:
        return
    (items,) = scored
    for loaded in loaded_runs:
        own = {outcome.row["id"] for outcome in loaded.scored}
        if loaded.is_baseline and own > items:
            loaded.run.record.left_out |= dict.fromkeys(own - items, "The models beside it were not scored on it.")
            loaded.refresh()


def versions_of(tasks: Sequence[TaskRuns]) -> str:
    """The version that the tasks share, or else each one's."""
    versions = {task.version for task in tasks}
    return versions.pop() if len(versions) == 1 else "; ".join(f"{task.title} {task.version}" for task in tasks)


def warnings_on(tasks: Iterable[TaskRuns]) -> list[str]:
    """Each way in which runs differ, once."""
    tasks, titles = list(tasks), dict[str, list[str]]()
    for task in tasks:
        for difference in task.unlike:
            titles.setdefault(difference, []).append(task.title)
    return [
        f"The runs {'' if len(own) == len(tasks) > 1 else 'of ' + ', '.join(own) + ' '}differ in {difference}."
        for difference, own in titles.items()
    ]


def marks_of(results: Results, *, for_ranking: bool = False) -> str:
    return in_words(results.caveats(for_ranking=for_ranking))
