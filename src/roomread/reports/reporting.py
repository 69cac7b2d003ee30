"""`roomread.report`: one HTML file that opens offline."""

import base64
import time
from pathlib import Path
from typing import Any

from roomread.errors import InputError, writing
from roomread.io.replacing import replace_file
from roomread.reports import figures, tables
from roomread.reports.cells import as_text
from roomread.reports.collection import TaskRuns, collect, marks_of, warnings_on
from roomread.reports.explorer import Explorer, Shared, in_turn
from roomread.reports.main_table import main_table
from roomread.reports.pages import render
from roomread.reports.rendering import rendered
from roomread.reports.views import NOT_READ, Thumbnails
from roomread.runs.folder import FORMAT
from roomread.runs.progress import progress
from roomread.tasks.registry import BENCHMARKS

# Thumbnails are made until the report has taken the first number of seconds, but for at least the second number.
_READY_SECONDS, _LEAST_SECONDS = 7.0, 3.0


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
    drawn: dict[str, list[dict[str, str]]] = {}
    drawings = list(figures.available(tasks))
    with progress("Drawing", len(drawings), "figures", delay_seconds=3) as bar:
        for name, about, draw in drawings:
            if svg := rendered(draw, "svg"):
                picture = {"name": name.replace("_", " "), "svg": base64.b64encode(svg).decode()}
                drawn.setdefault(about, []).append(picture)
            bar.update()
    explorers = {name: Explorer(task) for name, task in tasks.items()}
    views = in_turn([own for each in explorers.values() for own in each.queues()])
    pictures = Thumbnails(None if all_frames else max(_LEAST_SECONDS, _READY_SECONDS - (time.monotonic() - started)))
    pictures.fill(views)
    frames, prompts, main = Shared(), Shared(), main_table(tasks)
    sections = [
        {**_section(task), "pictures": drawn.get(name, []), "groups": explorers[name].group_table()}
        | explorers[name].context(frames, prompts)
        for name, task in tasks.items()
    ]
    page = render(
        "report.html.jinja",
        script="report.js",
        sections=sections,
        main=as_text(main.shown_rows) if len(tasks) > 1 else None,
        main_notes=main.notes,
        overview=[
            {**picture, "about": each.title}
            for each in BENCHMARKS
            if each.name not in tasks
            for picture in drawn.get(each.name, [])
        ],
        seen={"pictures": pictures.jpegs, "frames": list(frames.numbers), "prompts": list(prompts.numbers)},
    )
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, page.encode(errors="backslashreplace"))
    unread = sum(bool(view.frame_seconds) and view.lack == NOT_READ for view in views)
    return {
        "format": FORMAT,
        "files": [str(path)],
        "runs": sum(len(task.loaded_runs) for task in tasks.values()),
        "items": sum(each.count for each in explorers.values()),
        "warnings": warnings_on(tasks.values()),
        "notes": [f"{unread} items have their frames' times but no pictures. --all-frames adds them."]
        if unread
        else [],
    }


def _section(task: TaskRuns) -> dict[str, Any]:
    own = dict.fromkeys(name for loaded in task.loaded_runs for name in loaded.results.tables)
    details = {"ablation": tables.ablation(task), "every figure by group": tables.groups(task)}
    details |= {name.replace("_", " "): tables.own_table(task, name) for name in own}
    return {
        "task": task.name,
        "summary": task.loaded_runs[0].task.summary + (f": {task.title}" if task.is_own_table else ""),
        "warnings": warnings_on([task]),
        "scores": as_text(tables.scores(task)),
        "details": {name: as_text([{**row, "note": ""} for row in rows]) for name, rows in details.items() if rows},
        "runs": [{"label": r.label, "results": r.results, "marks": marks_of(r.results)} for r in task.loaded_runs],
    }
