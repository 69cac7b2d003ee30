"""The study's table for each emotion, the human ceiling, and the tidy export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import Any

from roomread.analysis.metrics import metric_file
from roomread.tasks.emotion.distributions import pooled
from roomread.tasks.records import DatasetRow, Outcome, Scorer

_SPLITS = 20


def by_emotion(outcomes: Sequence[Outcome], task: str) -> list[dict[str, Any]]:
    both = [outcome for outcome in outcomes if outcome.prediction and outcome.row[task]]
    if len(both) < 2:
        return []
    names = both[0].row["labels"]
    people = [pooled(outcome.row[task], names) for outcome in both]
    dialogues = [outcome.row["dialogue"] for outcome in both]
    return metric_file("emotion_alignment", "label_tests").compare(
        [o.prediction for o in both], people, names, dialogues
    )


def human_ceiling(outcomes: Sequence[Outcome], task: str, score: Scorer) -> list[dict[str, Any]]:
    """The human ceiling: one half of each utterance's raters against the other half, averaged over many splits."""
    shared = [o for o in outcomes if len({choice["rater"] for choice in o.row[task]}) > 1]
    if len(shared) < 2:
        return []
    random = Random(0)

    def halved(outcome: Outcome) -> Outcome:
        raters = sorted({choice["rater"] for choice in outcome.row[task]})
        half = set(random.sample(raters, len(raters) // 2))
        first, second = ([c for c in outcome.row[task] if (c["rater"] in half) == side] for side in (True, False))
        return replace(outcome, prediction=pooled(first, outcome.row["labels"]), row={**outcome.row, task: second})

    splits = [score(list(map(halved, shared))) for _ in range(_SPLITS)]
    halves = {name: _combined([split[name] for split in splits], fmean) for name in splits[0]}
    # The Spearman-Brown formula gives the expected correlation with a second group of raters of the same size.
    stepped = {
        n: _combined([halves[n]], lambda r: max(-1, 2 * r[0] / (1 + r[0] or 1e-9))) for n in ("spearman", "pearson")
    }
    return [
        {"against_people": "the model", **score(shared)},
        {"against_people": "half of the raters", **halves},
        {"against_people": "a second group of raters (ceiling)", **dict.fromkeys(halves), **stepped},
    ]


def _combined(figures: Sequence[Mapping[str, Any]], combine: Callable[[list[float]], float]) -> dict[str, Any]:
    given = {key: [figure[key] for figure in figures] for key in ("value", "low", "high")}
    return {**{key: None if None in each else combine(each) for key, each in given.items()}, "n": figures[0]["n"]}


def tidy(outcomes: Sequence[Outcome], task: str) -> list[dict[str, Any]]:
    """A row for each utterance and emotion."""
    rows = []
    for outcome in outcomes:
        row = outcome.row
        people = pooled(row[task], row["labels"])
        about = {name: row[name] for name in ("dialogue", "utterance", "speaker", "text", "genre")}
        about |= {"task": task, "state": outcome.state, "raters": len({choice["rater"] for choice in row[task]})}
        for at, (label, group) in enumerate(zip(row["labels"], row["label_groups"], strict=True)):
            shares = {"model": outcome.prediction and outcome.prediction[at], "people": people and people[at]}
            rows.append({**about, "emotion": label, "group": group, **shares})
    return rows


def scale_name(row: DatasetRow) -> str:
    return row["scale"] + (" (predicted)" if row["task"] == "prediction" else "")


def by_scale(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The tests of `by_emotion`, with p adjusted across the scales."""
    from scipy.stats import false_discovery_control

    scales: dict[str, list[Outcome]] = {}
    for outcome in (each for each in outcomes if each.prediction is not None):
        scales.setdefault(scale_name(outcome.row), []).append(outcome)
    rows = []
    for name, own in ((name, own) for name, own in scales.items() if len(own) > 1):
        model, people = [[each.prediction] for each in own], [[fmean(each.row["ratings"])] for each in own]
        dialogues = [each.row["dialogue"] for each in own]
        (row,) = metric_file("emotion_alignment", "label_tests").compare(model, people, [name], dialogues)
        rows.append({"scale": row.pop("emotion"), "dialogues": len(set(dialogues)), **row})
    for key in ("p", "paired_p"):
        if known := [row for row in rows if row[key] is not None]:
            for row, p in zip(known, false_discovery_control([row[key] for row in known]), strict=True):
                row[key] = float(p)
    return rows


def tidy_scales(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """A row for each utterance and scale."""
    return [
        {name: each.row[name] for name in ("dialogue", "utterance", "speaker", "text", "genre")}
        | {"state": each.state, "raters": len(each.row["ratings"]), "scale": scale_name(each.row)}
        | {"model": each.prediction, "people": fmean(each.row["ratings"])}
        for each in outcomes
    ]
