"""What a journal's paper reports of one task's runs. Each analysis is made once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from roomread.analysis.estimates import Estimate
from roomread.analysis.scorer import Metric
from roomread.lab.journal import anova
from roomread.lab.journal.anova import ClusterScore, EffectTest, GenreTest, RunName
from roomread.reports.collection import TaskRuns
from roomread.runs.loading import LoadedRun
from roomread.tasks.records import ScoredItem

# Fisher's z of a perfect correlation is infinite.
_HIGHEST_CORRELATION = 0.999


class NamedRun(NamedTuple):
    name: RunName
    loaded: LoadedRun


@dataclass(frozen=True)
class LabelTests:
    """A task's own tests of a model against people, one for each emotion or scale."""

    #: The column that names each row's label.
    kind: Literal["emotion", "scale"]
    #: The rows of the task's table, with `df` and `paired_df` added.
    rows: Sequence[Mapping[str, Any]]

    @property
    def is_paired(self) -> bool:
        """Whether there were enough dialogues for a test that takes them as its units."""
        return any(row["paired_df"] for row in self.rows)

    def never_chosen(self, rows: Iterable[Mapping[str, Any]]) -> list[str]:
        """The emotions among some of its rows that no participant chose for any utterance."""
        if self.kind != "emotion":
            return []
        return [row["emotion"] for row in rows if row["people_mean"] == 0]


@dataclass
class Analyses:
    task: TaskRuns

    @property
    def is_on_fisher_z(self) -> bool:
        return self.task.headline_unit == "correlation"

    @cached_property
    def runs(self) -> list[NamedRun]:
        return named_runs(self.task)

    @cached_property
    def cluster_scores(self) -> list[ClusterScore]:
        """Each cluster's score in each run. One whose score is undefined, as with constant replies, is left out."""
        scores = []
        for run in self.runs:
            scores += self._cluster_scores_of(run)
        return scores

    @cached_property
    def model_by_condition(self) -> list[EffectTest]:
        return anova.model_by_condition([run.name for run in self.runs], self.cluster_scores)

    @cached_property
    def between_genres(self) -> list[GenreTest]:
        return anova.between_genres(self.cluster_scores)

    @cached_property
    def label_tests(self) -> dict[RunName, LabelTests]:
        """For each run that has any."""
        tests_by_run = {name: _label_tests(loaded) for name, loaded in self.runs}
        return {name: tests for name, tests in tests_by_run.items() if tests}

    @property
    def human_ceilings(self) -> dict[RunName, Estimate]:
        """For each run that has one, the headline score's expected value for a second group of raters."""
        ceilings = {}
        for name, loaded in self.runs:
            rows = loaded.results.tables.get("human_ceiling")
            if rows:
                ceilings[name] = rows[-1][self.task.headline]
        return ceilings

    def _cluster_scores_of(self, run: NamedRun) -> list[ClusterScore]:
        scorecard = run.loaded.scorecard
        formula = Metric(run.loaded.task.metric).formula
        items_by_cluster: dict[Any, list[ScoredItem]] = {}
        for item in scorecard.scored:
            items_by_cluster.setdefault(item.cluster, []).append(item)
        scores = []
        for cluster, items in items_by_cluster.items():
            value = formula.compute(**scorecard.columns(items), **scorecard.metric_options).get(self.task.headline)
            if value is not None:
                analysed = _fisher_z(value) if self.is_on_fisher_z else value
                scores.append(ClusterScore(run.name, cluster, _shared_genre(items), value, analysed))
        return scores


def named_runs(task: TaskRuns) -> list[NamedRun]:
    """Each run with its model and condition. Runs that have both in common are told apart by their labels."""
    names = [RunName(loaded.model, loaded.condition_by_inputs) for loaded in task.loaded_runs]
    counts = Counter(names)
    runs = []
    for name, loaded in zip(names, task.loaded_runs, strict=True):
        if counts[name] > 1:
            name = RunName(f"{name.model} ({loaded.label})", name.condition)
        runs.append(NamedRun(name, loaded))
    return runs


def _label_tests(loaded: LoadedRun) -> LabelTests | None:
    tables = loaded.results.tables
    task_rows = tables.get("emotions") or tables.get("scales")
    if not task_rows:
        return None
    rows = []
    for row in task_rows:
        paired_df = None
        if row["paired_t"] is not None:
            paired_df = (row.get("dialogues") or _answered_dialogues(loaded)) - 1
        rows.append({**row, "df": 2 * row["n"] - 2, "paired_df": paired_df})
    return LabelTests("emotion" if "emotion" in rows[0] else "scale", rows)


def _answered_dialogues(loaded: LoadedRun) -> int:
    return len({item.row["dialogue"] for item in loaded.scored if item.prediction is not None})


def _fisher_z(correlation: float) -> float:
    return float(np.arctanh(np.clip(correlation, -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)))


def _shared_genre(items: Iterable[ScoredItem]) -> str | None:
    genres = {item.row.get("genre") for item in items}
    return genres.pop() if len(genres) == 1 else None
