"""The built-in tasks, and those that other packages add."""

import logging
from importlib.metadata import entry_points
from typing import NamedTuple

from roomread.errors import InputError, one_line, unknown
from roomread.tasks import emotion, mimeqa, pivots, socialomni
from roomread.tasks.base import Task
from roomread.tasks.benchmark import Benchmark
from roomread.tasks.intentqa import IntentQA
from roomread.tasks.social_iq import SocialIQ
from roomread.tasks.tables import Choice, Open, TableTask

ENTRY_POINT = "roomread.tasks"
BENCHMARKS = (mimeqa.BENCHMARK, socialomni.BENCHMARK, pivots.BENCHMARK, emotion.BENCHMARK)
_BUILT_IN: tuple[type[Task], ...] = (
    *(mimeqa.MimeQA, SocialIQ, IntentQA),
    *(socialomni.Who, socialomni.When, socialomni.Stream, socialomni.How),
    *(pivots.Scoring, pivots.Keyframe, pivots.Cues),
    *(emotion.Recognition, emotion.Prediction, emotion.Scales),
    *(Choice, Open),
)

log = logging.getLogger(__name__)


def all_tasks() -> dict[str, Task]:
    tasks: dict[str, Task] = {task.name: task() for task in _BUILT_IN}
    for entry in entry_points(group=ENTRY_POINT):
        try:
            task = entry.load()
            task = task() if isinstance(task, type) else task
            if not isinstance(task, Task):
                raise TypeError("it is not a roomread.Task")
            if task.name in tasks and type(tasks[task.name]) not in (Choice, Open):
                raise ValueError(f"the name {task.name!r} is taken")
            tasks[task.name] = task
        except Exception as error:  # One broken package must not hide the other tasks.
            log.warning("The task %s (%s) was left out: %s", entry.name, entry.value, one_line(error))
    return tasks


def benchmark_tasks() -> dict[str, Task]:
    """The tasks that have data of their own."""
    return {name: task for name, task in all_tasks().items() if not isinstance(task, TableTask)}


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
        benchmarks = dict.fromkeys(task.partition("/")[0] for task in tasks if "/" in task)
        raise InputError(unknown("task", name, [*tasks, *benchmarks, "all"]))
    return Selection(group, is_group=True)
