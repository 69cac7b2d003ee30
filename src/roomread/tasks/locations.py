"""Which data and media belong to which task."""

from collections.abc import Mapping
from pathlib import Path

from roomread.errors import InputError, NotAtHand, unknown
from roomread.hub.sources import Source
from roomread.modules import dataset_folder
from roomread.tasks.base import Task

#: One place; or for several tasks, a folder with a subfolder for each dataset, or a place by dataset.
Location = str | Path | Mapping[str, str | Path] | None


def dataset_name(task: Task) -> str:
    return dataset_folder(task.dataset).name


def check_names(option: str, location: Location, tasks: list[Task]) -> None:
    known = dict.fromkeys(map(dataset_name, tasks))
    for name in location if isinstance(location, Mapping) else ():
        if name not in known:
            raise InputError(f"{option}: {unknown('dataset', name, known)}")


def open_source(
    task: Task, data: Location, media: Location = None, *, is_group: bool = False, revision: str | None = None
) -> Source:
    place = task.hub_id if data is None else _place_for(task, data, is_group)
    if place is None:
        raise NotAtHand(f"{task.name} needs its data. {task.data_help}")
    try:
        source = Source(task.dataset, place, _place_for(task, media, is_group), revision)
    except NotAtHand as error:
        raise NotAtHand(f"{error} {task.data_help}") from None
    if not source.splits:
        expected = " or ".join(source.builder.ANNOTATIONS[task.split][:2])
        raise NotAtHand(f"{place} holds no {task.name} data ({expected}). {task.data_help}")
    return source


def _place_for(task: Task, location: Location, is_group: bool) -> str | Path | None:
    name = dataset_name(task)
    if isinstance(location, Mapping):
        return location.get(name)
    if is_group and location is not None and Path(location, name).expanduser().is_dir():
        return Path(location, name)
    return location
