"""Scoring a task during a user's own training."""

import inspect
import math
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import Trainer, TrainerCallback

from roomread.errors import InputError, unknown
from roomread.experiments.arguments import checked_path, is_whole_number
from roomread.io.encodings import using_encoding
from roomread.options import RunOptions, declared_options
from roomread.runs.api import run_tasks
from roomread.runs.dry_run import DryRun
from roomread.runs.results import Results
from roomread.runs.run_set import RunSet
from roomread.tasks.base import Task
from roomread.tasks.configure import configure
from roomread.tasks.registry import select

_PREFIX = "roomread/"
_SET_BY_THE_CALLBACK = ("model", "dry_run")

#: By the name that each is logged under.
_Scores = dict[str, float]


class ScoreCallback(TrainerCallback):
    """Runs a task on the model in training: after each epoch, or with `every_steps` at that interval and at the end.

    Each run is kept in `out/step-N`. Its scores are logged through the trainer as `roomread/TASK/SCORE`, and any
    of them can be the `metric_for_best_model`. The other arguments are those of `roomread.run`. The processor is the
    trainer's `processing_class`, unless one is given.
    """

    def __init__(
        self,
        task: str | Task,
        *,
        out: str | Path,
        every_steps: int | None = None,
        processor: Any = None,
        **options: Any,
    ) -> None:
        _check_names(options)
        if every_steps is not None and not (is_whole_number(every_steps) and every_steps > 0):
            raise InputError(
                f"ScoreCallback: every_steps={every_steps!r}: give a whole number above 0, or leave it out."
            )
        self._task = task
        self._out = checked_path("ScoreCallback: out", out)
        self._every_steps = every_steps
        self._processor = processor
        self._options = RunOptions.parse(options)
        _check_task(task, self._options)
        #: The results, by training step.
        self.results: dict[int, dict[str, Any]] = {}
        self._scores: dict[int, _Scores] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        """Check the data and the best-model metric now, so that a mistake does not wait for the first epoch."""
        self.results = {}
        self._scores = {}
        if not state.is_world_process_zero:
            return
        dry_runs = self._run(self._out / "check", context, dry_run=True)
        names = _score_names(dry_runs.by_name.values())
        deciding = _deciding_score(args)
        if deciding and deciding not in names:
            raise InputError(f"metric_for_best_model: {unknown('figure', deciding, names)}")

    def on_step_end(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if not self._every_steps:
            return
        if state.global_step % self._every_steps == 0 or control.should_training_stop:
            self._score_at_interval(args, state, control, context)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if not self._every_steps or control.should_training_stop:
            self._score_at_interval(args, state, control, context)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any = None, **context: Any) -> None:
        """Add the scores to an evaluation's metrics, where the trainer looks for `metric_for_best_model`."""
        deciding = _deciding_score(args)
        if not deciding:
            return
        # The trainer needs a value even where the score has none.
        worst = -math.inf if args.greater_is_better else math.inf
        scores = {deciding: worst, **self._score_once(state, control, context)}
        for name, value in scores.items():
            metrics[f"eval_{name}"] = value

    def on_train_end(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        # The best checkpoint may have been loaded by then, which is not the model of this step.
        if not args.load_best_model_at_end:
            self._score_once(state, control, context)

    def _score_at_interval(self, args: Any, state: Any, control: Any, context: Mapping[str, Any]) -> None:
        scores = self._score_once(state, control, context)
        deciding = _deciding_score(args)
        # The trainer chooses its best checkpoint only when it evaluates. Where it never does, that is done here.
        if deciding not in scores or args.eval_strategy != "no":
            return
        if _is_best_so_far(scores[deciding], args, state):
            state.best_metric = scores[deciding]
            state.best_global_step = state.global_step
            if args.save_strategy != "no":
                control.should_save = True

    def _score_once(self, state: Any, control: Any, context: Mapping[str, Any]) -> _Scores:
        """This step's scores. The first call runs the task in the main process, and logs them in all."""
        step = state.global_step
        if step in self._scores:
            return self._scores[step]
        scores: _Scores = {}
        if state.is_world_process_zero:
            runs = self._run(self._new_folder(step), context)
            self.results[step] = runs.to_json()
            scores = _known_scores(runs.by_name.values())
        (scores,) = broadcast_object_list([scores])
        self._scores[step] = scores
        _log(scores, state, control)
        return scores

    def _new_folder(self, step: int) -> Path:
        """A folder from an earlier training holds another model's replies, so it is never resumed."""
        folder = self._out / f"step-{step}"
        attempt = 1
        while folder.exists():
            attempt += 1
            folder = self._out / f"step-{step}-{attempt}"
        return folder

    def _run(self, folder: Path, context: Mapping[str, Any], *, dry_run: bool = False) -> RunSet[Any]:
        processor = self._processor or context.get("processing_class")
        name = self._options.name or folder.name
        options = self._options.updated(model=(context["model"], processor), name=name, dry_run=dry_run)
        return run_tasks(self._task, folder, options)


def _check_names(options: Iterable[str]) -> None:
    known = [name for name in declared_options() if name not in _SET_BY_THE_CALLBACK]
    for name in options:
        if name not in known:
            raise InputError(f"ScoreCallback: {unknown('argument', name, [*known, 'every_steps', 'processor'])}")


def _check_task(name: str | Task, options: RunOptions) -> None:
    selection = select(name)
    with using_encoding(options.encoding):
        configs = configure(selection.tasks, options)
    task = selection.tasks[0]
    if not selection.is_group and task.rubric(configs[task.name]) and not options.judge:
        raise InputError(f"ScoreCallback: {task.name} has no score without a judge. Give judge=.")


def _logged_name(task: str, score: str) -> str:
    return f"{_PREFIX}{task}/{score}"


def _score_names(dry_runs: Iterable[DryRun]) -> list[str]:
    names = []
    for dry_run in dry_runs:
        names += [_logged_name(dry_run.task, score) for score in dry_run.figures]
    return names


def _known_scores(task_results: Iterable[Results]) -> _Scores:
    scores = {}
    for results in task_results:
        for name, estimate in results.metrics.items():
            if estimate["value"] is not None:
                scores[_logged_name(results.task, name)] = estimate["value"]
    return scores


def _deciding_score(args: Any) -> str | None:
    """The trainer's `metric_for_best_model`, if it is one of roomread's scores."""
    name: str = (args.metric_for_best_model or "").removeprefix("eval_")
    return name if name.startswith(_PREFIX) else None


def _is_best_so_far(value: float, args: Any, state: Any) -> bool:
    best: float | None = state.best_metric
    if best is None:
        return True
    return value > best if args.greater_is_better else value < best


def _log(scores: _Scores, state: Any, control: Any) -> None:
    trainer = _calling_trainer()
    if trainer is None:
        state.log_history.append({**scores, "step": state.global_step, "epoch": state.epoch})
        return
    # Logging clears this flag, and the trainer would then skip logging the step's loss.
    should_log = control.should_log
    trainer.log(dict(scores))
    control.should_log = should_log


def _calling_trainer() -> Trainer | None:
    """Find the trainer on the call stack. Callbacks are not given it, but only it reaches W&B and the other loggers."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        caller = frame.f_locals.get("self")
        if isinstance(caller, Trainer):
            return caller
    return None
