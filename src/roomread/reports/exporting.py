"""`roomread.export`."""

from pathlib import Path
from typing import Any

from roomread.errors import InputError, unknown
from roomread.reports import tables, writing
from roomread.reports.collection import collect
from roomread.runs.folder import FORMAT

_WRITERS = {".csv": writing.as_csv, ".md": writing.as_markdown, ".tex": writing.as_latex}
_PICTURES = (".svg", ".png")
_SAMPLE_SIZE = 100


def export(*runs: str | Path, out: str | Path, table: str | None = None, size: int | None = None) -> dict[str, Any]:
    """Write a table (.csv, .md or .tex; by default the paper's own) or a figure (.svg or .png; by default the scores).

    A figure that several tasks have is written once for each, with the task in its file's name. `size` is the number
    of replies in the table `sample`.
    """
    path = Path(out).expanduser()
    if (suffix := path.suffix.lower()) not in (*_WRITERS, *_PICTURES):
        raise InputError(f"--out {out}: {unknown('kind of file', suffix, [*_WRITERS, *_PICTURES])}")
    if size is not None and (table != "sample" or size < 1):
        raise InputError("--size goes with --table sample, and is above 0.")
    tasks = collect(runs)
    if suffix in _WRITERS:
        known = tables.available(tasks, size or _SAMPLE_SIZE)
        if (name := table or "paper") not in known:
            raise InputError(unknown("table", name, known))
        if name == "sample" and (suffix != ".csv" or len(known[name]()) > 1):
            raise InputError("A sample is for people to fill in. Give one task's runs, and a .csv file.")
        if name == "sample" and path.exists():
            raise InputError(f"{path} exists, and may hold people's grades. Give another --out.")
        files = {path: _WRITERS[suffix](made)} if (made := known[name]()) else {}
    else:
        from roomread.reports import figures
        from roomread.reports.rendering import rendered

        drawings = list(figures.available(tasks))
        if (name := table or "scores") not in (names := dict.fromkeys(each for each, _, _ in drawings)):
            raise InputError(unknown("figure", name, names))
        drawn = {
            task: picture for each, task, draw in drawings if each == name and (picture := rendered(draw, suffix[1:]))
        }
        stems = {task: path.stem + f"-{task.replace('/', '-')}" * (len(drawn) > 1) for task in drawn}
        files = {path.with_stem(stems[task]): picture for task, picture in drawn.items()}
    if not files:
        raise InputError(f"These runs hold nothing for {name!r}. Choose another --table, or finish and judge them.")
    for file, content in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return {"format": FORMAT, "table": name, "files": list(map(str, files))}
