"""`roomread.ablate`: a task's conditions with one model load and one pass over each clip."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError, SetupError, SkippableError, unknown
from roomread.experiments.comparing import differences
from roomread.experiments.on_screen_text import by_on_screen_text
from roomread.experiments.paired import compare_facets
from roomread.io.encodings import takes_encoding
from roomread.options import RunOptions, declared_options
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.loading import ABLATION, BASE, LoadedRun
from roomread.runs.model_choice import UnsupportedInputs, check_model_options
from roomread.runs.plans import Plan, Skips
from roomread.runs.run_set import RunSet
from roomread.runs.stages import describe_plans, execute
from roomread.tasks.base import Task
from roomread.tasks.configure import configure_one, settings_of, tasks_keeping_their_transcripts
from roomread.tasks.registry import select
from roomread.tasks.settings import Condition

ON_SCREEN_TEXT = "on_screen_text"

_VARIABLE_OPTIONS = [name for name, option in declared_options().items() if option.can_vary]


@takes_encoding
def ablate(
    task: str | Task,
    *,
    out: str | Path,
    conditions: str | Sequence[str] | None = None,
    vary: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run a task under several conditions, and compare each with the base condition.

    Args:
        task: A task or a benchmark, as in `roomread.run`.
        out: The folder, in which each condition is an ordinary run.
        conditions: Some of the task's own conditions, which `roomread list` shows. The default is all of them.
        vary: A grid of values, by setting or by `inputs`, `frames`, `fps`, `max_tokens`, `temperature`, `seed` or
            `thinking`.
        options: The other arguments of `roomread.run`, which define the base condition.

    Example:
        roomread.ablate("socialomni/who", model="Qwen/Qwen2.5-Omni-7B", vary={"frames": [4, 16]}, out="runs/frames")
    """
    choices = RunOptions.parse(options)
    check_model_options(choices)
    tasks, is_group = select(task)
    root = Path(out).expanduser()
    if RunFolder(root).exists:
        raise InputError(f"{root} holds a single run. Give another --out.")
    chosen = _chosen(tasks, conditions, vary or {}, choices)
    plans: list[Plan] = []
    skips = Skips(are_allowed=True)
    keeping = tasks_keeping_their_transcripts(tasks, choices)
    for each in tasks:
        # Conditions that were begun with a recogniser's transcript go on with it.
        keeps = each.name in keeping and not RunFolder(root / each.name / BASE).is_transcribed
        for name, condition in chosen[each.name].items():
            key = f"{each.name}/{name}" if is_group else name
            with skips.allowing(key):
                if name != ON_SCREEN_TEXT:
                    config = _configured(each, choices.updated(asr=None) if keeps else choices, condition, name)
                    if twin := next((p.key for p in plans if p.task is each and p.config == config), None):
                        raise SkippableError(f"it is the same as {twin}.")
                    plans.append(Plan(key, each, config, RunFolder(root / key)))
    if choices.asr and not any(plan.config.transcribed for plan in plans):
        raise InputError("--asr has no effect, since no condition needs a transcript of the sound. Leave it out.")
    skips.check_any_left(plans)
    if choices.dry_run:
        return RunSet(describe_plans(plans, choices, skips), True, skips.reasons).to_json()
    results = {key: run_results.to_json() for key, run_results in execute(plans, choices, skips).items()}
    documents = {}
    for each in tasks:
        prefix = f"{each.name}/" if is_group else ""
        own = {
            plan.key.removeprefix(prefix): results[plan.key]
            for plan in plans
            if plan.task is each and plan.key in results
        }
        skipped = {
            key.removeprefix(prefix): _reason(skips.errors.pop(key))
            for key in list(skips.reasons)
            if own and key.startswith(prefix)
        }
        if own:
            documents[each.name] = _summary(each, root / prefix, own, skipped, ON_SCREEN_TEXT in chosen[each.name])
    document = (
        {"format": FORMAT, "tasks": documents, "skipped": skips.reasons} if is_group else documents[tasks[0].name]
    )
    order = list(dict.fromkeys(name for each in chosen.values() for name in each))
    RunFolder(root).write(ABLATION, {**document, "order": order})
    return document


def _reason(error: SkippableError) -> str:
    """A condition fixes its own inputs, so the usual advice to change --inputs does not apply."""
    return error.cause if isinstance(error, UnsupportedInputs) else str(error)


def _chosen(
    tasks: Sequence[Task], names: str | Sequence[str] | None, vary: Mapping[str, Any], choices: RunOptions
) -> dict[str, dict[str, Condition]]:
    """By task, the base and then the conditions to run."""
    own = {task.name: {BASE: Condition(), **task.conditions()} for task in tasks}
    known = dict.fromkeys(name for each in own.values() for name in each)
    wanted = [name.strip().replace("-", "_") for name in (names.split(",") if isinstance(names, str) else names or ())]
    for name in wanted:
        if name not in known:
            raise InputError(unknown("condition", name, known))
    settings = dict.fromkeys(setting.name for task in tasks for setting in settings_of(task))
    for name in choices.settings.keys() - settings.keys():
        raise InputError(unknown("setting", name, settings))
    for name in vary.keys() - {*settings, *_VARIABLE_OPTIONS}:
        raise InputError(f"--vary: {unknown('option', name, [*_VARIABLE_OPTIONS, *settings])}")
    keep = {BASE, *wanted} if wanted or vary else known
    return {task: {**{n: c for n, c in each.items() if n in keep}, **_grid(vary)} for task, each in own.items()}


def _grid(vary: Mapping[str, Any]) -> dict[str, Condition]:
    axes = {
        name: values if isinstance(values, list | tuple) else str(values).split(",") for name, values in vary.items()
    }
    grid = {}
    if axes:
        for values in itertools.product(*axes.values()):
            point = {name: str(value).strip() for name, value in zip(axes, values, strict=True)}
            folder = re.sub(r"[^\w.=+,-]", "_", ",".join(f"{name}={value}" for name, value in point.items()))
            options = {name: value for name, value in point.items() if name in _VARIABLE_OPTIONS}
            if "inputs" in point:
                options["inputs"] = point["inputs"].replace("+", ",")
            grid[folder] = Condition(options, {name: value for name, value in point.items() if name not in options})
    return grid


def _configured(task: Task, choices: RunOptions, condition: Condition, name: str) -> Any:
    """Configure each condition.

    `--asr` applies to the base only if the task has no cascade condition to compare it with.
    """
    has_cascade = any(each.options.get("asr") for each in task.conditions().values())
    if condition.options.get("asr") and not choices.asr:
        raise SkippableError("it needs a recogniser. Give --asr openai/whisper-small.")
    uses_asr = condition.options.get("asr", not has_cascade)
    changes: dict[str, Any] = {**condition.options, "asr": choices.asr if uses_asr else None}
    if changes.keys() & {"frames", "fps"}:
        changes = {"frames": None, "fps": None, **changes}
    # A file that belongs to one condition, as with `--set actions=FILE`, is not given to the others.
    theirs = {
        key
        for each in task.conditions().values()
        for key in each.settings
        if Path(str(choices.settings.get(key))).is_file()
    }
    kept = {key: value for key, value in choices.settings.items() if key not in theirs}
    own = {key: choices.settings[key] if key in theirs else value for key, value in condition.settings.items()}
    changed = choices.updated(**changes, settings={**kept, **own})
    try:
        return configure_one(task, changed)
    except InputError as error:
        if name == BASE or name not in task.conditions():
            raise
        raise SkippableError(str(error)) from None


def _summary(
    task: Task, root: Path, results: dict[str, dict[str, Any]], skipped: dict[str, str], reads_screen: bool
) -> dict[str, Any]:
    loaded_runs = [LoadedRun.of(root / name, name, task) for name in results]
    first = results[loaded_runs[0].label]
    document = {"format": FORMAT, "task": task.name, "base": loaded_runs[0].label, "units": first["units"]}
    document |= {"comparisons": [], "metrics": {}, "notes": []}
    if task.presenter.names_conditions_by_inputs and loaded_runs[0].label == BASE:
        document["names"] = {BASE: loaded_runs[0].condition_by_inputs}
    if len(loaded_runs) > 1:
        # A setting that is varied may select other items, or score them otherwise.
        document |= differences(loaded_runs, allow_mismatch=True)
    if loaded_runs[0].label != BASE:
        document["notes"].append(f"The base cannot be run, so {loaded_runs[0].label} takes its place.")
    tables = {}
    if {"basic", "complex"} <= first["groups"].get("kind", {}).keys():
        gaps = {each.label: compare_facets(each, "kind", "basic", "complex") for each in loaded_runs}
        tables["complex_minus_basic"] = [{"run": label, "metrics": gap} for label, gap in gaps.items()]
    if reads_screen:
        try:
            tables[ON_SCREEN_TEXT] = by_on_screen_text(loaded_runs, root)
        except (SkippableError, SetupError) as error:
            skipped[ON_SCREEN_TEXT] = str(error)
    is_complete = all(each["complete"] for each in results.values())
    document["notes"] += [note for note in first["notes"] if note not in document["notes"]]
    return {**document, "complete": is_complete, "conditions": results, "skipped": skipped, "tables": tables}
