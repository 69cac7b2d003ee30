"""One table of the leaderboard's page. Its columns come in sets, of which the page shows one at a time."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Self

from roomread.analysis.metrics import score_title
from roomread.reports import papers
from roomread.reports.board_file import Entry
from roomread.reports.table import Score

#: The set of columns with the scores on all the items. Each other set is a grouping's.
OVERALL = "overall"

_STATEMENT_TITLES = {
    "weights": "Weights",
    "size": "Size",
    "trained_on_benchmark": "Trained on it",
    "inputs": "Inputs",
    "frames": "Frames",
    "prompt": "Prompt",
    "date": "Date",
}
_RANGES = {"fraction": (0, 1), "points": (0, 100), "correlation": (-1, 1)}


class Kind(Enum):
    """What a table holds, with its title."""

    RESCORED = "Rescored submissions"
    BASELINES = "Baselines"
    REPORTED = "Reported, and not rescored"
    UNRANKED = "Not ranked"


@dataclass(frozen=True, kw_only=True)
class Contender:
    """A submission, a baseline or a paper's row."""

    model: str
    #: The overall scores by name, and the headline score by grouping and group.
    scores: dict[str, Score] = field(default_factory=dict)
    group_scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    statement: Mapping[str, object] = field(default_factory=dict)
    link: str | None = None
    file_link: str | None = None
    why_unranked: str = ""
    is_human: bool = False
    rank: int | None = None

    @classmethod
    def of(cls, entry: Entry, units: Mapping[str, str]) -> Self:
        """A stored entry, with those of its scores that `units` names."""
        estimates = entry["metrics"]
        headline_unit = next(iter(units.values()))
        group_scores = {}
        for grouping, groups in entry.get("groups", {}).items():
            group_scores[grouping] = {group: Score.of(estimate, headline_unit) for group, estimate in groups.items()}
        return cls(
            model=entry["model"],
            scores={name: Score.of(estimates[name], unit) for name, unit in units.items() if name in estimates},
            group_scores=group_scores,
            statement=entry.get("statement", {}),
            link=entry.get("link"),
            file_link=entry.get("file_link"),
            why_unranked=entry.get("why_unranked", ""),
        )


class Bar(NamedTuple):
    """A score's dot, and its interval's start and width, in percent of its unit's range."""

    dot: float
    left: float
    width: float


class BoardCell(NamedTuple):
    score: Score
    bar: Bar | None


@dataclass(frozen=True)
class BoardColumn:
    set_name: str
    title: str
    unit: str
    #: One for each contender. None where it has no score.
    cells: Sequence[BoardCell | None]


@dataclass(frozen=True)
class BoardTable:
    kind: Kind
    about: str
    contenders: Sequence[Contender]
    columns: Sequence[BoardColumn]
    #: The titles of the statements that any contender makes, by their keys.
    statement_titles: Mapping[str, str]

    @property
    def first_set(self) -> str:
        return self.columns[0].set_name if self.columns else OVERALL


def board_table(
    kind: Kind, about: str, contenders: Sequence[Contender], metric: str | Path, units: Mapping[str, str]
) -> BoardTable:
    columns = []
    for name, unit in units.items():
        if any(name in contender.scores for contender in contenders):
            cells = [_cell(contender.scores.get(name)) for contender in contenders]
            columns.append(BoardColumn(OVERALL, score_title(metric, name), unit, cells))
    headline_unit = next(iter(units.values()))
    for grouping, group in _groups_of(contenders):
        cells = [_cell(contender.group_scores.get(grouping, {}).get(group)) for contender in contenders]
        title = f"{group} {grouping}" if group.isdecimal() else papers.group_title(group)
        columns.append(BoardColumn(grouping, title, headline_unit, cells))
    statement_titles = {}
    for key, title in _STATEMENT_TITLES.items():
        if any(contender.statement.get(key) for contender in contenders):
            statement_titles[key] = title
    return BoardTable(kind, about, contenders, columns, statement_titles)


def ranked(contenders: Sequence[Contender], headline: str) -> list[Contender]:
    """The best first. Equal scores have the same rank, and ranks do not change when the page's filters hide rows."""

    def shortfall(contender: Contender) -> float:
        return -(contender.scores[headline].value or 0)

    in_order = sorted(contenders, key=shortfall)
    shortfalls = [shortfall(contender) for contender in in_order]
    return [replace(contender, rank=1 + bisect.bisect_left(shortfalls, shortfall(contender))) for contender in in_order]


def _groups_of(contenders: Sequence[Contender]) -> list[tuple[str, str]]:
    """Each grouping and group in which any of them has a score."""
    groups = []
    for contender in contenders:
        for grouping, scores in contender.group_scores.items():
            groups += [(grouping, group) for group in scores]
    return list(dict.fromkeys(groups))


def _cell(score: Score | None) -> BoardCell | None:
    if score is None or score.value is None:
        return None
    return BoardCell(score, _bar(score, score.value))


def _bar(score: Score, value: float) -> Bar | None:
    if score.unit not in _RANGES:
        return None
    lowest, highest = _RANGES[score.unit]
    if value < lowest:
        return None

    def percent(number: float) -> float:
        return round(100 * (max(lowest, number) - lowest) / (highest - lowest), 1)

    if score.low is None or score.high is None:
        return Bar(percent(value), percent(value), 0.0)
    left = percent(score.low)
    return Bar(percent(value), left, round(percent(score.high) - left, 1))
