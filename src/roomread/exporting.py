"""`roomread.export`, and `roomread.compare` with its own file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from roomread.errors import InputError, unknown, writing
from roomread.experiments.paired import compare_runs
from roomread.io.replacing import replace_file
from roomread.lab.journal.long_table import long_rows
from roomread.reports import item_table, task_tables
from roomread.reports.collection import TaskRuns, Tasks, collect, versions_of, warnings_on
from roomread.reports.main_table import main_table
from roomread.reports.paper_tables import paper_rows
from roomread.reports.table import Row, Table
from roomread.reports.table_formats import as_csv, as_latex, as_markdown, slug
from roomread.runs.folder import FORMAT
from roomread.runs.loading import each_path

_TABLE_FORMATS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
_PARQUET = ".parquet"
_FIGURE_SUFFIXES = (".svg", ".png", ".pdf")
_JOURNAL_SUFFIXES = (".docx", ".xlsx")
_SAMPLE_SIZE = 100
_REMEDIES = {"curve": "Name its runs' models like checkpoint-500.", "compare": "Give two runs of one task."}


def export(
    *runs: str | Path, out: str | Path, table: str | None = None, size: int | None = None, allow_mismatch: bool = False
) -> dict[str, Any]:
    """Write a table, a plot, or all the results for a journal.

    Args:
        runs: The runs' folders. A folder of several runs stands for them all.
        out: A table (.csv, .md, .tex, or for `items` .parquet), a plot (.svg, .png, .pdf), or all the results (.docx,
            .xlsx). A plot that several tasks have is written once for each, with the task in its file's name.
        table: Which table or plot, such as `main`, `groups` or `items`. The default is the paper's table, or the plot
            of the scores.
        size: The number of replies in the table `sample`.
        allow_mismatch: For the table `compare`, as in `roomread.compare`.

    Example:
        roomread.export("runs/a", "runs/b", out="table.tex", table="main")
    """
    path = Path(out).expanduser()
    suffix = path.suffix.lower()
    _check_arguments(out, suffix, table, size, allow_mismatch)
    tasks = collect(runs, allow_mismatch=allow_mismatch)
    if suffix in _JOURNAL_SUFFIXES:
        name = "journal"
        tasks = {task_name: replace(task, varies_inputs=True) for task_name, task in tasks.items()}
        files = {path: _journal_file(tasks, suffix)}
    elif suffix == _PARQUET:
        name = "items"
        files = {path: item_table.as_parquet(tasks)}
    elif suffix in _TABLE_FORMATS:
        name = table or "paper"
        tables = _tables(tasks, name, path, size or _SAMPLE_SIZE)
        files = {path: _TABLE_FORMATS[suffix](tables)} if tables else {}
    else:
        name = table or "scores"
        files = _figure_files(tasks, name, path)
    if not files:
        remedy = _REMEDIES.get(name, "Choose another --table, or finish and judge them.")
        raise InputError(f"These runs hold nothing for {name!r}. {remedy}")
    for file, content in files.items():
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, content)
    warnings = [] if name in ("sample", "long") else warnings_on(tasks.values())
    return {"format": FORMAT, "table": name, "files": [str(file) for file in files], "warnings": warnings}


def compare(
    *runs: str | Path | Sequence[str | Path], allow_mismatch: bool = False, out: str | Path | None = None
) -> dict[str, Any]:
    """Compute each run's paired difference from the first run of its task, with an interval and a p value.

    Args:
        runs: The runs' folders. A folder of several runs stands for them all.
        allow_mismatch: Accept runs with different items, protocols or judges.
        out: A file for the headline differences, as a table or a plot. It takes the suffixes of `roomread.export`.

    Example:
        roomread.compare("runs/base", "runs/tuned", out="difference.md")
    """
    paths = each_path(runs)
    document = compare_runs(paths, allow_mismatch=allow_mismatch).to_json()
    if out is not None:
        document["files"] = export(*paths, out=out, table="compare", allow_mismatch=allow_mismatch)["files"]
    return document


def _check_arguments(out: str | Path, suffix: str, table: str | None, size: int | None, allow_mismatch: bool) -> None:
    known_suffixes = [*_TABLE_FORMATS, _PARQUET, *_FIGURE_SUFFIXES, *_JOURNAL_SUFFIXES]
    if suffix not in known_suffixes:
        raise InputError(f"--out {out}: {unknown('kind of file', suffix, known_suffixes)}")
    if size is not None and (table != "sample" or size < 1):
        raise InputError("--size goes with --table sample, and is above 0.")
    if allow_mismatch and table != "compare":
        raise InputError("--allow-mismatch goes with --table compare. Leave it out.")
    if suffix == _PARQUET and table not in (None, "items"):
        raise InputError(f"--out {out}: only --table items is written as Parquet. Give a .csv, .md or .tex file.")
    if suffix in _JOURNAL_SUFFIXES and table is not None:
        raise InputError(f"A {suffix} file holds all the tables. Leave out --table, or give a .csv, .md or .tex file.")


def _journal_file(tasks: Tasks, suffix: str) -> bytes:
    if suffix == ".docx":
        from roomread.lab.journal.word import as_word

        return as_word(tasks)
    from roomread.lab.journal.workbook import as_workbook

    return as_workbook(tasks)


def _tables(tasks: Tasks, name: str, path: Path, sample_size: int) -> list[Table]:
    is_csv = path.suffix.lower() == ".csv"
    if name == "main":
        return [main_table(tasks)]
    if name == "long":
        rows: list[Row] = [row for task in tasks.values() for row in long_rows(task)]
        return [Table(rows, name=name, caption=name)]
    if name == "items" and is_csv:
        return [Table(item_table.item_rows(task), caption=task.name) for task in tasks.values()]
    rows_by_caption = _rows_by_caption(tasks, name, sample_size)
    if name != "sample":
        return [_captioned_table(tasks, name, caption, rows) for caption, rows in rows_by_caption.items()]
    if not is_csv or len(rows_by_caption) > 1:
        raise InputError("A sample is for people to fill in. Give one task's runs, and a .csv file.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold people's grades. Give another --out.")
    return [Table(rows) for rows in rows_by_caption.values()]


def _rows_by_caption(tasks: Tasks, name: str, sample_size: int) -> dict[str, list[Row]]:
    """The rows of a named table for each task or benchmark that has any. A task's own table wins over ours."""
    makers: dict[str, Callable[[TaskRuns], list[Row]]] = {
        "scores": task_tables.score_rows,
        "groups": task_tables.group_rows,
        "ablation": task_tables.ablation_rows,
        "compare": task_tables.comparison_rows,
        "items": task_tables.reply_rows,
        "sample": partial(task_tables.sample_rows, size=sample_size),
    }
    for task in tasks.values():
        for custom_name in task_tables.custom_table_names(task):
            makers[custom_name] = partial(task_tables.custom_rows, name=custom_name)
    if name in makers:
        rows_by_task = {task.name: makers[name](task) for task in tasks.values()}
        return {task_name: rows for task_name, rows in rows_by_task.items() if rows}
    if name == "paper":
        return paper_rows(tasks)
    raise InputError(unknown("table", name, ["main", "long", "paper", *makers]))


def _captioned_table(tasks: Tasks, name: str, caption: str, rows: Sequence[Row]) -> Table:
    """`caption` is the name of a task, or of a benchmark."""
    covered = [task for task in tasks.values() if caption in (task.name, task.name.partition("/")[0])]
    return Table(
        rows,
        name=f"{name}-{caption}",
        caption=caption,
        warnings=warnings_on(covered),
        task_version=versions_of(covered),
    )


def _figure_files(tasks: Tasks, name: str, path: Path) -> dict[Path, bytes]:
    from roomread.reports.figure_files import figure_bytes
    from roomread.reports.figures import export_plots

    plots = export_plots(tasks)
    names = dict.fromkeys(plot.name for plot in plots)
    if name not in names:
        raise InputError(unknown("figure", name, names))
    file_format = path.suffix.lower().removeprefix(".")
    by_subject = {}
    for plot in plots:
        content = figure_bytes(plot.draw, file_format) if plot.name == name else None
        if content:
            by_subject[plot.subject] = content
    if len(by_subject) == 1:
        (only,) = by_subject.values()
        return {path: only}
    return {path.with_stem(f"{path.stem}-{slug(subject)}"): content for subject, content in by_subject.items()}
