"""`roomread.score`: judge and score replies that exist already, with no media and no model."""

import contextlib
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.errors import InputError, SkippableError, unknown
from roomread.io import digest
from roomread.io.encodings import EncodingError, named_encoding, takes_encoding, using_encoding
from roomread.runs.encodings import encoding_hint
from roomread.runs.first_prompts import keep_first_prompts
from roomread.runs.folder import FORMAT, RUN, RunFolder, runs_in
from roomread.runs.importing import Import
from roomread.runs.judge_client import check_concurrency, open_judges
from roomread.runs.judging import judge_all, select_judges
from roomread.runs.recorded_task import RecordedTask
from roomread.runs.relabelling import take_new_labels
from roomread.runs.resume import changed_item, resume
from roomread.runs.scoring import score_run
from roomread.runs.state import Run, item_hash, items_of
from roomread.tasks.base import Task
from roomread.tasks.configure import settings_of, templates_of
from roomread.tasks.locations import Location, open_source
from roomread.tasks.participants import participants_in
from roomread.tasks.prompts import JUDGE, read_prompts, system_message
from roomread.tasks.registry import all_tasks, select


@takes_encoding
def score(
    target: str | Path | Task,
    *,
    predictions: str | Path | None = None,
    data: Location = None,
    split: str | None = None,
    out: str | Path | None = None,
    judge: Any = None,
    judge_args: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    prompt: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    concurrency: int | None = None,
    task: Task | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Score a run again, or score a file of replies. Returns the content of results.json.

    Args:
        target: A run's folder, or with `predictions` a task.
        predictions: A table of `id` and `reply`, or a result file of the benchmark's official code.
        data, split: The data, as in `roomread.run`. A run's folder knows its own.
        out: With `predictions`, a folder in which they are kept as a run.
        name: With `predictions`, what the results call the model.
        judge: The model that grades open answers, or a list of models that vote.
        judge_args: Options for the judges, as in `model_args` of `roomread.run`.
        concurrency: How many requests to a service are in flight at once.
        protocol: `standard` or `paper`. It must match a run's own.
        prompt: A file that replaces the judge's prompt.
        settings: New values for settings that affect only the scoring.
        task: Your own `Task` object, to parse a run's replies again after you have changed it.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Without `judge`, a run keeps its last judges.

    Example:
        roomread.score("runs/mimeqa", judge="openai:gpt-4o")
    """
    check_concurrency(concurrency, judge)
    with contextlib.ExitStack() as stack:
        imported = None
        if predictions is None:
            for option, value in {"--split": split, "--out": out, "--name": name}.items():
                if value is not None:
                    raise InputError(f"{option} goes with --predictions; a run has its own. Leave it out.")
            runs, is_group = _stored_runs(target, task, data, settings or {}, stack)
            for run in runs:
                _check_recorded(run, is_judged_anew=bool(judge or prompt), needs_code=bool(data or settings))
        elif task is not None:
            raise InputError("task= goes with a run's folder. With predictions=, give the task first.")
        else:
            (task, *_), is_group = select(target if isinstance(target, Task) else str(target))
            if is_group:
                raise InputError(f"A predictions file belongs to one task, such as {task.name}. Name that.")
            folder = RunFolder(Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser())
            imported = Import.read(
                task,
                Path(predictions).expanduser(),
                folder,
                data=data,
                split=split,
                protocol=protocol or "standard",
                settings=settings or {},
                name=name,
            )
            runs, settings = [imported.run], None
            imported.run.record.temporary = not out
            folder.check_usable()
            stack.enter_context(folder.locked())
            keep_first_prompts(runs)
            resume(runs[0], keep_rubric=not judge)
        if judge and not any(run.is_judged for run in runs):
            raise InputError(f"{runs[0].task.name} is scored without a judge. Leave out --judge.")
        _apply_options(runs, protocol, prompt, settings or {})
        judges = open_judges(judge, judge_args, stack, concurrency=concurrency)
        panels = [(run, select_judges(run, judges, will_ask=bool(imported and judges))) for run in runs]
        if imported:
            imported.write(with_verdicts=not judges)
        for run in runs:
            run.folder.drop_results()
            run.save(with_items=True)
        judge_all(panels)
        results = {run.folder.path: score_run(run) for run in runs}
    if not is_group:
        return next(iter(results.values()))
    root = Path(str(target)).expanduser()
    return {"format": FORMAT, "tasks": {path.relative_to(root).as_posix(): each for path, each in results.items()}}


def _stored_runs(
    target: str | Path | Task,
    task: Task | None,
    data: Location,
    settings: Mapping[str, Any],
    stack: contextlib.ExitStack,
) -> tuple[list[Run], bool]:
    single = RunFolder(Path(target.name if isinstance(target, Task) else target).expanduser())
    folders = [single] if single.exists else runs_in(single.path)
    if not folders:
        if str(single.path) in all_tasks():
            raise InputError(f"To score {single.path}, give its replies as --predictions FILE, or name a run folder.")
        raise InputError(f"{target} is not a run: it has no {RUN}. Give the folder that was `roomread run`'s --out.")
    runs = []
    for folder in folders:
        stack.enter_context(folder.locked())
        run = Run.stored(folder, task)
        given = [setting for setting in run.task.settings if setting.only_reads_data and setting.name in settings]
        reading = {setting.name: setting.convert(settings[setting.name]) for setting in given}
        if reading and data is None and not Path(run.record.data.source).exists():
            raise InputError(f"--set {given[0].name} says how the data is read. Give the table as --data.")
        run.config = replace(run.config, settings={**run.config.settings, **reading})
        with using_encoding(named_encoding() or run.record.data.encoding):
            _check_against_data(run, data)
        runs.append(run)
    return runs, not single.exists


def _check_recorded(run: Run, *, is_judged_anew: bool, needs_code: bool) -> None:
    if isinstance(run.task, RecordedTask) and (
        needs_code or (is_judged_anew and run.is_judged and not run.task.takes_any_judge)
    ):
        raise InputError(
            f"{run.folder.path}: these options need the code of {run.record.task_class}. "
            "Give them in Python, to roomread.score(RUN, task=YourTask(), ...)."
        )


def _check_against_data(run: Run, data: Location) -> None:
    """Check that the run's copy of its items still agrees with the data, if the data is available."""
    recorded = run.record.data
    if (data is None and recorded.revision) or isinstance(run.task, RecordedTask):
        return  # A Hub commit cannot change, and a recorded task reads no data.
    try:
        source = open_source(run.task, run.config, data or Path(recorded.source))
        rows = run.task.with_side_files(source.rows(run.record.split), source.find)
    except SkippableError:
        if data is not None:
            raise
        run.remarks.append("The data is no longer where it was, so the run's own copy of its items was scored.")
        return
    except EncodingError as error:
        # Only new ratings could change the scores.
        if data is not None or run.task.label_columns(run.config):
            raise
        run.remarks.append(f"The run's own copy of its items was scored, since the data cannot be read: {error}")
        return
    # Even the same items may have gained columns to group them by.
    run.rows = items_of(run.task, run.config, rows, run.record.videos)
    if (fingerprint := digest([item_hash(row) for row in run.rows])) != recorded.fingerprint:
        has_labels = run.task.label_columns(run.config)
        if reason := take_new_labels(run, run.record) if has_labels else changed_item(run.folder, run.rows):
            raise InputError(
                f"{source.store.location} is not the data that {run.folder.path} was run on: {reason}. "
                f"Give the original as --data, or start a new run.{encoding_hint(run.record, named_encoding())}"
            )
        recorded.source, recorded.revision, recorded.fingerprint = (
            source.store.location,
            source.store.revision,
            fingerprint,
        )
        if not all(run.is_done(row) or row["id"] in run.record.unavailable for row in run.items):
            run.remarks.append("Scoring asks no model. The run's own command, with this --data, asks about the rest.")
    recorded.participants = participants_in(source.find)
    recorded.encoding = recorded.encoding or named_encoding()


def _apply_options(
    runs: list[Run], protocol: str | None, prompt: str | Path | None, settings: Mapping[str, Any]
) -> None:
    """Apply new options. Only those that affect scoring may change, since the replies are fixed."""
    known = {setting.name: setting for run in runs for setting in settings_of(run.task)}
    for key in settings:
        if key not in known:
            raise InputError(unknown("setting", key, (name for name in known if known[name].scoring_only)))
        if not (known[key].scoring_only or known[key].only_reads_data):
            raise InputError(f"--set {key} shapes the replies, so scoring cannot change it. Give it to a new run.")
    replaced = {}
    if prompt:
        if not any(run.is_judged for run in runs):
            raise InputError(f"{runs[0].task.name} is scored without a prompt. Leave out --prompt.")
        replaced = read_prompts(Path(prompt), *(templates_of(run.task, run.config) for run in runs))
    for run in runs:
        if system_message(None, prompt) not in (None, run.config.decoding.system):
            raise InputError(f"{prompt}: [system] shapes the replies, so scoring cannot change it. Start a new run.")
        if protocol not in (None, run.config.protocol):
            raise InputError(
                f"{run.folder.path} was asked under the {run.config.protocol} protocol, so it cannot be scored "
                f"as {protocol}. Leave out --protocol, or start a new run."
            )
        own = {name: text for name, text in replaced.items() if name in run.config.templates}
        for name, text in own.items():
            if name != JUDGE and text != run.config.templates[name]:
                raise InputError(
                    f"{prompt}: scoring can replace only the judge's prompt, which holds {{candidate}} and "
                    f"{{reference}}. This replaces [{name}], so give it to a new run."
                )
        changed = {key: known[key].convert(value) for key, value in settings.items() if key in run.config.settings}
        run.config = replace(
            run.config, settings={**run.config.settings, **changed}, templates={**run.config.templates, **own}
        )
        run.config = run.task.validate_config(run.config) if changed else run.config
        run.task.check_scoring(run.rows, run.config)
