"""Comparisons of runs, paired by item. `to_json` gives what `roomread.compare` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from roomread.analysis.scorer import Metric
from roomread.errors import InputError
from roomread.experiments.differences import Differences, Side, adjust_p_values, differences_between
from roomread.runs.folder import FORMAT
from roomread.runs.loading import LoadedRun, open_runs
from roomread.runs.run_set import RunSet
from roomread.runs.scorecard import positions_by_group
from roomread.tasks.prompts import JUDGE
from roomread.tasks.records import ScoredItem

_Aspect = Literal["task versions", "protocols", "judges or rubrics", "scoring settings"]


@dataclass(frozen=True)
class ScoringMismatch:
    """Two runs were not scored alike."""

    aspect: _Aspect

    def __str__(self) -> str:
        return f"their {self.aspect} differ"


@dataclass(frozen=True)
class ItemMismatch:
    """Two runs did not score the same items."""

    in_base: int
    in_other: int
    in_both: int

    def __str__(self) -> str:
        return f"they scored different items ({self.in_base} and {self.in_other}, with {self.in_both} in both)"


Mismatch = ScoringMismatch | ItemMismatch


@dataclass(frozen=True, kw_only=True)
class RunComparison:
    """One run against the base."""

    #: The run's label.
    run: str
    model: str
    #: The numbers of items and of clusters that both runs scored.
    items: int
    clusters: int
    metrics: Differences
    #: By grouping and group.
    groups: Mapping[str, Mapping[str, Differences]]
    mismatches: Sequence[Mismatch]

    def to_json(self) -> dict[str, Any]:
        document = dict(vars(self))
        del document["mismatches"]  # They stand among the notes of the whole comparison.
        return document


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Some runs of one task, each against the first."""

    task: str
    #: The first run's label.
    base: str
    clustered_by: str
    #: By the score's name, with the headline score first.
    units: Mapping[str, str]
    comparisons: Sequence[RunComparison]
    #: The labels of the runs that lack a reply or a verdict.
    unfinished: Sequence[str]

    @property
    def complete(self) -> bool:
        return not self.unfinished

    @property
    def headline(self) -> str:
        """The name of the main score."""
        return next(iter(self.units))

    @property
    def has_mismatches(self) -> bool:
        return any(compared.mismatches for compared in self.comparisons)

    @property
    def notes(self) -> list[str]:
        """The mismatches and the unfinished runs, in words."""
        notes = []
        for compared in self.comparisons:
            notes += [f"{compared.run} against {self.base}: {mismatch}." for mismatch in compared.mismatches]
        for label in self.unfinished:
            notes.append(f"{label} is unfinished: what it lacks counts as wrong, or leaves a figure out.")
        return notes

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "task": self.task,
            "base": self.base,
            "complete": self.complete,
            "clustered_by": self.clustered_by,
            "units": self.units,
            "metrics": self.comparisons[0].metrics,
            "comparisons": [compared.to_json() for compared in self.comparisons],
            "notes": self.notes,
        }


def compare_runs(paths: Iterable[str | Path], *, allow_mismatch: bool = False) -> RunSet[Comparison]:
    """Each run against the first one of its task. A folder of several runs stands for them all."""
    by_task = open_runs(paths)
    comparisons = {}
    skipped = {}
    for task, loaded_runs in by_task.items():
        if len(loaded_runs) > 1:
            comparisons[task] = compare_loaded(loaded_runs, allow_mismatch=allow_mismatch)
        else:
            skipped[task] = "there is only one run of it"
    if not comparisons:
        raise InputError(f"There are no two runs of one task to compare; there is one each of {', '.join(by_task)}.")
    return RunSet(comparisons, is_group=len(by_task) > 1, skipped=skipped)


def compare_loaded(loaded_runs: Sequence[LoadedRun], *, allow_mismatch: bool = False) -> Comparison:
    """Two or more runs of one task, each against the first."""
    base, *others = loaded_runs
    metric = Metric(base.task.metric)
    comparisons = []
    for other in others:
        pairing = _pair_items(base, other)
        if not allow_mismatch:
            _check_alike(base, other, pairing.mismatches)
        if not pairing.base_items:
            raise InputError(f"{other.label} and {base.label} have no item in common.")
        comparisons.append(_compare_pair(metric, base, other, pairing))
    _adjust_by_table(comparisons)
    return Comparison(
        task=base.task.name,
        base=base.label,
        clustered_by=base.task.cluster_noun,
        units={name: metric.unit(name) for name in comparisons[0].metrics},
        comparisons=comparisons,
        unfinished=[loaded.label for loaded in loaded_runs if _is_unfinished(loaded)],
    )


def compare_facets(loaded: LoadedRun, grouping: str, first: str, second: str) -> Differences:
    """Within one run, the second of two facets minus the first."""
    facets = loaded.scorecard.facets[grouping]
    whole = _side_of(loaded, loaded.scored)
    clusters = [item.cluster for item in loaded.scored]
    metric = Metric(loaded.task.metric)
    differences = differences_between(metric, whole.facet(facets[first]), whole.facet(facets[second]), clusters)
    adjust_p_values([differences])
    return differences


@dataclass(frozen=True)
class _Pairing:
    #: The items that both runs scored, in the same order.
    base_items: Sequence[ScoredItem]
    other_items: Sequence[ScoredItem]
    mismatches: Sequence[Mismatch]


def _pair_items(base: LoadedRun, other: LoadedRun) -> _Pairing:
    base_items = _items_by_content(base)
    other_items = _items_by_content(other)
    shared = [content for content in base_items if content in other_items]

    mismatches: list[Mismatch] = []
    other_scoring = _scoring_of(other)
    for aspect, value in _scoring_of(base).items():
        if value != other_scoring[aspect]:
            mismatches.append(ScoringMismatch(aspect))
    if not len(shared) == len(base_items) == len(other_items):
        mismatches.append(ItemMismatch(len(base_items), len(other_items), len(shared)))
    return _Pairing(
        base_items=[base_items[content] for content in shared],
        other_items=[other_items[content] for content in shared],
        mismatches=mismatches,
    )


def _items_by_content(loaded: LoadedRun) -> dict[str, ScoredItem]:
    return {loaded.content_of(item.row): item for item in loaded.scored}


def _scoring_of(loaded: LoadedRun) -> dict[_Aspect, object]:
    config = loaded.run.config
    judges = {(judge.fingerprint or judge.id, *judge.checkpoints.values()) for judge in loaded.run.record.judges}
    return {
        "task versions": config.task_version,
        "protocols": config.protocol,
        "judges or rubrics": (judges, config.templates.get(JUDGE)),
        "scoring settings": loaded.scorecard.metric_options,
    }


def _check_alike(base: LoadedRun, other: LoadedRun, mismatches: Sequence[Mismatch]) -> None:
    without_judge = [run for run in (base.run, other.run) if run.is_judged and not run.record.judges]
    if len(without_judge) == 1:
        folder = without_judge[0].folder.path
        raise InputError(f"{folder} has no judge yet. Give it the other's with `roomread score`.")
    if mismatches:
        raise InputError(
            f"{other.label} cannot be compared with {base.label}: {'; '.join(map(str, mismatches))}. "
            "Make them alike, or give --allow-mismatch to compare the items that they share."
        )


def _side_of(loaded: LoadedRun, items: Sequence[ScoredItem]) -> Side:
    return Side(loaded.scorecard.columns(items), loaded.scorecard.metric_options)


def _compare_pair(metric: Metric, base: LoadedRun, other: LoadedRun, pairing: _Pairing) -> RunComparison:
    base_side = _side_of(base, pairing.base_items)
    other_side = _side_of(other, pairing.other_items)
    clusters = [item.cluster for item in pairing.base_items]
    overall = differences_between(metric, base_side, other_side, clusters)

    groups: dict[str, dict[str, Differences]] = {}
    for grouping, positions_by_name in positions_by_group(base.task, pairing.base_items).items():
        if len(positions_by_name) == 1:
            continue
        groups[grouping] = {}
        for name, positions in positions_by_name.items():
            group_clusters = [clusters[position] for position in positions]
            within = differences_between(metric, base_side.part(positions), other_side.part(positions), group_clusters)
            groups[grouping][name] = _known_overall(within, overall)
    for grouping, facets in base.scorecard.facets.items():
        groups[grouping] = {}
        for name, options in facets.items():
            within = differences_between(metric, base_side.facet(options), other_side.facet(options), clusters)
            groups[grouping][name] = _known_overall(within, overall)

    return RunComparison(
        run=other.label,
        model=other.run.record.model.name,
        items=len(clusters),
        clusters=len(set(clusters)),
        metrics=overall,
        groups=groups,
        mismatches=pairing.mismatches,
    )


def _known_overall(within_group: Differences, overall: Differences) -> Differences:
    """A score that still lacks verdicts is left out of every group, since the judged items may not be typical."""
    known = {name for name, difference in overall.items() if difference["value"] is not None}
    return {name: difference for name, difference in within_group.items() if name in known}


def _adjust_by_table(comparisons: Sequence[RunComparison]) -> None:
    """The overall differences are one family of tests, and those of all the groups are another."""
    adjust_p_values([compared.metrics for compared in comparisons])
    within_groups: list[Differences] = []
    for compared in comparisons:
        for groups in compared.groups.values():
            within_groups += groups.values()
    adjust_p_values(within_groups)


def _is_unfinished(loaded: LoadedRun) -> bool:
    return any(item.state in ("failed", "missing") or None in item.verdicts for item in loaded.items)
