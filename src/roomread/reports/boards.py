"""The leaderboard as one piece of HTML, for the static page and for the app."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from roomread.analysis.formats import readable
from roomread.analysis.metrics import score_meaning, score_title
from roomread.reports import papers
from roomread.reports.board_file import Board, Entry, TaskBoards, Terms, no_boards
from roomread.reports.board_tables import OVERALL, BoardTable, Contender, Kind, board_table, ranked
from roomread.reports.pages import render
from roomread.reports.table import Score
from roomread.tasks.base import Task, title_of
from roomread.tasks.benchmark import Benchmark
from roomread.tasks.registry import BENCHMARKS, benchmark_of, benchmark_tasks

_MOST_SCORES = 4


@dataclass(frozen=True, kw_only=True)
class _TaskView:
    name: str
    title: str
    summary: str
    tables: Sequence[BoardTable]
    #: The name of the score that the tables rank by. None if there is no table.
    headline: str | None
    why_none_reported: str | None
    #: What each score means, by its title.
    key: Mapping[str, str]

    @property
    def has_submissions(self) -> bool:
        return any(table.kind is Kind.RESCORED for table in self.tables)

    @property
    def set_names(self) -> list[str]:
        names = [OVERALL]
        for table in self.tables:
            names += [column.set_name for column in table.columns if column.set_name]
        return list(dict.fromkeys(names))


class _Leader(NamedTuple):
    model: str
    score: str
    #: Which score it leads in.
    measure: str


class _BenchmarkCard(NamedTuple):
    benchmark: Benchmark
    views: Sequence[_TaskView]
    rescored: _Leader | None
    reported: _Leader | None


def leaderboard_html(boards: Mapping[str, Any], *, is_page: bool = False) -> str:
    """`boards` is the content of leaderboard.json, of which its `tasks` and its `caveat` are read."""
    boards_by_task: Mapping[str, TaskBoards] = boards["tasks"]
    views = []
    for name, task in benchmark_tasks().items():
        if name in boards_by_task or not task.reader.is_optional:
            views.append(_task_view(task, boards_by_task.get(name, no_boards())))
    cards = [_card(benchmark, views) for benchmark in BENCHMARKS]
    template = "leaderboard.html.jinja" if is_page else "boards.html.jinja"
    return render(template, script="boards.js", cards=cards, views=views, caveat=boards["caveat"])


def _task_view(task: Task, task_boards: TaskBoards) -> _TaskView:
    reported = _reported_contenders(task.name)
    all_units = task_boards["units"] or _reported_units(task.name)
    units = dict(list(all_units.items())[:_MOST_SCORES])
    tables = _tables(task, task_boards, reported, units) if units else []
    key = {}
    for name in units:
        meaning = score_meaning(task.metric, name)
        if tables and meaning:
            key[score_title(task.metric, name)] = meaning
    return _TaskView(
        name=task.name,
        title=title_of(task),
        summary=task.summary,
        tables=tables,
        headline=next(iter(units), None),
        why_none_reported=None if reported else papers.why_none_reported(task.name),
        key=key,
    )


def _tables(
    task: Task, task_boards: TaskBoards, reported: Sequence[Contender], units: Mapping[str, str]
) -> list[BoardTable]:
    tables = []

    def add(kind: Kind, about: str, contenders: Sequence[Contender]) -> None:
        if contenders:
            tables.append(board_table(kind, about, contenders, task.metric, units))

    def contenders_of(entries: Sequence[Entry]) -> list[Contender]:
        return [Contender.of(entry, units) for entry in entries]

    headline = next(iter(units))
    for board in sorted(task_boards["boards"], key=_board_order):
        add(Kind.RESCORED, _terms_in_words(board["terms"]), ranked(contenders_of(board["entries"]), headline))
        add(Kind.BASELINES, "Answers that use no model, on the same items.", contenders_of(board["baselines"]))
    if reported:
        source = papers.source_of(task.name)
        about = f"From {source}. Their prompts differ, so they are never ranked with rescored rows."
        add(Kind.REPORTED, about, reported)
    add(Kind.UNRANKED, "These cannot be compared with a board.", contenders_of(task_boards["unranked"]))
    return tables


def _board_order(board: Board) -> tuple[bool, int]:
    """The standard protocol's fullest board comes first."""
    return board["terms"]["protocol"] != "standard", -len(board["entries"])


def _terms_in_words(terms: Terms) -> str:
    judged = f", judged by {' and '.join(terms['judges'])}" if terms["judges"] else ""
    return f"The {terms['protocol']} protocol{judged}, on {terms['items']} items ({terms['data']})."


def _reported_contenders(task: str) -> list[Contender]:
    """A paper's rows, in the order of the first score that each has."""
    contenders: dict[str, Contender] = {}
    first_values: dict[str, float] = {}
    for column in papers.columns_of(task):
        for model, score in papers.reported(column).items():
            if model not in contenders:
                contenders[model] = _reported_contender(task, model)
                first_values[model] = score.value or 0
            if column.group:
                grouping, group = column.group
                contenders[model].group_scores.setdefault(grouping, {})[group] = score
            else:
                contenders[model].scores[column.score] = score
    return sorted(contenders.values(), key=lambda contender: -first_values[contender.model])


def _reported_contender(task: str, model: str) -> Contender:
    if model == papers.HUMAN:
        return Contender(model=model, is_human=True)
    weights = "proprietary" if papers.is_proprietary(task, model) else "open"
    return Contender(model=model, statement={"weights": weights})


def _reported_units(task: str) -> dict[str, str]:
    """Those of the paper's overall scores. If it reports only groups, that of their score."""
    columns = papers.columns_of(task)
    overall = [column for column in columns if column.group is None]
    return {column.score: column.unit for column in overall or columns[:1]}


def _card(benchmark: Benchmark, all_views: Sequence[_TaskView]) -> _BenchmarkCard:
    views = [view for view in all_views if benchmark_of(view.name) is benchmark]
    return _BenchmarkCard(benchmark, views, _leader(views, Kind.RESCORED), _leader(views, Kind.REPORTED))


def _leader(views: Sequence[_TaskView], kind: Kind) -> _Leader | None:
    """The best model in the first column of a benchmark's first table of a kind."""
    for view in views:
        for table in view.tables:
            best = _best_model(table) if table.kind is kind else None
            if best is None:
                continue
            model, score = best
            column = table.columns[0]
            measure = column.title.lower()
            if column.set_name != OVERALL:
                measure = f"{readable(view.headline or '')} on {column.title}"
            if len(views) > 1:
                measure += f", {view.title}"
            return _Leader(model, score.value_text + ("%" if column.unit == "fraction" else ""), measure)
    return None


def _best_model(table: BoardTable) -> tuple[str, Score] | None:
    candidates = []
    for contender, cell in zip(table.contenders, table.columns[0].cells, strict=True):
        if cell and not contender.is_human:
            candidates.append((contender.model, cell.score))
    return max(candidates, key=lambda candidate: candidate[1].value or 0, default=None)
