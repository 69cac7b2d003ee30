"""The built-in tasks, and those that other packages add."""

import logging
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

from roomread.errors import InputError, one_line, unknown
from roomread.tasks import emotion, intentqa, mimeqa, pivots, social_iq, socialomni, tables
from roomread.tasks.base import Task
from roomread.tasks.benchmark import Benchmark

_ENTRY_POINT = "roomread.tasks"

#: In the order in which they are listed and run: a `Benchmark` with all its tasks, or a task that is part of none.
_BUILT_IN: tuple[Benchmark | type[Task], ...] = (
    mimeqa.BENCHMARK,
    social_iq.SocialIQ,
    intentqa.IntentQA,
    socialomni.BENCHMARK,
    pivots.BENCHMARK,
    emotion.BENCHMARK,
    tables.Choice,
    tables.Open,
)
BENCHMARKS = tuple(entry for entry in _BUILT_IN if isinstance(entry, Benchmark))

log = logging.getLogger(__name__)


def all_tasks() -> dict[str, Task]:
    tasks = _built_in_tasks()
    for entry in entry_points(group=_ENTRY_POINT):
        try:
            task = _load_task(entry, tasks)
            tasks[task.name] = task
        except Exception as error:  # One broken package must not hide the other tasks.
            log.warning("The task %s (%s) was left out: %s", entry.name, entry.value, one_line(error))
    return tasks


def _built_in_tasks() -> dict[str, Task]:
    tasks = {}
    for entry in _BUILT_IN:
        task_classes = entry.tasks if isinstance(entry, Benchmark) else [entry]
        for task_class in task_classes:
            tasks[task_class.name] = task_class()
    return tasks


def _load_task(entry: EntryPoint, known_tasks: Mapping[str, Task]) -> Task:
    """Another package's task. Of the names that are taken, it may have only that of a task on any table."""
    loaded = entry.load()
    task = loaded() if isinstance(loaded, type) else loaded
    if not isinstance(task, Task):
        raise TypeError("it is not a roomread.Task")
    if task.name in known_tasks and type(known_tasks[task.name]) not in (tables.Choice, tables.Open):
        raise ValueError(f"the name {task.name!r} is taken")
    return task


def benchmark_tasks() -> dict[str, Task]:
    """The tasks that have data of their own."""
    return {name: task for name, task in all_tasks().items() if not isinstance(task, tables.TableTask)}


def benchmark_of(task: str) -> Benchmark | None:
    """The built-in benchmark that the task of this name is part of."""
    by_name = {benchmark.name: benchmark for benchmark in BENCHMARKS}
    return by_name.get(task.partition("/")[0])


def is_installed(task: Task) -> bool:
    """Whether any process finds this task's class by the task's name."""
    return type(all_tasks().get(task.name)) is type(task)


def class_name(task: Task) -> str:
    return f"{type(task).__module__}.{type(task).__qualname__}"


class Selection(NamedTuple):
    tasks: list[Task]
    #: Whether they were named as a benchmark, or as `all`.
    is_group: bool


def select(name: str | Task) -> Selection:
    """The tasks that a name stands for."""
    if isinstance(name, Task):
        return Selection([name], is_group=False)
    tasks = all_tasks()
    if name in tasks:
        return Selection([tasks[name]], is_group=False)
    group = [task for task in benchmark_tasks().values() if name == "all" or task.name.startswith(f"{name}/")]
    if not group:
        group_names = dict.fromkeys(task_name.partition("/")[0] for task_name in tasks if "/" in task_name)
        raise InputError(unknown("task", name, [*tasks, *group_names, "all"]))
    return Selection(group, is_group=True)
