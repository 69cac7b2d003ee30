"""Which data and media belong to which task."""

from collections.abc import Mapping
from pathlib import Path

from roomread.errors import InputError, SkippableError, unknown
from roomread.options import Location
from roomread.sources.scripts import dataset_folder
from roomread.sources.source import Source
from roomread.tasks.base import Task
from roomread.tasks.registry import benchmark_tasks
from roomread.tasks.settings import Config
from roomread.tasks.tables import TableTask


def datasets_of(task: Task) -> dict[str, str | Path]:
    """A task's own dataset and those that can stand in for it, by name."""
    if isinstance(task, TableTask):
        return {task.name: task.name}
    return {dataset_folder(dataset).name: dataset for dataset in (task.dataset, *task.reader.stand_ins)}


def check_names(option: str, location: Location, tasks: list[Task]) -> None:
    known = dict.fromkeys(name for task in tasks for name in datasets_of(task))
    if isinstance(location, Mapping):
        for name in location:
            if name not in known:
                raise InputError(f"{option}: {unknown('dataset', name, known)}")


def open_source(
    task: Task,
    config: Config,
    data: Location,
    media: Location = None,
    *,
    revision: str | None = None,
) -> Source:
    """The first of a task's datasets that `data` holds."""
    if isinstance(task, TableTask):
        table, clips = (each.get(task.name) if isinstance(each, Mapping) else each for each in (data, media))
        if table is None:
            raise SkippableError(f"{task.name} needs its data. {task.data_help}")
        return task.source(config, table, clips, revision)
    reader = task.reader(task, config)
    problems = []
    for name in datasets_of(task):
        # A folder may hold the dataset itself, or one subfolder for each of several.
        for place in dict.fromkeys(
            [_place(name, data), data] if isinstance(data, str | Path) else [_place(name, data)]
        ):
            try:
                source = _open(task, name, place, _place(name, media), data, revision)
                source = source.of(reader.dataset_config(name)).with_headers(reader.headers())
                return check_holds(source, task.name)
            except SkippableError as error:
                problems.append(error)
    raise SkippableError(f"{problems[0]} {task.data_help}")


def open_dataset(name: str, data: str | Path | None, media: str | Path | None = None) -> Source:
    """A dataset by its own name, with at least one of its configs at hand."""
    tasks = {dataset: task for task in benchmark_tasks().values() for dataset in datasets_of(task)}
    if name not in tasks:
        raise InputError(unknown("dataset", name, tasks))
    try:
        source = _open(tasks[name], name, data, media, data, None)
        return source if any(source.of(config).splits for config in source.builders) else check_holds(source, name)
    except SkippableError as error:
        raise SkippableError(f"{error} {tasks[name].data_help}") from None


def check_holds(source: Source, what: str) -> Source:
    if not source.splits:
        expected = dict.fromkeys(names[0] for names in source.builder.ANNOTATIONS.values())
        raise SkippableError(f"{source.store.location} holds no {what} data ({' or '.join(expected)}).")
    return source


def _open(
    task: Task, name: str, place: str | Path | None, media: str | Path | None, given: Location, revision: str | None
) -> Source:
    dataset = datasets_of(task)[name]
    if (given is None or (place is None and isinstance(given, Mapping))) and dataset == task.dataset:
        place = task.hub_id
    if place is None:
        raise SkippableError(f"{task.name} needs its data.")
    return Source(dataset, place, media, revision or (task.hub_revision if place == task.hub_id else None))


def _place(dataset: str, location: Location) -> str | Path | None:
    if isinstance(location, Mapping):
        return location.get(dataset)
    if location is not None and Path(location, dataset).expanduser().is_dir():
        return Path(location, dataset)
    return location
