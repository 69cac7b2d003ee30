"""A run goes on under the task's version, and the default prompts, that it began with."""

from collections.abc import Sequence
from dataclasses import replace

from roomread.runs.folder import REPLIES
from roomread.runs.run import Run
from roomread.tasks.settings import Config
from roomread.tasks.templates import is_default_prompt, templates_of


def keep_first_prompts(runs: Sequence[Run]) -> None:
    """Runs of one task that are made together, as an ablation's are, all take the version that one has begun with."""
    begun = {run: _begun_with(run) for run in runs}
    first_by_task: dict[str, Config] = {}
    for run, config in begun.items():
        if config:
            first_by_task.setdefault(run.task.name, config)
    for run in runs:
        earlier = begun[run] or first_by_task.get(run.task.name)
        if earlier and earlier.task_version != run.config.task_version:
            _take_prompts(run, earlier)


def _begun_with(run: Run) -> Config | None:
    """The configuration of the replies in a run's folder, if it has any."""
    if not run.folder.exists:
        return None
    stored = run.folder.read_run()
    has_replies = any(line["status"] != "failed" for line in run.folder.records(REPLIES))
    return Config.from_json(stored.config) if has_replies and stored.task == run.task.name else None


def _take_prompts(run: Run, earlier: Config) -> None:
    # Another condition's settings may give it other prompts, so each is matched by what it has become.
    earlier_texts = {}
    for name, today in templates_of(run.task, earlier).items():
        if name in earlier.templates and is_default_prompt(run.task, earlier, name):
            earlier_texts[today.text] = earlier.templates[name]
    run.config = replace(
        run.config,
        templates={name: earlier_texts.get(text, text) for name, text in run.config.templates.items()},
        task_version=earlier.task_version,
        default_prompts={**run.config.default_prompts, **earlier.default_prompts},
    )
