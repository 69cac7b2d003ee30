"""`roomread.compare`: paired by item, with the clip as the unit."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from roomread.analysis.estimates import Columns, Metric, take
from roomread.analysis.intervals import leave_one_out
from roomread.analysis.metrics import metric_file
from roomread.errors import InputError
from roomread.runs.folder import FORMAT
from roomread.runs.loading import LoadedRun, each_path, open_runs
from roomread.runs.scorecard import positions_by_group
from roomread.tasks.prompts import JUDGE
from roomread.tasks.records import ScoredItem

Differences = dict[str, dict[str, Any]]


def compare(*runs: str | Path | Sequence[str | Path], allow_mismatch: bool = False) -> dict[str, Any]:
    """Each run's difference from the first one of its task. A folder of several runs stands for them all."""
    by_task = open_runs(each_path(runs))
    tasks = {task: differences(own, allow_mismatch=allow_mismatch) for task, own in by_task.items() if len(own) > 1}
    if not tasks:
        raise InputError(f"There are no two runs of one task to compare; there is one each of {', '.join(by_task)}.")
    skipped = dict.fromkeys(by_task.keys() - tasks.keys(), "there is only one run of it")
    return next(iter(tasks.values())) if len(by_task) == 1 else {"format": FORMAT, "tasks": tasks, "skipped": skipped}


def differences(loaded_runs: Sequence[LoadedRun], *, allow_mismatch: bool = False) -> dict[str, Any]:
    base, *others = loaded_runs
    metric, notes, comparisons = Metric(base.task.metric), [], []
    for other in others:
        first, second, mismatches = _paired(base, other)
        unjudged = [each.run for each in (base, other) if each.run.is_judged and not each.run.record.judges]
        if len(unjudged) == 1 and not allow_mismatch:
            raise InputError(f"{unjudged[0].folder.path} has no judge yet. Give it the other's with `roomread score`.")
        if mismatches and not allow_mismatch:
            raise InputError(
                f"{other.label} cannot be compared with {base.label}: {'; '.join(mismatches)}. "
                "Make them alike, or give --allow-mismatch to compare the items that they share."
            )
        if not first:
            raise InputError(f"{other.label} and {base.label} have no item in common.")
        notes += [f"{other.label} against {base.label}: {mismatch}." for mismatch in mismatches]
        comparisons.append({"run": other.label, **_compared(metric, base, first, other, second)})
    _adjust([each["metrics"] for each in comparisons])
    _adjust([figures for each in comparisons for named in each["groups"].values() for figures in named.values()])
    unfinished = [each.label for each in loaded_runs if _is_unfinished(each.items)]
    notes += [f"{label} is unfinished: what it lacks counts as wrong, or leaves a figure out." for label in unfinished]
    names = list(comparisons[0]["metrics"])
    return {
        "format": FORMAT,
        "task": base.task.name,
        "base": base.label,
        "complete": not unfinished,
        "clustered_by": base.task.cluster_noun,
        "units": {name: metric.unit(name) for name in names},
        "metrics": comparisons[0]["metrics"],
        "comparisons": comparisons,
        "notes": notes,
    }


def contrast(loaded: LoadedRun, grouping: str, first: str, second: str) -> Differences:
    """Within one run, the difference between two of its facets, such as basic and complex emotions."""
    outcomes = loaded.scored
    facets, own = loaded.scorecard.facets[grouping], _Side.of(loaded, outcomes)
    clusters = [outcome.cluster for outcome in outcomes]
    found = _differences(
        Metric(loaded.task.metric), own.facet(facets[first]), own.facet(facets[second]), clusters=clusters
    )
    _adjust([found])
    return found


@dataclass(frozen=True)
class _Side:
    columns: Columns
    options: Mapping[str, Any]

    @classmethod
    def of(cls, loaded: LoadedRun, outcomes: Sequence[ScoredItem]) -> "_Side":
        return cls(loaded.scorecard.columns(outcomes), loaded.scorecard.metric_options)

    def part(self, positions: Sequence[int]) -> "_Side":
        return replace(self, columns=take(self.columns, positions))

    def facet(self, options: Mapping[str, Any]) -> "_Side":
        return replace(self, options={**self.options, **options})


def _paired(base: LoadedRun, other: LoadedRun) -> tuple[list[ScoredItem], list[ScoredItem], list[str]]:
    """The items that both runs scored, in the same order, and the ways in which the runs do not match."""

    def by_content(loaded: LoadedRun) -> dict[str, ScoredItem]:
        return {loaded.content_of(outcome.row): outcome for outcome in loaded.scored}

    def scoring(loaded: LoadedRun) -> dict[str, Any]:
        run = loaded.run
        return {
            "their task versions": run.config.task_version,
            "their protocols": run.config.protocol,
            "their judges or rubrics": (
                {(judge.fingerprint or judge.id, *judge.checkpoints.values()) for judge in run.record.judges},
                run.config.templates.get(JUDGE),
            ),
            "their scoring settings": loaded.scorecard.metric_options,
        }

    first, second = by_content(base), by_content(other)
    shared = [key for key in first if key in second]
    mismatches = [f"{name} differ" for name, value in scoring(base).items() if value != scoring(other)[name]]
    if not len(shared) == len(first) == len(second):
        mismatches.append(f"they scored different items ({len(first)} and {len(second)}, with {len(shared)} in both)")
    return [first[key] for key in shared], [second[key] for key in shared], mismatches


def _compared(
    metric: Metric, base: LoadedRun, ours: Sequence[ScoredItem], other: LoadedRun, theirs: Sequence[ScoredItem]
) -> dict[str, Any]:
    first, second = _Side.of(base, ours), _Side.of(other, theirs)
    clusters = [item.cluster for item in ours]
    overall = _differences(metric, first, second, clusters=clusters)
    # A figure that still lacks verdicts is left out of every group, since the judged items may not be representative.
    known = [name for name, each in overall.items() if each["value"] is not None]

    def within(a: _Side, b: _Side, own: Sequence[Hashable]) -> Differences:
        return {name: each for name, each in _differences(metric, a, b, clusters=own).items() if name in known}

    groups = {
        grouping: {
            name: within(first.part(at), second.part(at), [clusters[i] for i in at]) for name, at in named.items()
        }
        for grouping, named in positions_by_group(base.task, ours).items()
        if len(named) > 1
    }
    for grouping, facets in base.scorecard.facets.items():
        groups[grouping] = {
            name: within(first.facet(options), second.facet(options), clusters) for name, options in facets.items()
        }
    model = other.run.record.model.name
    return {
        "model": model,
        "items": len(clusters),
        "clusters": len(set(clusters)),
        "metrics": overall,
        "groups": groups,
    }


def _differences(metric: Metric, first: _Side, second: _Side, *, clusters: Sequence[Hashable]) -> Differences:
    """Each figure's difference, with a jackknife that recomputes both figures without each cluster."""

    def both(positions: Any) -> list[dict[str, float | None]]:
        parts = (side.part(positions.tolist()) for side in (first, second))
        return [metric.formula.compute(**part.columns, **part.options) if len(positions) else {} for part in parts]

    test: Callable[..., dict[str, Any]] = metric_file("paired_difference", "formula").jackknife_test
    contents = list(map(repr, zip(*first.columns.values(), *second.columns.values(), strict=True)))
    before, after = both(np.arange(len(clusters)))
    replicates = leave_one_out(both, clusters, contents)
    masks = [metric.used(side.columns, side.options) for side in (first, second)]
    found = {}
    for name in (name for name in before if name in after):
        used = masks[0][name] | masks[1][name]
        without = [_minus(b.get(name), a.get(name)) for left_out, (a, b) in replicates if used[left_out].any()]
        tested = test(_minus(after[name], before[name]), without, span=metric.span(name))
        found[name] = {"value": tested.pop("difference"), **tested, "n": int(used.sum())}
        found[name] |= {"base": before[name], "other": after[name]}
        if metric.unit(name) == "correlation":
            cells = [int(mask[name].sum()) * _width(side) for mask, side in zip(masks, (first, second), strict=True)]
            found[name] |= _fisher(before[name], after[name], *cells)
    return found


def _width(side: _Side) -> int:
    return len(side.options.get("only") or side.options.get("labels") or [None])


def _fisher(first: float | None, second: float | None, first_cells: int, second_cells: int) -> dict[str, float | None]:
    """Fisher's z test of two correlations. It treats all cells as independent, so its p value is too small."""
    if first is None or second is None or max(abs(first), abs(second)) >= 1 or min(first_cells, second_cells) <= 3:
        return {"fisher_z": None, "fisher_p": None}
    z = (math.atanh(second) - math.atanh(first)) / math.sqrt(1 / (first_cells - 3) + 1 / (second_cells - 3))
    return {"fisher_z": z, "fisher_p": math.erfc(abs(z) / math.sqrt(2))}


def _adjust(family: Sequence[Differences]) -> None:
    """Each figure's p values in a family of comparisons are corrected together."""
    for name in {name for figures in family for name in figures}:
        own = [figures[name] for figures in family if name in figures]
        for each, p in zip(own, metric_file("paired_difference", "formula").holm([e["p"] for e in own]), strict=True):
            each["p_adjusted"] = p


def _minus(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a - b


def _is_unfinished(outcomes: Sequence[ScoredItem]) -> bool:
    return any(outcome.state in ("failed", "missing") or None in outcome.verdicts for outcome in outcomes)
