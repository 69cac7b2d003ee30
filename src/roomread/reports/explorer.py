"""The report's list of items: one card an item, with every run's answer to it."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from roomread.analysis.formats import cell, label
from roomread.reports.collection import TaskRuns
from roomread.reports.items import Item, items_of
from roomread.reports.views import View
from roomread.runs.shown import frames_within

_LONGEST_REPLY, _LONGEST_PROMPT = 1500, 6000
_WITHOUT_ANSWER = ("unjudged", "failed", "missing", "unavailable")


@dataclass
class RunAnswer:
    #: The run's place among the task's.
    run: int
    item: Item
    view: View

    @property
    def has_no_frame_in_span(self) -> bool:
        span, frames = self.item.span, self.view.frame_seconds
        return bool(span and frames and not frames_within(span, frames))


@dataclass
class Shared:
    """Numbers the values that many answers share, so that the page holds each only once."""

    numbers: dict[Hashable, int] = field(default_factory=dict)

    def number(self, value: Hashable) -> int:
        return self.numbers.setdefault(value, len(self.numbers))


class Explorer:
    def __init__(self, task: TaskRuns) -> None:
        self._task = task
        #: Items are paired by their content, since ids may depend on the data's order.
        self.cards: dict[str, list[RunAnswer]] = {}
        self._by_run: list[list[RunAnswer]] = []
        for at, loaded in enumerate(task.loaded_runs):
            self._by_run.append([RunAnswer(at, item, View.of(loaded.run, item.row)) for item in items_of(loaded)])
            for answer in self._by_run[-1]:
                self.cards.setdefault(loaded.content_of(answer.item.row), []).append(answer)
        pairs = (pair for own in self._by_run for answer in own for pair in answer.item.groups.items())
        self.groups = {pair: str(at) for at, pair in enumerate(dict.fromkeys(pairs))}

    @property
    def count(self) -> int:
        return sum(map(len, self._by_run))

    def queues(self) -> list[list[View]]:
        """Each run's views in the order in which they get thumbnails: wrong answers first, starting with the worst
        group.
        """
        queues = []
        for loaded, answers in zip(self._task.loaded_runs, self._by_run, strict=True):
            scores = {
                (by, name): figures[self._task.headline]["value"] or 0
                for by, named in loaded.results.groups.items()
                for name, figures in named.items()
            }
            ranks = [
                (
                    each.item.outcome == "right",
                    min((scores.get(pair, 0) for pair in each.item.groups.items()), default=0),
                )
                for each in answers
            ]
            queues.append([answers[at].view for at in sorted(range(len(answers)), key=ranks.__getitem__)])
        return queues

    def group_table(self) -> dict[str, Any]:
        """The headline figure of each group that has items, with a column for each run."""
        name, unit = self._task.headline, self._task.units[self._task.headline]
        results = [loaded.results.groups for loaded in self._task.loaded_runs]
        rows = []
        pairs = dict.fromkeys((by, group) for own in results for by in own for group in own[by])
        for by, group in pairs:
            figures = [own.get(by, {}).get(group, {}).get(name) for own in results]
            if (by, group) in self.groups:
                row = {"number": self.groups[by, group], "by": by, "name": group}
                rows.append({**row, "cells": [cell(each, unit) for each in figures]})
        return {"figure": label(name, unit), "rows": rows}

    def context(self, frames: Shared, prompts: Shared) -> dict[str, Any]:
        cards = [self._card(answers, frames, prompts) for answers in self.cards.values()]
        return {
            "cards": cards,
            "outcomes": [
                name for name, _ in Counter(a.item.outcome for own in self._by_run for a in own).most_common()
            ],
            "disagreements": sum(card["is_disputed"] for card in cards),
            "has_unseen": any(answer.has_no_frame_in_span for own in self._by_run for answer in own),
        }

    def _card(self, answers: Sequence[RunAnswer], frames: Shared, prompts: Shared) -> dict[str, Any]:
        item, groups = answers[0].item, {k: v for answer in answers for k, v in answer.item.groups.items()}
        return {
            "item": item,
            "groups": groups,
            "numbers": " ".join(dict.fromkeys(self.groups[p] for each in answers for p in each.item.groups.items())),
            "is_disputed": is_disputed(answer.item for answer in answers),
            "answers": [
                {
                    "run": answer.run,
                    "item": answer.item,
                    "reply": _shortened(answer.item.reply, _LONGEST_REPLY),
                    "is_unseen": answer.has_no_frame_in_span,
                    "frames": frames.number(_frames(answer.view)) if answer.view.frame_seconds else None,
                    "prompt": prompts.number(_shortened(text, _LONGEST_PROMPT))
                    if (text := answer.view.prompt)
                    else None,
                }
                for answer in answers
            ],
        }


def in_turn(queues: Sequence[Sequence[View]]) -> list[View]:
    return [view for row in itertools.zip_longest(*queues) for view in row if view]


def is_disputed(items: Iterable[Item]) -> bool:
    """Whether the runs that have answered got different scores for it."""
    answered = (item for item in items if item.outcome not in _WITHOUT_ANSWER)
    return len({(item.outcome == "right", item.score or 0) for item in answered}) > 1


def _frames(view: View) -> Hashable:
    return view.video_seconds, tuple(view.frame_seconds), tuple(view.pictures), view.lack


def _shortened(text: str, longest: int) -> str:
    return f"{text[: longest // 2]} [...] {text[-longest // 2 :]}" if len(text) > longest else text
