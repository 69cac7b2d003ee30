"""The built-in tasks, and those that other packages add."""

import logging
from importlib.metadata import entry_points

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
    return next((each for each in BENCHMARKS if each.name == task.partition("/")[0]), None)


def select(name: str | Task) -> tuple[list[Task], bool]:
    """The tasks that a name stands for, and whether it names a group: a benchmark, or `all`."""
    if isinstance(name, Task):
        return [name], False
    tasks = all_tasks()
    if name in tasks:
        return [tasks[name]], False
    group = [task for task in benchmark_tasks().values() if name == "all" or task.name.startswith(f"{name}/")]
    if not group:
        raise InputError(
            unknown("task", name, [*tasks, *dict.fromkeys(t.partition("/")[0] for t in tasks if "/" in t), "all"])
        )
    return group, True
