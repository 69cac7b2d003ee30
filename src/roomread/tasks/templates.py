"""Which text each of a run's prompts has: the task's default, a release's own file, or the user's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from roomread.analysis.metrics import metric_file
from roomread.io import digest
from roomread.tasks.base import Task
from roomread.tasks.prompts import JUDGE, Template
from roomread.tasks.reader import FindFile
from roomread.tasks.settings import Config
from roomread.tasks.versions import was_default


def templates_of(task: Task, config: Config) -> dict[str, Template]:
    """The task's default prompts by name, with its judge's rubric."""
    templates = dict(task.templates(config))
    metric = task.rubric(config)
    if metric:
        templates[JUDGE] = rubric_template(metric)
    return templates


def rubric_template(metric: str | Path) -> Template:
    rubric = metric_file(metric, "rubric")
    return Template(rubric.RUBRIC, ("reference", "candidate"), rubric.OPTIONAL_FIELDS)


def with_templates(config: Config, defaults: Mapping[str, Template], replaced: Mapping[str, str]) -> Config:
    return replace(
        config,
        templates={name: replaced.get(name, template.text) for name, template in defaults.items()},
        default_prompts={name: digest(template.text) for name, template in defaults.items()},
    )


def with_released_templates(task: Task, config: Config, find: FindFile) -> Config:
    """Under `paper`, a release's own prompt files replace ours, unless the user's already do."""
    if config.protocol != "paper" or config.imported:
        return config
    defaults = templates_of(task, config)
    released = {}
    for name, text in task.reader(task, config).released_templates(find).items():
        if config.templates[name] == defaults[name].text:
            released[name] = text
    return replace(config, templates={**config.templates, **released}, released=tuple(released))


def is_default_prompt(task: Task, config: Config, name: str) -> bool:
    """Whether one of a run's prompts is the task's own, today or when the run began."""
    text = config.templates.get(name, "")
    today = templates_of(task, config).get(name)
    if today and today.text == text:
        return True
    return was_default(text, config.default_prompts.get(name))
