"""Carrying out several runs with one model: check everything, then ask, judge and score."""

import contextlib
import inspect
import logging
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.analysis.metrics import metric_path
from roomread.errors import InputError, SkippableError, unknown
from roomread.media import plan_frames
from roomread.media.parts import Video
from roomread.models import Backend, open_model
from roomread.models.asr import Recogniser
from roomread.models.cluster.pool import Pool
from roomread.models.cluster.session import LOCAL
from roomread.models.python import PythonModel
from roomread.models.spec import is_checkpoint, is_service
from roomread.runs.asking import ask_all
from roomread.runs.dry_run import describe
from roomread.runs.first_prompts import keep_first_prompts
from roomread.runs.folder import RunFolder
from roomread.runs.judge_client import open_judges
from roomread.runs.judging import judge_all, select_judges
from roomread.runs.leaving_out import leave_out_together
from roomread.runs.notes import is_own_data
from roomread.runs.options import Options
from roomread.runs.preflight import Schedule, check_some_available
from roomread.runs.record import ModelRecord
from roomread.runs.resume import resume
from roomread.runs.scoring import score_run
from roomread.runs.state import Run
from roomread.sources.source import Source
from roomread.tasks.base import Config, Task
from roomread.tasks.configure import Choices, check_inputs
from roomread.tasks.locations import check_names, open_source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """One run to make. Its results are returned under `key`."""

    key: str
    task: Task
    config: Config
    folder: RunFolder
    #: The `video_id`s that it is restricted to, or None for all.
    videos: Sequence[str] | None = None
    split: str | None = None


@dataclass
class Skips:
    """The runs that were skipped, with the reasons. A run can be skipped only if it is one of several."""

    are_allowed: bool
    reasons: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def allowing(self, key: str, *, is_quiet: bool = False) -> Iterator[None]:
        try:
            yield
        except SkippableError as error:
            if not self.are_allowed:
                raise
            if not is_quiet:
                self.reasons[key] = str(error)

    def check_any_left(self, left: Sized) -> None:
        if not left:
            raise InputError("\n  ".join(["Nothing can run.", *(f"{k}: {v}" for k, v in self.reasons.items())]))


def execute(plans: Sequence[Plan], choices: Choices, options: Options, skips: Skips) -> dict[str, dict[str, Any]]:
    """Each run's results, or in a dry run what it would ask."""
    drafts = draft_runs(plans, options, skips)
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as answering:
        # Lock existing runs first, so that a second process fails before it loads a model.
        held = [run.folder for run, _ in drafts.values() if run.folder.path.is_dir() and not options.dry_run]
        for folder in held:
            stack.enter_context(folder.locked())
        shared = _open(_for_the_data(options, [run for run, _ in drafts.values()]), answering)
        judges = open_judges(
            options.judge, options.judge_args, stack, reuse=options.reuse, concurrency=options.concurrency
        )
        recogniser = Recogniser(options.asr) if any(run.config.transcribed for run, _ in drafts.values()) else None
        if recogniser:
            answering.callback(recogniser.close)
        keep_first_prompts([run for run, _ in drafts.values()])
        schedules, models = {}, {}
        for key, (run, source) in drafts.items():
            with skips.allowing(key):
                model = shared or _baseline(options, run)
                _check_model_accepts(run, model)
                _record_model(run, model, recogniser, options)
                resume(run, keep_rubric=not judges and choices.prompt is None, same_model=options.same_model)
                schedule = Schedule(run, source, download="none" if options.dry_run else "first")
                model.check(schedule.requests)
                _warn_of_cap(schedule, choices)
                schedules[key], models[run] = schedule, model
        skips.check_any_left(schedules)
        checks = {"dry_run": options.dry_run, "reuse": options.reuse}
        panels = [(a.run, select_judges(a.run, judges, will_ask=bool(a.entries), **checks)) for a in schedules.values()]
        if options.dry_run:
            return {key: describe(schedule, models[schedule.run]) for key, schedule in schedules.items()}
        if shared and is_service(options.model) and any(schedule.entries for schedule in schedules.values()):
            shared.fetch()

        for run in models:
            if run.folder not in held:
                stack.enter_context(run.folder.locked())
                if run.folder.exists:
                    raise InputError(f"Another process has just started a run in {run.folder.path}. Try again.")
            run.folder.drop_results()
            run.save(with_items=True)
        ask_all(list(schedules.values()), models, recogniser, reuse=options.reuse, max_requests=options.max_requests)
        answering.close()
        for task in {run.task.name for run in models}:
            leave_out_together([run for run in models if run.task.name == task and run.record.videos is None])
        for run in models:
            run.save()
        judge_all(panels)
        results = {}
        for key, schedule in schedules.items():
            with skips.allowing(key):
                check_some_available(schedule.run)
                results[key] = score_run(schedule.run)
        skips.check_any_left(results)
        return results


def draft_runs(plans: Sequence[Plan], options: Options, skips: Skips) -> dict[str, tuple[Run, Source]]:
    """Open each run's data and do the cheap checks, so that a typing error is reported before a model loads."""
    tasks = [plan.task for plan in plans]
    check_names("--data", options.data, tasks)
    check_names("--media", options.media, tasks)
    if options.judge and not any(plan.task.rubric(plan.config) for plan in plans):
        raise InputError(f"{tasks[0].name} is scored without a judge. Leave out --judge.")
    drafts = {}
    for plan in plans:
        with skips.allowing(plan.key, is_quiet=plan.task.is_optional and any(each is not plan.task for each in tasks)):
            check_inputs(plan.task, plan.config)
            metric_path(plan.task.metric, "formula")
            plan.folder.check_usable()
            # A resumed run goes on with the Hub commit that it started on.
            stored = plan.folder.read_run().data if plan.folder.exists else None
            revision = stored.revision if stored and stored.source == (options.data or plan.task.hub_id) else None
            source = open_source(plan.task, plan.config, options.data, options.media, revision=revision)
            split = plan.split or options.split
            run = Run.new(plan.folder, plan.task, plan.config, source, split, options.limit, plan.videos)
            if isinstance(options.media, str | Path):  # The app uses this to find the clips of a run that opened none.
                run.record.data.media = str(Path(options.media).expanduser().absolute())
            drafts[plan.key] = run, source
    skips.check_any_left(drafts)
    return drafts


def _for_the_data(options: Options, runs: Sequence[Run]) -> Options:
    """A user's own clips may be confidential, so their vision features stay off the disk unless the user asks."""
    if is_checkpoint(options.model) and any(is_own_data(run.record.data.dataset, run.record.data.kind) for run in runs):
        return replace(options, model_args={"keep_features": False, **(options.model_args or {})})
    return options


def _open(options: Options, closing: contextlib.ExitStack) -> Backend | None:
    """Open the model that all the runs share, or return None for a baseline, which each task makes itself."""
    model: Backend | None = None
    if (options.workers or options.ray) and not options.dry_run:
        model = pool = Pool(
            options.model, options.model_args or {}, options.workers, options.ray or LOCAL, reuse=options.reuse
        )
        closing.callback(pool.close)
        pool.connect()
    elif options.baseline is None:
        model = open_model(options.model, options.model_args, reuse=options.reuse, concurrency=options.concurrency)
        closing.callback(model.close)
    if not options.reuse and not (model and model.is_local):
        log.warning("--no-reuse changes little for this model: roomread caches only for transformers models.")
    return model


def _baseline(options: Options, run: Run) -> Backend:
    name, known, arguments = options.baseline or "", run.task.baselines(), options.model_args or {}
    if name not in known:
        raise SkippableError(f"{run.task.name}: {unknown('baseline', name, known)}")
    takes = dict(list(inspect.signature(known[name]).parameters.items())[2:])
    for argument in arguments.keys() - set(takes):
        raise InputError(f"{options.model}: {unknown('--model-arg', argument, takes)}")
    identity = {"spec": options.model, **arguments}
    if "asr" in takes:
        arguments = {**arguments, "asr": Recogniser(arguments.get("asr", takes["asr"].default))}
    model = PythonModel(known[name](run.rows, run.config, **arguments), options.model, identity)
    model.inputs, model.gives_likelihoods = frozenset(run.task.baseline_inputs.get(name, ())), False
    if not model.inputs <= set(run.config.inputs):
        raise SkippableError(f"{options.model} needs {' and '.join(model.inputs)}. Leave out --inputs.")
    return model


def _check_model_accepts(run: Run, model: Backend) -> None:
    inputs = run.config.inputs
    if run.task.needs_likelihoods(run.config) and not model.gives_likelihoods:
        raise SkippableError(
            f"{model.name} gives no likelihoods: those take a transformers model that can answer without thinking "
            "first. Give another --set distribution."
        )
    if model.inputs is not None and (extra := [kind for kind in inputs if kind not in model.inputs]):
        usable = ",".join(kind for kind in inputs if kind in model.inputs) or "none"
        reads = extra == ["audio"] and "transcript" in model.inputs and run.task.transcript != "rows"
        remedy = ("--asr openai/whisper-small to let it read a transcript, " if reads else "") + f"--inputs {usable}"
        raise SkippableError(f"{model.name} cannot take {' or '.join(extra)}. Give {remedy}, or another model.")


def _record_model(run: Run, model: Backend, recogniser: Recogniser | None, options: Options) -> None:
    name = options.name
    run.record.model = ModelRecord(
        name=name or model.name,
        identity=model.identity or ({"name": name} if name else None),
        prices=dict(model.prices or {}),
        trained_on=dict(model.trained_on or {}),
        files=dict(model.files),
    )
    if not name and isinstance(options.model, str | Path) and Path(options.model).expanduser().is_dir():
        run.record.model.folder = str(Path(options.model).expanduser().absolute())
    if recogniser and run.config.transcribed:
        run.record.asr = ModelRecord(name=recogniser.name, identity=recogniser.identity, files=recogniser.files)


def _warn_of_cap(schedule: Schedule, choices: Choices) -> None:
    """Warn if the frame cap keeps clips from getting the requested frame rate."""
    cap = schedule.run.config.sampling.max_frames
    videos = {part for request in schedule.requests for part in request.parts if isinstance(part, Video)}
    if choices.fps and (long := sum(plan_frames(v).duration_seconds * choices.fps > cap for v in videos)):
        log.warning(
            "%d clips are too long for %g frames a second, and get %d frames spread evenly. "
            "--set max_frames=N raises that cap.",
            *(long, choices.fps, cap),
        )
