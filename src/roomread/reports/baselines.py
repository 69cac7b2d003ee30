"""A task's baselines on a run's own items. Those that need media or a judge are runs of their own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from random import Random
from statistics import fmean
from typing import Any

from roomread.analysis.estimates import Figures
from roomread.errors import SkippableError
from roomread.request import Reply, Request
from roomread.runs.loading import LoadedRun
from roomread.runs.scoring import RunScorer
from roomread.tasks.base import Clip, Config, DatasetRow, Outcome, Task

CHANCE = "random"

# Enough rounds for a steady mean of scores such as correlations, and few enough replies to take a second or two.
_LEAST_ROUNDS, _MOST_ROUNDS, _MOST_REPLIES = 40, 840, 100_000


class _InTurn(Random):
    """In place of a random pick it takes each possibility in turn, one a round, from a random start."""

    def __init__(self, start: Random, turn: "_Turn") -> None:
        super().__init__(start.getrandbits(32) + turn.number)
        self._start, self._turn = start, turn

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        values = range(start) if stop is None else range(start, stop, step)
        self._turn.sizes.add(len(values))
        return values[(self._start.randrange(len(values)) + self._turn.number) % len(values)]

    def randint(self, a: int, b: int) -> int:
        return self.randrange(a, b + 1)

    def choice(self, seq: Any) -> Any:
        return seq[self.randrange(len(seq))]

    def sample(self, population: Any, k: int, **options: Any) -> list[Any]:
        if options:
            return super().sample(population, k, **options)
        left = list(population)
        return [left.pop(self.randrange(len(left))) for _ in range(k)]


@dataclass
class _Turn:
    number: int = 0
    #: How many possibilities the picks have had.
    sizes: set[int] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class _RequestInTurn(Request):
    turn: _Turn = field(default_factory=_Turn, compare=False)

    def random(self) -> Random:
        return _InTurn(super().random(), self.turn)


def baselines_beside(loaded: LoadedRun) -> dict[str, Figures]:
    run, rows = loaded.run, [outcome.row for outcome in loaded.scored]
    task, config = run.task, replace(run.config, inputs=(), transcribed=False, imported=False)
    if run.is_judged or task.files(config) or task.needs_likelihoods(config) or not rows:
        return {}
    clips: dict[str, list[DatasetRow]] = {}
    for row in rows:
        clips.setdefault(row["video_id"], []).append(row)
    requests = [r for own in clips.values() for r in task.requests(Clip(own, all_rows=own), {}, config)]
    baselines, score = {}, RunScorer(run)
    for name, make in task.baselines().items():
        if name in task.baseline_inputs:
            continue
        try:
            answer = make(rows, config)
        except SkippableError:
            continue
        if name == CHANCE:
            figures = _expected(task, config, rows, requests, answer, score)
        else:
            figures = score(_outcomes(task, config, rows, requests, answer))
        baselines[f"baseline:{name}"] = figures
    return baselines


def _outcomes(
    task: Task,
    config: Config,
    rows: Sequence[DatasetRow],
    requests: Sequence[Request],
    answer: Callable[[Request], str],
) -> list[Outcome]:
    replies: dict[str, list[Reply]] = {}
    for request in requests:
        reply = Reply(request.key, answer(request), facts=request.facts)
        for item in request.items:
            replies.setdefault(item, []).append(reply)
    return [Outcome(row, "answered", task.predict(row, replies[row["id"]], config)) for row in rows]


def _expected(
    task: Task,
    config: Config,
    rows: Sequence[DatasetRow],
    requests: Sequence[Request],
    answer: Callable[[Request], str],
    score: RunScorer,
) -> Figures:
    """The mean scores over rounds in which every item gets each answer equally often. They have no interval."""
    turn = _Turn()
    in_turn = [_RequestInTurn(**{f.name: getattr(r, f.name) for f in fields(Request)}, turn=turn) for r in requests]
    outcomes = _outcomes(task, config, rows, in_turn, answer)
    figures = score(outcomes)
    cycle = min(math.lcm(*turn.sizes), _MOST_ROUNDS)
    affordable = max(1, _MOST_REPLIES // len(requests))
    rounds = cycle * max(1, min(math.ceil(_LEAST_ROUNDS / cycle), affordable // cycle))
    if len(requests) > len(rows):  # Samples of one item average out by themselves, and a whole cycle would be slow.
        rounds = min(rounds, affordable)
    values = []
    for turn.number in range(rounds):
        columns = task.columns(_outcomes(task, config, rows, in_turn, answer), config)
        values.append(score.metric.formula.compute(**columns, **score.options))
    for name, figure in figures.items():
        defined = [scores[name] for scores in values if scores.get(name) is not None]
        figure |= {"value": fmean(defined) if defined else None, "low": None, "high": None}
    return figures
