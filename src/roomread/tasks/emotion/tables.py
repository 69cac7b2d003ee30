"""The study's table for each emotion, the human ceiling, and the tidy export."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import Any

from roomread.analysis.estimates import Estimate
from roomread.analysis.metrics import metric_file
from roomread.tasks.emotion.distributions import pooled
from roomread.tasks.records import DatasetRow, Outcome, Scorer

_SPLITS = 20
_UTTERANCE_COLUMNS = ("dialogue", "utterance", "speaker", "text", "genre")

_TableRow = dict[str, Any]


def by_emotion(outcomes: Sequence[Outcome], task: str) -> list[_TableRow]:
    """For each emotion, tests of whether the model gives it more weight than people do."""
    compared = [outcome for outcome in outcomes if outcome.prediction and outcome.row[task]]
    if len(compared) < 2:
        return []
    labels = compared[0].row["labels"]
    model = [outcome.prediction for outcome in compared]
    people = [pooled(outcome.row[task], labels) for outcome in compared]
    dialogues = [outcome.row["dialogue"] for outcome in compared]
    return metric_file("emotion_alignment", "label_tests").compare(model, people, labels, dialogues)


def human_ceiling(outcomes: Sequence[Outcome], task: str, score: Scorer) -> list[_TableRow]:
    """The human ceiling: one half of each utterance's raters against the other half, averaged over many splits."""
    rated_by_several = [outcome for outcome in outcomes if len(_raters(outcome.row, task)) > 1]
    if len(rated_by_several) < 2:
        return []
    random = Random(0)
    splits = []
    for _ in range(_SPLITS):
        halved = [_half_against_half(outcome, task, random) for outcome in rated_by_several]
        splits.append(score(halved))

    halves = {}
    for name in splits[0]:
        halves[name] = _mean_estimate([split[name] for split in splits])
    # Only a correlation can be stepped up to a whole group.
    ceiling: dict[str, Estimate | None] = dict.fromkeys(halves)
    for name in ("spearman", "pearson"):
        ceiling[name] = _stepped_up(halves[name])
    return [
        {"against_people": "the model", **score(rated_by_several)},
        {"against_people": "half of the raters", **halves},
        {"against_people": "a second group of raters (ceiling)", **ceiling},
    ]


def _raters(row: DatasetRow, task: str) -> set[str]:
    return {choice["rater"] for choice in row[task]}


def _half_against_half(outcome: Outcome, task: str, random: Random) -> Outcome:
    """An outcome in which a random half of the raters stands in for the model, and the others are the reference."""
    row = outcome.row
    raters = sorted(_raters(row, task))
    half = set(random.sample(raters, len(raters) // 2))
    choices_of_half = [choice for choice in row[task] if choice["rater"] in half]
    other_choices = [choice for choice in row[task] if choice["rater"] not in half]
    return replace(outcome, prediction=pooled(choices_of_half, row["labels"]), row={**row, task: other_choices})


def _mean_estimate(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(
        value=_mean_of_all([estimate["value"] for estimate in estimates]),
        low=_mean_of_all([estimate["low"] for estimate in estimates]),
        high=_mean_of_all([estimate["high"] for estimate in estimates]),
        n=estimates[0]["n"],
    )


def _mean_of_all(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _stepped_up(half_against_half: Estimate) -> Estimate:
    return Estimate(
        value=_spearman_brown(half_against_half["value"]),
        low=_spearman_brown(half_against_half["low"]),
        high=_spearman_brown(half_against_half["high"]),
        n=half_against_half["n"],
    )


def _spearman_brown(correlation: float | None) -> float | None:
    """From the correlation of two halves, the expected one with a second group of raters of the same size."""
    if correlation is None:
        return None
    if correlation == -1:
        return -1
    return max(-1, 2 * correlation / (1 + correlation))


def tidy(outcomes: Sequence[Outcome], task: str) -> list[_TableRow]:
    """A row for each utterance and emotion."""
    table = []
    for outcome in outcomes:
        row = outcome.row
        model = outcome.prediction
        people = pooled(row[task], row["labels"])
        utterance = {**_utterance_cells(row), "task": task, "state": outcome.state, "raters": len(_raters(row, task))}
        for index, (label, group) in enumerate(zip(row["labels"], row["label_groups"], strict=True)):
            shares = {"model": model[index] if model else None, "people": people[index] if people else None}
            table.append({**utterance, "emotion": label, "group": group, **shares})
    return table


def _utterance_cells(row: DatasetRow) -> _TableRow:
    return {name: row[name] for name in _UTTERANCE_COLUMNS}


def scale_name(row: DatasetRow) -> str:
    return row["scale"] + (" (predicted)" if row["task"] == "prediction" else "")


def by_scale(outcomes: Sequence[Outcome]) -> list[_TableRow]:
    """The tests of `by_emotion`, with p adjusted across the scales."""
    answered_by_scale: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.prediction is not None:
            answered_by_scale[scale_name(outcome.row)].append(outcome)
    table = [_scale_tests(scale, answered) for scale, answered in answered_by_scale.items() if len(answered) > 1]
    _adjust_across_rows(table, "p")
    _adjust_across_rows(table, "paired_p")
    return table


def _scale_tests(scale: str, outcomes: Sequence[Outcome]) -> _TableRow:
    model = [[outcome.prediction] for outcome in outcomes]
    people = [[fmean(outcome.row["ratings"])] for outcome in outcomes]
    dialogues = [outcome.row["dialogue"] for outcome in outcomes]
    (tests,) = metric_file("emotion_alignment", "label_tests").compare(model, people, [scale], dialogues)
    del tests["emotion"]
    return {"scale": scale, "dialogues": len(set(dialogues)), **tests}


def _adjust_across_rows(table: Sequence[_TableRow], column: str) -> None:
    """Replace a column's p values with those that Benjamini and Hochberg's method gives."""
    from scipy.stats import false_discovery_control

    tested = [row for row in table if row[column] is not None]
    if not tested:
        return
    adjusted = false_discovery_control([row[column] for row in tested])
    for row, p in zip(tested, adjusted, strict=True):
        row[column] = float(p)


def tidy_scales(outcomes: Sequence[Outcome]) -> list[_TableRow]:
    """A row for each utterance and scale."""
    return [_tidy_scale(outcome) for outcome in outcomes]


def _tidy_scale(outcome: Outcome) -> _TableRow:
    row = outcome.row
    return {
        **_utterance_cells(row),
        "state": outcome.state,
        "raters": len(row["ratings"]),
        "scale": scale_name(row),
        "model": outcome.prediction,
        "people": fmean(row["ratings"]),
    }
