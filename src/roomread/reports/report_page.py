"""`roomread.report`: one HTML file that opens offline."""

import base64
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from roomread.analysis.formats import label
from roomread.errors import InputError, writing
from roomread.io.replacing import replace_file
from roomread.reports import figures, task_tables
from roomread.reports.collection import TaskRuns, Tasks, collect, warnings_on
from roomread.reports.explorer import Explorer, Group
from roomread.reports.figure_files import figure_bytes
from roomread.reports.item_cards import CardList, CardMaker, views_by_priority
from roomread.reports.main_table import main_table
from roomread.reports.model_view import ModelView, NoPictures
from roomread.reports.pages import render
from roomread.reports.table import NOTE, Table, cell_text
from roomread.reports.thumbnails import Thumbnails
from roomread.runs.folder import FORMAT
from roomread.runs.loading import LoadedRun
from roomread.runs.progress import progress
from roomread.tasks.registry import BENCHMARKS

# Thumbnails are made until the report has taken the first number of seconds, but for at least the second number.
_READY_SECONDS = 7.0
_LEAST_THUMBNAIL_SECONDS = 3.0


class _Picture(NamedTuple):
    name: str
    svg_base64: str


class _GroupRow(NamedTuple):
    #: The group's number, by which a click on it filters the cards.
    number: int
    group: Group
    #: Each run's headline score.
    scores: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class _Section:
    """What the page has on one task."""

    task: str
    summary: str
    warnings: Sequence[str]
    runs: Sequence[LoadedRun]
    scores: Table
    headline: str
    group_rows: Sequence[_GroupRow]
    card_list: CardList
    #: The tables that are shown on a click.
    details: Sequence[Table]
    pictures: Sequence[_Picture]


def report(*runs: str | Path, out: str | Path, all_frames: bool = False) -> dict[str, Any]:
    """Write one HTML page with some runs' scores, plots and items.

    Args:
        runs: The runs' folders. A folder of several runs stands for them all.
        out: The .html file.
        all_frames: Show thumbnails for every item. By default, making them stops after a few seconds.

    Example:
        roomread.report("runs/a", "runs/b", out="report.html")
    """
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file that ends in .html.")
    started = time.monotonic()
    tasks = collect(runs)
    pictures = _draw_figures(tasks)
    explorers = [Explorer(task) for task in tasks.values()]
    views = views_by_priority(explorers)
    seconds_left = max(_LEAST_THUMBNAIL_SECONDS, _READY_SECONDS - (time.monotonic() - started))
    thumbnails = Thumbnails(None if all_frames else seconds_left)
    thumbnails.fill(views)
    page = _page(tasks, explorers, pictures, thumbnails)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page.encode(errors="backslashreplace"))
    return {
        "format": FORMAT,
        "files": [str(path)],
        "runs": sum(len(task.loaded_runs) for task in tasks.values()),
        "items": len(views),
        "warnings": warnings_on(tasks.values()),
        "notes": _notes_on_thumbnails(views),
    }


def _draw_figures(tasks: Tasks) -> dict[str, list[_Picture]]:
    """By the task or the benchmark that they are about."""
    pictures: dict[str, list[_Picture]] = {}
    plots = figures.report_plots(tasks)
    with progress("Drawing", len(plots), "figures", delay_seconds=3) as bar:
        for plot in plots:
            svg = figure_bytes(plot.draw, "svg")
            if svg:
                picture = _Picture(plot.name.replace("_", " "), base64.b64encode(svg).decode())
                pictures.setdefault(plot.subject, []).append(picture)
            bar.update()
    return pictures


def _page(
    tasks: Tasks, explorers: Sequence[Explorer], pictures: Mapping[str, Sequence[_Picture]], thumbnails: Thumbnails
) -> str:
    card_maker = CardMaker()
    sections = [_section(explorer, card_maker, pictures.get(explorer.task.name, [])) for explorer in explorers]
    # A benchmark that is a single task has its figures in that task's section.
    overviews = {}
    for benchmark in BENCHMARKS:
        if benchmark.name not in tasks:
            overviews[benchmark.title] = pictures.get(benchmark.name, [])
    return render(
        "report.html.jinja",
        script="report.js",
        main=main_table(tasks).without_column(NOTE) if len(tasks) > 1 else None,
        overviews=overviews,
        sections=sections,
        seen={"pictures": thumbnails.jpegs, **card_maker.shared()},
    )


def _section(explorer: Explorer, card_maker: CardMaker, pictures: Sequence[_Picture]) -> _Section:
    task = explorer.task
    summary = task.info.summary
    if task.info.reads_any_table:
        summary += f": {task.title}"
    return _Section(
        task=task.name,
        summary=summary,
        warnings=warnings_on([task]),
        runs=task.loaded_runs,
        scores=Table(task_tables.score_rows(task)),
        headline=label(task.headline, task.headline_unit),
        group_rows=_group_rows(explorer),
        card_list=card_maker.card_list(explorer),
        details=_details(task),
        pictures=pictures,
    )


def _group_rows(explorer: Explorer) -> list[_GroupRow]:
    """A row for each group that has items, which a facet has not."""
    task = explorer.task
    groups: list[Group] = []
    for loaded in task.loaded_runs:
        for grouping, names in loaded.results.groups.items():
            groups += [Group(grouping, name) for name in names]
    rows = []
    for group in dict.fromkeys(groups):
        if group in explorer.group_numbers:
            scores = [_group_score(task, loaded, group) for loaded in task.loaded_runs]
            rows.append(_GroupRow(explorer.group_numbers[group], group, scores))
    return rows


def _group_score(task: TaskRuns, loaded: LoadedRun, group: Group) -> str:
    estimates = loaded.results.groups.get(group.grouping, {}).get(group.name, {})
    return cell_text(task.scores(estimates).get(task.headline))


def _details(task: TaskRuns) -> list[Table]:
    rows_by_caption = {
        "ablation": task_tables.ablation_rows(task),
        "every figure by group": task_tables.group_rows(task),
    }
    names = dict.fromkeys(name for loaded in task.loaded_runs for name in loaded.results.tables)
    for name in names:
        rows_by_caption[name.replace("_", " ")] = task_tables.custom_rows(task, name)
    return [Table(rows, caption=caption).without_column(NOTE) for caption, rows in rows_by_caption.items() if rows]


def _notes_on_thumbnails(views: Sequence[ModelView]) -> list[str]:
    unread = [view for view in views if view.frame_seconds and view.why_no_pictures is NoPictures.NOT_READ]
    if not unread:
        return []
    return [f"{len(unread)} items have their frames' times but no pictures. --all-frames adds them."]
