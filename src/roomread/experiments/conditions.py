"""An ablation's conditions: choosing among a task's own, making a grid, and configuring each."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError, SkippableError, unknown
from roomread.experiments.arguments import as_list
from roomread.options import RunOptions, declared_options
from roomread.runs.loading import BASE
from roomread.runs.model_choice import check_model_options
from roomread.tasks.base import Task
from roomread.tasks.configure import configure_one, setting_names
from roomread.tasks.settings import Condition, Config

#: By the name of each one's folder.
Conditions = dict[str, Condition]

_VARIABLE_OPTIONS = {name: option for name, option in declared_options().items() if option.can_vary}
_NOT_IN_A_FOLDER_NAME = re.compile(r"[^\w.=+,-]")


def choose_conditions(
    tasks: Sequence[Task], names: str | Sequence[str] | None, vary: Mapping[str, Any] | None
) -> dict[str, Conditions]:
    """By task: the base, the named conditions and the grid. Without names or a grid, all the task's conditions."""
    offered = {task.name: {BASE: Condition(), **task.conditions()} for task in tasks}
    known = list(dict.fromkeys(itertools.chain.from_iterable(offered.values())))
    wanted = _checked_names(names, known)
    grid = _grid(_checked_axes(vary, tasks))
    kept = [BASE, *wanted] if wanted or grid else known

    chosen = {}
    for task, conditions in offered.items():
        chosen[task] = {name: condition for name, condition in conditions.items() if name in kept} | grid
    return chosen


def configure_condition(task: Task, options: RunOptions, name: str, condition: Condition) -> Config:
    """One of a task's own conditions is skipped if it does not suit the options. A point of the grid is an error."""
    if condition.options.get("asr") and not options.asr:
        raise SkippableError("it needs a recogniser. Give --asr openai/whisper-small.")
    is_tasks_own = name in task.conditions()
    settings = _settings_under(task, options, condition, is_tasks_own)
    changed = options.updated(**_option_changes(task, options, condition), settings=settings)
    try:
        check_model_options(changed)
        return configure_one(task, changed)
    except InputError as error:
        if name == BASE or isinstance(error, SkippableError):
            raise
        if is_tasks_own:
            raise SkippableError(str(error)) from None
        raise InputError(f"--vary {name}: {error}") from None


def _checked_names(names: object, known: Sequence[str]) -> list[str]:
    if names is None:
        return []
    given = names.split(",") if isinstance(names, str) else as_list(names)
    checked = []
    for written in given:
        name = str(written).strip().replace("-", "_")
        if name not in known:
            raise InputError(unknown("condition", name, known))
        checked.append(name)
    return checked


def _checked_axes(vary: object, tasks: Sequence[Task]) -> dict[str, list[str]]:
    """The values of each option or setting that is varied, as text."""
    if vary is None:
        return {}
    if not isinstance(vary, Mapping):
        raise InputError(f"--vary {vary!r}: give a dict of names and their values, such as {{'frames': [4, 8]}}.")
    known = [*_VARIABLE_OPTIONS, *setting_names(tasks)]
    axes = {}
    for written, given in vary.items():
        name = str(written).replace("-", "_")
        if name not in known:
            raise InputError(f"--vary: {unknown('option', name, known)}")
        values = given.split(",") if isinstance(given, str) else as_list(given)
        if not values:
            raise InputError(f"--vary {name}: give at least one value.")
        axes[name] = [str(value).strip() for value in values]
    return axes


def _grid(axes: Mapping[str, Sequence[str]]) -> Conditions:
    """A condition for each combination of the values."""
    if not axes:
        return {}
    grid: Conditions = {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        written = ",".join(f"{name}={value}" for name, value in point.items())
        folder = _NOT_IN_A_FOLDER_NAME.sub("_", written)
        condition = _condition_at(point)
        if folder in grid and grid[folder] != condition:
            raise InputError(f"--vary {written}: another value has the same folder, {folder}. Rename one.")
        grid[folder] = condition
    return grid


def _condition_at(point: Mapping[str, str]) -> Condition:
    options = {}
    settings = {}
    for name, value in point.items():
        if name in _VARIABLE_OPTIONS:
            options[name] = _checked_option(name, value)
        else:
            settings[name] = value
    return Condition(options, settings)


def _checked_option(name: str, value: str) -> str:
    if name == "inputs":  # Commas part the values, so one value's inputs are joined by plus signs.
        return value.replace("+", ",")
    try:
        RunOptions.parse({name: value})
    except InputError:
        raise InputError(f"--vary {name}={value}: give {_VARIABLE_OPTIONS[name].remedy}.") from None
    return value


def _option_changes(task: Task, options: RunOptions, condition: Condition) -> dict[str, Any]:
    changes = dict(condition.options)
    # `--asr` applies to the base only if the task has no cascade condition to compare it with.
    has_cascade = any(other.options.get("asr") for other in task.conditions().values())
    uses_asr = condition.options.get("asr", not has_cascade)
    changes["asr"] = options.asr if uses_asr else None
    # Either of these takes the place of both.
    if "frames" in changes or "fps" in changes:
        changes.setdefault("frames", None)
        changes.setdefault("fps", None)
    return changes


def _settings_under(task: Task, options: RunOptions, condition: Condition, is_tasks_own: bool) -> dict[str, Any]:
    """A file that belongs to one condition, as with `--set actions=FILE`, is not given to the others."""
    files = {}
    for other in task.conditions().values():
        for name in other.settings:
            if name in options.settings and Path(str(options.settings[name])).is_file():
                files[name] = options.settings[name]
    settings = {name: value for name, value in options.settings.items() if name not in files}
    for name, value in condition.settings.items():
        settings[name] = files.get(name, value) if is_tasks_own else value
    return settings
