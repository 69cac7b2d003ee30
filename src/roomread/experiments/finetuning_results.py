"""A fine-tuning's results. `to_json` gives what `roomread.finetune` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.experiments.paired import Comparison
from roomread.runs.dry_run import DryRun
from roomread.runs.run_set import RunSet


@dataclass(frozen=True)
class FineTuning:
    """The scores after training against those before."""

    #: On the held-out videos. With folds, each video is scored by the adapter that did not see it.
    held_out: Comparison
    #: On other tasks, by name.
    transfer: Mapping[str, Comparison]
    adapters: Sequence[Path]

    @property
    def comparisons(self) -> list[Comparison]:
        return [self.held_out, *self.transfer.values()]

    @property
    def complete(self) -> bool:
        return all(comparison.complete for comparison in self.comparisons)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.held_out.to_json(),
            "complete": self.complete,
            "transfer": {task: comparison.to_json() for task, comparison in self.transfer.items()},
            "adapters": [str(adapter) for adapter in self.adapters],
        }


@dataclass(frozen=True)
class FineTuningDryRun:
    """What the runs before the training would ask, and the videos that each training would hold out."""

    before: RunSet[DryRun]
    held_out: Sequence[Sequence[str]]

    @property
    def complete(self) -> bool:
        return self.before.complete

    def to_json(self) -> dict[str, Any]:
        return {**self.before.to_json(), "held_out": self.held_out}
