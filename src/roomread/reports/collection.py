"""The runs that a report or an export covers, with their comparisons computed once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from roomread.analysis.estimates import Estimates
from roomread.experiments.paired import Comparison, compare_loaded
from roomread.options import BASELINE_PREFIX
from roomread.reports import papers
from roomread.reports.table import Score
from roomread.reports.unlike import Aspect, SetupDifference, differences_in_setup
from roomread.runs.baseline_scores import CHANCE, baseline_scores
from roomread.runs.caveats import Caveat, Code
from roomread.runs.loading import LoadedRun, conditions_by_ablation, open_runs
from roomread.runs.progress import progress
from roomread.runs.scorecard import TaskInfo
from roomread.tasks.benchmark import PlottedRun, PlottedTask


class Origin(Enum):
    """Where a row's scores are from."""

    RUN = auto()
    BASELINE = auto()
    REPORTED = auto()


@dataclass(frozen=True)
class ScoreRow:
    """A model's overall scores on a task."""

    label: str
    origin: Origin
    scores: Mapping[str, Score]
    caveats: Sequence[Caveat] = ()


@dataclass
class TaskRuns:
    """One or more runs of one task."""

    name: str
    loaded_runs: list[LoadedRun]
    allows_mismatch: bool = False
    #: Whether the runs' inputs are a study's conditions, and so differ on purpose.
    varies_inputs: bool = False

    @property
    def info(self) -> TaskInfo:
        return self.loaded_runs[0].task

    @property
    def title(self) -> str:
        """The task's title in a paper's table. A user's own table goes by its name."""
        if self.info.reads_any_table:
            return str(self.loaded_runs[0].run.record.data.dataset)
        return self.info.title

    @property
    def version(self) -> str:
        """The version of the task that the runs have, or several."""
        versions = {str(loaded.run.config.task_version) for loaded in self.loaded_runs}
        return " and ".join(sorted(versions))

    @cached_property
    def units(self) -> dict[str, str]:
        """By the score's name, with the headline score first."""
        units: dict[str, str] = {}
        for loaded in self.loaded_runs:
            units.update(loaded.results.units)
        return units

    @property
    def headline(self) -> str:
        return next(iter(self.units))

    @property
    def headline_unit(self) -> str:
        return self.units[self.headline]

    @property
    def is_papers_data(self) -> bool:
        return all(papers.is_papers_data(loaded.results) for loaded in self.loaded_runs)

    @cached_property
    def setup_differences(self) -> list[SetupDifference]:
        differences = differences_in_setup(self.loaded_runs)
        if self.varies_inputs:
            return [difference for difference in differences if difference.aspect is not Aspect.INPUTS]
        return differences

    @property
    def caveats(self) -> list[Caveat]:
        """What a plot must say of these runs."""
        caveats = []
        for loaded in self.loaded_runs:
            caveats += loaded.results.caveats()
        if self.setup_differences:
            caveats.append(Code.UNLIKE_RUNS.caveat())
        return caveats

    @cached_property
    def plotted(self) -> PlottedTask:
        """What a plot gets of these runs, with the caveats in words."""
        runs = []
        for loaded in self.loaded_runs:
            runs.append(PlottedRun(loaded.label, loaded.run.config, loaded.scored, loaded.results))
        has_other_class = any(loaded.run.record.task_class for loaded in self.loaded_runs)
        return PlottedTask(self.name, self.title, runs, [str(caveat) for caveat in self.caveats], has_other_class)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Every run against the first, if there are several."""
        if len(self.loaded_runs) == 1:
            return []
        return [compare_loaded(self.loaded_runs, allow_mismatch=self.allows_mismatch)]

    @cached_property
    def ablations(self) -> list[Comparison]:
        """The differences within each ablation that the runs are part of."""
        ablations = conditions_by_ablation(self.loaded_runs)
        return [compare_loaded(conditions, allow_mismatch=True) for conditions in ablations if len(conditions) > 1]

    def scores(self, estimates: Estimates) -> dict[str, Score]:
        """Estimates with their units, in the task's order."""
        return {name: Score.of(estimates[name], unit) for name, unit in self.units.items() if name in estimates}

    @cached_property
    def score_rows(self) -> list[ScoreRow]:
        """The runs, then the baselines, and then the paper's rows."""
        rows = []
        for loaded in self.loaded_runs:
            results = loaded.results
            rows.append(ScoreRow(loaded.label, Origin.RUN, self.scores(results.metrics), results.caveats()))
        baselines = self._baselines()
        chance = BASELINE_PREFIX + CHANCE
        if chance in baselines:  # A run of it is only one draw.
            rows = [row for row in rows if row.label != chance]
        labels = {row.label for row in rows}
        for name, estimates in baselines.items():
            if name not in labels:
                rows.append(ScoreRow(name, Origin.BASELINE, self.scores(estimates)))
        return rows + self._reported_rows()

    def _baselines(self) -> dict[str, Estimates]:
        """There are none unless all the runs were scored on the same items."""
        if len({_scored_ids(loaded) for loaded in self.loaded_runs}) > 1:
            return {}
        first = self.loaded_runs[0]
        return baseline_scores(first.run, first.scorecard)

    def _reported_rows(self) -> list[ScoreRow]:
        if not self.is_papers_data:
            return []
        by_model: dict[str, dict[str, Score]] = {}
        for name in self.units:
            for model, score in papers.reported_overall(self.name, name).items():
                by_model.setdefault(model, {})[name] = score
        return [ScoreRow(model, Origin.REPORTED, scores) for model, scores in by_model.items()]


#: By the task's name.
Tasks = Mapping[str, TaskRuns]


def collect(paths: Iterable[str | Path], *, allow_mismatch: bool = False) -> dict[str, TaskRuns]:
    """Open and score the runs in or under each path."""
    by_task = open_runs(paths, with_short_names=True)
    all_runs = []
    for loaded_runs in by_task.values():
        _fit_baselines(loaded_runs)
        all_runs += loaded_runs
    with progress("Scoring", len(all_runs), "runs", delay_seconds=3) as bar:
        for loaded in all_runs:
            _ = loaded.results  # They are computed at their first use, which takes the time that the bar shows.
            bar.update()
    return {name: TaskRuns(name, loaded_runs, allow_mismatch) for name, loaded_runs in by_task.items()}


def versions_of(tasks: Sequence[TaskRuns]) -> str:
    """The version that the tasks share, or else each one's."""
    versions = {task.version for task in tasks}
    if len(versions) == 1:
        return versions.pop()
    return "; ".join(f"{task.title} {task.version}" for task in tasks)


def warnings_on(tasks: Iterable[TaskRuns]) -> list[str]:
    """A sentence for each way in which runs differ. The tasks of which the same would be said share one."""
    tasks = list(tasks)
    titles_by_wording: dict[str, list[str]] = {}
    for task in tasks:
        for difference in task.setup_differences:
            titles_by_wording.setdefault(str(difference), []).append(task.title)
    warnings = []
    for wording, titles in titles_by_wording.items():
        is_of_all_tasks = len(titles) == len(tasks) > 1
        subject = "The runs" if is_of_all_tasks else f"The runs of {', '.join(titles)}"
        warnings.append(f"{subject} differ in {wording}.")
    return warnings


def _scored_ids(loaded: LoadedRun) -> tuple[str, ...]:
    return tuple(item.id for item in loaded.scored)


def _fit_baselines(loaded_runs: Sequence[LoadedRun]) -> None:
    """Score a baseline's run on the items of the models beside it. It opens no clips, so it may have more."""
    id_sets = {frozenset(_scored_ids(loaded)) for loaded in loaded_runs if not loaded.is_baseline}
    if len(id_sets) != 1:
        return
    (models_ids,) = id_sets
    for loaded in loaded_runs:
        ids = set(_scored_ids(loaded))
        if loaded.is_baseline and ids > models_ids:
            loaded.run.record.left_out |= dict.fromkeys(ids - models_ids, "The models beside it were not scored on it.")
            loaded.refresh()
