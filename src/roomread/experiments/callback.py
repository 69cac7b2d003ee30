"""Scoring a task during a user's own training."""

import inspect
import math
import traceback
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import Trainer, TrainerCallback

from roomread.errors import InputError, unknown
from roomread.io.encodings import takes_encoding
from roomread.options import RunOptions
from roomread.runs.api import run
from roomread.tasks.base import Task
from roomread.tasks.configure import configure
from roomread.tasks.registry import select

_PREFIX = "roomread/"
# The callback sets these itself.
_NOT_OPTIONS = ("task", "model", "out", "dry_run")


class ScoreCallback(TrainerCallback):
    """Runs a task on the model in training: after each epoch, or with `every_steps` at that interval and at the end.

    Each run is kept in `out/step-N`. Its figures are logged through the trainer as `roomread/TASK/FIGURE`, and any
    of them can be the `metric_for_best_model`. The other arguments are those of `roomread.run`. The processor is the
    trainer's `processing_class`, unless one is given.
    """

    @takes_encoding
    def __init__(
        self,
        task: str | Task,
        *,
        out: str | Path,
        every_steps: int | None = None,
        processor: Any = None,
        **options: Any,
    ) -> None:
        known = [name for name in inspect.signature(run).parameters if name not in _NOT_OPTIONS]
        for name in options.keys() - set(known):
            raise InputError(f"ScoreCallback: {unknown('argument', name, [*known, 'every_steps', 'processor'])}")
        if every_steps is not None and not (isinstance(every_steps, int) and every_steps > 0):
            raise InputError(
                f"ScoreCallback: every_steps={every_steps!r}: give a whole number above 0, or leave it out."
            )
        tasks, is_group = select(task)
        configs = configure(tasks, RunOptions.parse(options))
        if not is_group and tasks[0].rubric(configs[tasks[0].name]) and not options.get("judge"):
            raise InputError(f"ScoreCallback: {tasks[0].name} has no score without a judge. Give judge=.")
        self._task, self._out, self._every_steps = task, Path(out).expanduser(), every_steps
        self._processor, self._options = processor, options
        #: The results, by training step.
        self.results: dict[int, dict[str, Any]] = {}
        self._figures: dict[int, dict[str, float]] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        """Check the data and the best-model metric now, so that a mistake does not wait for the first epoch."""
        self.results, self._figures = {}, {}
        if not state.is_world_process_zero:
            return
        checked = self._run(self._out / "check", given, dry_run=True)
        names = [f"{_PREFIX}{each['task']}/{name}" for each in _each_task(checked) for name in each["figures"]]
        if (best := _best_figure(args)) and best not in names:
            raise InputError(f"metric_for_best_model: {unknown('figure', best, names)}")

    def on_step_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if self._every_steps and (state.global_step % self._every_steps == 0 or control.should_training_stop):
            self._score_at_interval(args, state, control, given)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if not self._every_steps or control.should_training_stop:
            self._score_at_interval(args, state, control, given)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any = None, **given: Any) -> None:
        """Add the scores to an evaluation's metrics, where the trainer looks for `metric_for_best_model`."""
        if best := _best_figure(args):
            figures = {best: -math.inf if args.greater_is_better else math.inf, **self._score(state, control, given)}
            metrics.update({f"eval_{name}": value for name, value in figures.items()})

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        # By now the best checkpoint may have been loaded, which is not the model of this step.
        if not args.load_best_model_at_end:
            self._score(state, control, given)

    def _score_at_interval(self, args: Any, state: Any, control: Any, given: dict[str, Any]) -> None:
        value = self._score(state, control, given).get(_best_figure(args) or "")
        if value is None or args.eval_strategy != "no":
            return
        # The trainer chooses its best checkpoint only when it evaluates.
        if state.best_metric is None or (
            value > state.best_metric if args.greater_is_better else value < state.best_metric
        ):
            state.best_metric, state.best_global_step = value, state.global_step
            control.should_save = control.should_save or args.save_strategy != "no"

    def _score(self, state: Any, control: Any, given: dict[str, Any]) -> dict[str, float]:
        if (step := state.global_step) in self._figures:
            return self._figures[step]
        figures = {}
        if state.is_world_process_zero:
            # A folder from an earlier training holds another model's replies, so it is never resumed.
            folders = (self._out / (f"step-{step}" if n == 1 else f"step-{step}-{n}") for n in range(1, 10**6))
            self.results[step] = self._run(next(folder for folder in folders if not folder.exists()), given)
            figures = {
                f"{_PREFIX}{each['task']}/{name}": figure["value"]
                for each in _each_task(self.results[step])
                for name, figure in each["metrics"].items()
                if figure["value"] is not None
            }
        (self._figures[step],) = broadcast_object_list([figures])
        if trainer := _calling_trainer():
            # Logging clears this flag, and the trainer would then skip logging the step's loss.
            should_log = control.should_log
            trainer.log(dict(self._figures[step]))
            control.should_log = should_log
        else:
            state.log_history.append({**figures, "step": step, "epoch": state.epoch})
        return self._figures[step]

    def _run(self, out: Path, given: dict[str, Any], **more: Any) -> dict[str, Any]:
        model = given["model"], self._processor or given.get("processing_class")
        return run(self._task, model=model, out=out, **{"name": out.name, **self._options, **more})


def _each_task(document: dict[str, Any]) -> list[dict[str, Any]]:
    return list(document["tasks"].values()) if "tasks" in document else [document]


def _best_figure(args: Any) -> str | None:
    name = (args.metric_for_best_model or "").removeprefix("eval_")
    return name if name.startswith(_PREFIX) else None


def _calling_trainer() -> Trainer | None:
    """Find the trainer on the call stack. Callbacks are not given it, but only it reaches W&B and the other loggers."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next((owner for owner in owners if isinstance(owner, Trainer)), None)
