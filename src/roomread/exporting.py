"""`roomread.export`, and `roomread.compare` with its own file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.errors import InputError, unknown
from roomread.errors import writing as naming_failures
from roomread.experiments import comparing
from roomread.io.replacing import replace_file
from roomread.lab.journal.workbook import as_workbook, long_rows
from roomread.reports import item_table, tables, writing
from roomread.reports.collection import TaskRuns, collect, versions_of, warnings_on
from roomread.reports.main_table import main_table
from roomread.reports.writing import Printed
from roomread.runs.folder import FORMAT
from roomread.runs.loading import each_path

_WRITERS = {".csv": writing.as_csv, ".md": writing.as_markdown, ".tex": writing.as_latex}
_PARQUET, _PICTURES = ".parquet", (".svg", ".png", ".pdf")
_JOURNAL = (".docx", ".xlsx")
_SAMPLE_SIZE = 100

Tasks = Mapping[str, TaskRuns]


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
    if (suffix := path.suffix.lower()) not in (kinds := [*_WRITERS, _PARQUET, *_PICTURES, *_JOURNAL]):
        raise InputError(f"--out {out}: {unknown('kind of file', suffix, kinds)}")
    if size is not None and (table != "sample" or size < 1):
        raise InputError("--size goes with --table sample, and is above 0.")
    if allow_mismatch and table != "compare":
        raise InputError("--allow-mismatch goes with --table compare. Leave it out.")
    if suffix == _PARQUET and table not in (None, "items"):
        raise InputError(f"--out {out}: only --table items is written as Parquet. Give a .csv, .md or .tex file.")
    if suffix in _JOURNAL and table is not None:
        raise InputError(f"A {suffix} file holds all the tables. Leave out --table, or give a .csv, .md or .tex file.")
    tasks = collect(runs, allow_mismatch=allow_mismatch)
    if suffix in _JOURNAL:
        from roomread.lab.journal.word import as_word

        tasks = {key: replace(each, varies_inputs=True) for key, each in tasks.items()}
        name, files = "journal", {path: as_word(tasks) if suffix == ".docx" else as_workbook(tasks)}
    elif suffix == _PARQUET:
        name, files = "items", {path: item_table.as_parquet(tasks)}
    elif suffix in _WRITERS:
        made = _tables(tasks, name := table or "paper", path, size or _SAMPLE_SIZE)
        files = {path: _WRITERS[suffix](made)} if made else {}
    else:
        files = _figures(tasks, name := table or "scores", path)
    if not files:
        needs = {"curve": "Name its runs' models like checkpoint-500.", "compare": "Give two runs of one task."}
        remedy = needs.get(name, "Choose another --table, or finish and judge them.")
        raise InputError(f"These runs hold nothing for {name!r}. {remedy}")
    for file, content in files.items():
        with naming_failures(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, content)
    warnings = [] if name in ("sample", "long") else warnings_on(tasks.values())
    return {"format": FORMAT, "table": name, "files": list(map(str, files)), "warnings": warnings}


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
    document = comparing.compare(*runs, allow_mismatch=allow_mismatch)
    if out is None:
        return document
    return {
        **document,
        "files": export(*each_path(runs), out=out, table="compare", allow_mismatch=allow_mismatch)["files"],
    }


def _tables(tasks: Tasks, name: str, path: Path, size: int) -> list[Printed]:
    if name == "main":
        return [main_table(tasks)]
    if name == "long":
        return [Printed(name, name, [row for task in tasks.values() for row in long_rows(task)])]
    known = tables.available(tasks, size)
    if name not in known:
        raise InputError(unknown("table", name, ["main", "long", *known]))
    if name == "items" and path.suffix.lower() == ".csv":
        return [Printed(key, key, item_table.item_rows(task)) for key, task in tasks.items()]
    made = known[name]()
    if name == "sample" and (path.suffix.lower() != ".csv" or len(made) > 1):
        raise InputError("A sample is for people to fill in. Give one task's runs, and a .csv file.")
    if name == "sample" and path.exists():
        raise InputError(f"{path} exists, and may hold people's grades. Give another --out.")

    printed = []
    for caption, rows in made.items():
        about = [task for key, task in tasks.items() if caption in (key, key.partition("/")[0]) and name != "sample"]
        printed.append(Printed(f"{name}-{caption}", caption, rows, warnings_on(about), task_version=versions_of(about)))
    return printed


def _figures(tasks: Tasks, name: str, path: Path) -> dict[Path, bytes]:
    from roomread.reports import figures
    from roomread.reports.rendering import rendered

    drawings = [*figures.available(tasks), *figures.comparisons(tasks)]
    if name not in (names := dict.fromkeys(each for each, _, _ in drawings)):
        raise InputError(unknown("figure", name, names))
    form = path.suffix.lower()[1:]
    drawn = {task: picture for each, task, draw in drawings if each == name and (picture := rendered(draw, form))}
    if len(drawn) == 1:
        return dict.fromkeys([path], *drawn.values())
    return {path.with_stem(f"{path.stem}-{writing.slug(task)}"): picture for task, picture in drawn.items()}
