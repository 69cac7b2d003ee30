"""`roomread.run`: check everything, then ask, judge and score."""

import contextlib
import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from roomread.errors import InputError, NotAtHand, unknown
from roomread.media import plan_frames
from roomread.models import Backend, open_model
from roomread.models.asr import Recogniser
from roomread.models.cluster.pool import Pool
from roomread.models.cluster.session import LOCAL
from roomread.models.python import PythonModel
from roomread.models.spec import is_service
from roomread.request import Video
from roomread.runs.clips import Agenda, check_some_available
from roomread.runs.dry_run import describe
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.judging import check_concurrency, judge_all, open_judges, seat_panel
from roomread.runs.resume import resume
from roomread.runs.runner import ask_all
from roomread.runs.scoring import score_run
from roomread.runs.state import Run
from roomread.tasks.base import Task
from roomread.tasks.configure import Choices, check_inputs, configure
from roomread.tasks.locations import Location, check_names, open_source
from roomread.tasks.registry import select

log = logging.getLogger(__name__)

_BASELINE = "baseline:"


def run(
    task: str | Task,
    *,
    model: Any,
    out: str | Path,
    data: Location = None,
    split: str | None = None,
    media: Location = None,
    judge: Any = None,
    protocol: str = "standard",
    inputs: str | Sequence[str] | None = None,
    frames: int | None = None,
    fps: float | None = None,
    asr: Any = None,
    settings: Mapping[str, Any] | None = None,
    prompt: str | Path | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int = 0,
    model_args: Mapping[str, Any] | None = None,
    judge_args: Mapping[str, Any] | None = None,
    limit: int | None = None,
    reuse: bool = True,
    dry_run: bool = False,
    name: str | None = None,
    concurrency: int | None = None,
    max_requests: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> dict[str, Any]:
    """Run a task, a benchmark or `all` into the folder `out`, or resume it. Returns what results.json holds.

    The arguments mirror `roomread run`. `model` and `judge` (or a list of judges) also take a function of one
    request, an object with the `Model` protocol, or a transformers model, alone or as `(model, processor)`.
    Such a model cannot be fingerprinted, so its run resumes only under the same `name`. `asr` also takes a
    function from 16 kHz mono samples to text, or to `(start, end, text)` lines.
    """
    tasks, is_group = select(task)
    is_baseline = isinstance(model, str) and model.startswith(_BASELINE)
    if is_baseline and (max_tokens or temperature):
        raise InputError(f"{model} is no language model. Leave out --max-tokens and --temperature.")
    for option, number in {"--max-requests": max_requests, "--workers": workers}.items():
        if number is not None and number < 1:
            raise InputError(f"{option} {number}: give a whole number above 0.")
    check_concurrency(concurrency, judge, model)
    if is_baseline and (workers or ray):
        raise InputError(f"{model} needs no workers. Leave out --workers and --ray.")
    choices = Choices(
        protocol=protocol,
        inputs=inputs,
        frames=frames,
        fps=fps,
        max_tokens=max_tokens,
        temperature=temperature,
        seed=seed,
        settings=settings or {},
        prompt=prompt,
        asr=asr is not None,
        baseline=model.removeprefix(_BASELINE) if is_baseline else None,
    )
    configs = configure(tasks, choices)
    check_names("--data", data, tasks)
    check_names("--media", media, tasks)
    if judge and not any(each.rubric(configs[each.name]) for each in tasks):
        raise InputError(f"{tasks[0].name} is scored without a judge. Leave out --judge.")
    root = Path(out).expanduser()
    if is_group and RunFolder(root).exists:
        raise InputError(f"{root} holds the run of a single task. Give another --out.")
    skips = _Skips(is_group)

    # The cheap checks come first, so that a typing error does not wait for a model.
    drafts = []
    for each in tasks:
        with skips.allowing(each):
            check_inputs(each, config := configs[each.name])
            folder = RunFolder(root / each.name if is_group else root)
            folder.check_usable()
            source = open_source(each, config, data, media, is_group=is_group, revision=_pinned(folder, data, each))
            drafts.append((Run.new(folder, each, config, source, split, limit), source))
    skips.check_any_left(drafts)

    with contextlib.ExitStack() as stack, contextlib.ExitStack() as answering:
        # A run that is under way is found before a second model is opened beside its own.
        held = [draft.folder for draft, _ in drafts if draft.folder.path.is_dir() and not dry_run]
        for folder in held:
            stack.enter_context(folder.locked())
        shared: Backend | None = None
        if (workers or ray) and not dry_run:
            shared = pool = Pool(model, model_args or {}, workers, ray or LOCAL, reuse=reuse)
            answering.callback(pool.close)
            pool.start()
        elif not is_baseline:
            shared = open_model(model, model_args, reuse=reuse, concurrency=concurrency)
            answering.callback(shared.close)
        judges = open_judges(judge, judge_args, reuse=reuse, concurrency=concurrency)
        for each_judge in judges:
            stack.callback(each_judge.model.close)
        recogniser = None if asr is None else Recogniser(asr)
        if recogniser:
            answering.callback(recogniser.close)
        if not reuse and not (shared and shared.is_local):
            log.warning("--no-reuse changes nothing for this model: roomread caches only for transformers models.")
        agendas, models = [], {}
        for draft, source in drafts:
            with skips.allowing(draft.task):
                backend = shared or _baseline(model, model_args or {}, draft)
                _check_model_takes(backend, draft)
                draft.record["model"] = {
                    "name": name or backend.name,
                    "identity": backend.identity or ({"name": name} if name else None),
                    **({"prices": backend.prices} if backend.prices else {}),
                }
                if recogniser and draft.config.transcribed:
                    draft.record["asr"] = {"name": recogniser.name, "identity": recogniser.identity}
                resume(draft, keep_rubric=not judges and prompt is None)
                agenda = Agenda(draft, source, download=not dry_run)
                backend.check(agenda.requests)
                _remark_on_cap(agenda, choices)
                agendas.append(agenda)
                models[draft] = backend
        skips.check_any_left(agendas)
        panels = [
            (agenda.run, seat_panel(agenda.run, judges, will_ask=bool(agenda.clips), dry_run=dry_run, reuse=reuse))
            for agenda in agendas
        ]
        if dry_run:
            return skips.wrap({agenda.run.task.name: describe(agenda, models[agenda.run]) for agenda in agendas})

        if shared and is_service(model) and any(agenda.clips for agenda in agendas):
            shared.fetch()
        for current in (agenda.run for agenda in agendas):
            if current.folder not in held:
                stack.enter_context(current.folder.locked())
                if current.folder.exists:
                    raise InputError(f"Another process has just started a run in {current.folder.path}. Try again.")
            current.folder.drop_results()
            current.save(with_items=True)
        ask_all(agendas, models, recogniser, reuse=reuse, max_requests=max_requests)
        answering.close()
        judge_all(panels)
        results = {}
        for agenda in agendas:
            with skips.allowing(agenda.run.task):
                check_some_available(agenda.run)
                results[agenda.run.task.name] = score_run(agenda.run)
        skips.check_any_left(results)
        return skips.wrap(results)


class _Skips:
    """In a group, a task that cannot run is skipped with the reason. Alone, it is an error."""

    def __init__(self, is_group: bool) -> None:
        self._is_group = is_group
        self._reasons: dict[str, str] = {}

    @contextlib.contextmanager
    def allowing(self, task: Task) -> Iterator[None]:
        try:
            yield
        except NotAtHand as error:
            if not self._is_group:
                raise
            self._reasons[task.name] = str(error)

    def check_any_left(self, left: Sized) -> None:
        if not left:
            raise InputError("\n  ".join(["No task can run.", *(f"{k}: {v}" for k, v in self._reasons.items())]))

    def wrap(self, results: dict[str, dict[str, Any]]) -> dict[str, Any]:
        if self._is_group:
            return {"format": FORMAT, "tasks": results, "skipped": self._reasons}
        return next(iter(results.values()))


def _pinned(folder: RunFolder, data: Location, task: Task) -> str | None:
    """A resumed run goes on with the Hub commit that it started on."""
    stored = folder.read_run()["data"] if folder.exists else {}
    return stored["revision"] if stored and stored["source"] == (data or task.hub_id) else None


def _baseline(spec: str, arguments: Mapping[str, Any], draft: Run) -> Backend:
    name, known = spec.removeprefix(_BASELINE), draft.task.baselines()
    if name not in known:
        raise NotAtHand(f"{draft.task.name}: {unknown('baseline', name, known)}")
    takes = list(inspect.signature(known[name]).parameters)[2:]
    for argument in arguments.keys() - set(takes):
        raise InputError(f"{spec}: {unknown('--model-arg', argument, takes)}")
    identity = {"spec": spec, **arguments}
    backend = PythonModel(known[name](draft.rows, draft.config, **arguments), spec, identity)
    backend.inputs, backend.gives_likelihoods = frozenset(draft.task.baseline_inputs.get(name, ())), False
    if not backend.inputs <= set(draft.config.inputs):
        raise InputError(f"{spec} needs {' and '.join(backend.inputs)}. Leave out --inputs.")
    return backend


def _check_model_takes(model: Backend, draft: Run) -> None:
    if draft.task.needs_likelihoods(draft.config) and not model.gives_likelihoods:
        raise NotAtHand(f"{model.name} gives no likelihoods. Use a transformers model, or another --set distribution.")
    if model.inputs is not None and (extra := [kind for kind in draft.config.inputs if kind not in model.inputs]):
        usable = ",".join(kind for kind in draft.config.inputs if kind in model.inputs) or "none"
        reads = extra == ["audio"] and "transcript" in model.inputs and draft.task.transcript != "rows"
        remedy = "--asr openai/whisper-small to let it read a transcript, " * reads + f"--inputs {usable}"
        raise NotAtHand(f"{model.name} cannot take {' or '.join(extra)}. Give {remedy}, or another model.")


def _remark_on_cap(agenda: Agenda, choices: Choices) -> None:
    """Someone who names a rate expects to get it."""
    cap = agenda.run.config.sampling.max_frames
    videos = {part for request in agenda.requests for part in request.parts if isinstance(part, Video)}
    if choices.fps and (long := sum(plan_frames(v).duration_seconds * choices.fps > cap for v in videos)):
        log.warning(
            "%d clips are too long for %g frames a second, and get %d frames spread evenly. "
            "--set max_frames=N raises that cap.",
            *(long, choices.fps, cap),
        )
