"""The tables of reports and exports. A cell is text, a number, or a figure with its `unit`."""

from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any

from roomread.reports import papers
from roomread.reports.collection import REPORTED, TaskRuns, marks_of
from roomread.reports.items import items_of
from roomread.runs.judging import cases_of
from roomread.tasks.benchmark import PaperColumn
from roomread.tasks.registry import BENCHMARKS, benchmark_of

Rows = list[dict[str, Any]]
#: By caption.
CaptionedTables = dict[str, Rows]
Tasks = Mapping[str, TaskRuns]


def scores(task: TaskRuns) -> Rows:
    def note(entry: Any) -> str:
        return f"reported: {papers.source_of(task.name)}" if entry.kind == REPORTED else entry.marks

    return [{"model": e.label, **dict.fromkeys(task.units), **e.figures, "note": note(e)} for e in task.entries]


def groups(task: TaskRuns) -> Rows:
    return [
        {"model": loaded.label, "by": by, "group": name, "n": each[task.headline]["n"], **task.with_units(each)}
        | {"note": marks_of(loaded.results)}
        for loaded in task.loaded_runs
        for by, named in loaded.results.groups.items()
        for name, each in named.items()
    ]


def ablation(task: TaskRuns) -> Rows:
    return _differences(task, task.ablations, "condition")


def compare(task: TaskRuns) -> Rows:
    return _differences(task, task.comparisons, "model")


def _differences(task: TaskRuns, documents: list[dict[str, Any]], heading: str) -> Rows:
    rows = []
    for compared in documents:
        for each in compared["comparisons"]:
            figure, unit = each["metrics"][task.headline], task.units[task.headline]
            plain = {k: {"value": figure[k], "low": None, "unit": unit} for k in ("base", "other", "detectable")}
            row = {heading: each["run"], "against": compared["base"], "base": plain["base"]}
            row |= {task.headline: plain["other"], "difference": {**figure, "unit": unit}}
            row |= {"p": figure["p_adjusted"], "detectable": plain["detectable"]}
            rows.append({**row, "note": marks_of(next(r for r in task.loaded_runs if r.label == each["run"]).results)})
    return rows


def items(task: TaskRuns) -> Rows:
    return [
        {"model": loaded.label, **item.texts(), "note": marks_of(loaded.results)}
        for loaded in task.loaded_runs
        for item in items_of(loaded)
    ]


def own_table(task: TaskRuns, name: str) -> Rows:
    """One that the task itself makes, such as a table with a row for each label."""
    rows = []
    for loaded in task.loaded_runs:
        own = loaded.results.tables.get(name) or []
        own = loaded.exports[f"{name}.csv"] if f"{name}.csv" in loaded.results.files else own
        rows += [
            {"model": loaded.label, **row, **task.with_units(row), "note": marks_of(loaded.results)} for row in own
        ]
    return rows


def sample(task: TaskRuns, size: int) -> Rows:
    """A sample of replies for people to grade and `check-judge` to read. It hides the model and the judge's verdict."""
    cases = dict(pair for loaded in task.loaded_runs for pair in cases_of(loaded.run, loaded.items).values())
    chosen = Random(0).sample(sorted(cases), min(size, len(cases)))
    return [{**cases[key], "grade" if "context" in cases[key] else "correct": ""} for key in chosen]


def paper(tasks: Tasks) -> CaptionedTables:
    """A table for each benchmark, with its paper's columns. Any other task gets its scores."""
    tables, shown = {}, set()
    for benchmark in BENCHMARKS:
        columns = [column for column in benchmark.columns if column.task in tasks]
        rows: dict[str, dict[str, Any]] = {}
        notes: dict[str, dict[str, None]] = {}
        for label, column, figure, note in _paper_cells(tasks, columns):
            rows.setdefault(label, {"Model": label, **dict.fromkeys(c.title for c in columns)})[column.title] = figure
            notes.setdefault(label, {}).update(dict.fromkeys(filter(None, note.split(", "))))
        if rows:
            tables[benchmark.name] = [{**row, "note": ", ".join(notes[label])} for label, row in rows.items()]
        shown |= {name for name in tasks if columns and benchmark_of(name) is benchmark}
    return tables | {name: _without_paper_columns(task) for name, task in tasks.items() if name not in shown}


def _without_paper_columns(task: TaskRuns) -> Rows:
    benchmark = benchmark_of(task.name)
    own = own_table(task, benchmark.paper_table) if benchmark and benchmark.paper_table else []
    return own or scores(task)


def _paper_cells(tasks: Tasks, columns: list[PaperColumn]) -> Iterator[tuple[str, PaperColumn, Any, str]]:
    for column in columns:
        for loaded in tasks[column.task].loaded_runs:
            yield loaded.label, column, column.of(loaded.results), marks_of(loaded.results)
    for column in (column for column in columns if tasks[column.task].is_papers_data):
        for model, figure in papers.reported(column).items():
            yield f"{model} (reported)", column, figure, papers.source_of(column.task)


def available(tasks: Tasks, sample_size: int) -> dict[str, Callable[[], CaptionedTables]]:
    def of_each(make: Callable[..., Rows], *arguments: Any) -> Callable[[], CaptionedTables]:
        return lambda: {name: rows for name, task in tasks.items() if (rows := make(task, *arguments))}

    results = [loaded.results for task in tasks.values() for loaded in task.loaded_runs]
    own = [name.removesuffix(".csv") for each in results for name in (*each.tables, *each.files)]
    return {
        "paper": lambda: paper(tasks),
        **{make.__name__: of_each(make) for make in (scores, groups, ablation, compare, items)},
        "sample": of_each(sample, sample_size),
        **{name: of_each(own_table, name) for name in own},
    }
