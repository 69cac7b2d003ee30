"""Scoring a task during a user's own training."""

from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from roomread.runs.running import run
from roomread.tasks.base import Task


class ScoreCallback(TrainerCallback):
    """Runs a task on the model in training: after each epoch, or with `every_steps` at that interval and at the end.

    Each run is kept in `out/step-N`, and its figures go into the trainer's `log_history`. The other arguments are
    those of `roomread.run`. The processor is the trainer's `processing_class`, unless one is given.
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
        self._task, self._out, self._every_steps = task, Path(out), every_steps
        self._processor, self._options = processor, options
        #: By step.
        self.results: dict[int, dict[str, Any]] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        """A wrong setting is found now, and not after the first epoch."""
        if state.is_world_process_zero:
            self._run(self._out / "check", given, dry_run=True)

    def on_step_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if self._every_steps and state.global_step % self._every_steps == 0:
            self._score(state, given)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if not self._every_steps:
            self._score(state, given)

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._score(state, given)

    def _score(self, state: Any, given: dict[str, Any]) -> None:
        if not state.is_world_process_zero or state.global_step in self.results:
            return
        # A folder from an earlier training holds another model's replies, so it is never resumed.
        names = (f"step-{state.global_step}" + f"-{n}" * (n > 1) for n in range(1, 10**6))
        results = self._run(next(self._out / name for name in names if not (self._out / name).exists()), given)
        self.results[state.global_step] = results
        figures = {
            f"roomread/{each['task']}/{name}": figure["value"]
            for each in results.get("tasks", {"": results}).values()
            for name, figure in each["metrics"].items()
        }
        state.log_history.append({**figures, "step": state.global_step, "epoch": state.epoch})

    def _run(self, out: Path, given: dict[str, Any], **more: Any) -> dict[str, Any]:
        model = given["model"], self._processor or given.get("processing_class")
        return run(self._task, model=model, out=out, **{"name": out.name, **self._options, **more})
