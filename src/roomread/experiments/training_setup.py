"""What a fine-tuning is set to do: its arguments, the videos that it holds out, and the file that keeps both."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from roomread.errors import InputError, unknown
from roomread.experiments.arguments import is_whole_number
from roomread.io import read_json
from roomread.models.argument_types import Arguments, NonNegativeFloat, PositiveFloat, PositiveInt
from roomread.options import RunOptions
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.run import Run
from roomread.tasks.base import Task
from roomread.tasks.settings import AUDIO_TRACK

_SETUP_FILE = "finetune.json"
_HELD_OUT_SHARE = 0.2


class Training(Arguments):
    """What `--train-arg` takes."""

    epochs: PositiveFloat = 3.0
    learning_rate: PositiveFloat = 2e-4
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    dropout: NonNegativeFloat = 0.05
    #: Examples in one step of the optimiser.
    batch_size: PositiveInt = 8
    save_steps: PositiveInt = 50


def parse_training(given: object) -> Training:
    if given is None:
        return Training()
    if not isinstance(given, Mapping):
        raise InputError(f"--train-arg {given!r}: give a dict of names and values, such as {{'epochs': 1}}.")
    for name in given:
        if name not in Training.model_fields:
            raise InputError(f"--train-arg: {unknown('argument', name, Training.model_fields)}")
    return Training.parse(given)


def check_folds(folds: int | None) -> None:
    if folds is None:
        return
    if not is_whole_number(folds):
        raise InputError(f"--folds {folds!r}: give a whole number, or leave it out for one split of 80 to 20.")
    if folds < 2:
        raise InputError(f"--folds {folds}: give 2 or more, or leave it out for one split of 80 to 20.")


def hold_out(video_ids: Iterable[str], folds: int | None, seed: int) -> list[list[str]]:
    """The videos that each training holds out."""
    videos = sorted(video_ids)
    part_count = folds or round(1 / _HELD_OUT_SHARE)
    if len(videos) < part_count:
        split = f"{folds} ways" if folds else "80 to 20"
        remedy = f"--folds {len(videos)}, or more videos" if len(videos) > 1 else "more videos"
        raise InputError(f"{len(videos)} videos are too few to split {split}. Give {remedy}.")
    Random(seed).shuffle(videos)
    if folds:
        return [sorted(videos[fold::folds]) for fold in range(folds)]
    held_out_count = round(len(videos) * _HELD_OUT_SHARE)
    return [sorted(videos[:held_out_count])]


class SetupFile:
    """finetune.json, which keeps a fine-tuning from resuming with other data, videos or arguments."""

    def __init__(
        self, root: Path, run: Run, options: RunOptions, held_out: Sequence[Sequence[str]], training: Training
    ) -> None:
        self._root = root
        self._task = run.task
        self._content = {
            "task": run.task.name,
            "model": str(options.model),
            "data": run.record.data.fingerprint,
            "limit": options.limit,
            "held_out": held_out,
            "config": run.config.to_json(),
            # How often checkpoints are saved changes no weight.
            **training.model_dump(),
            "save_steps": 1,  # It changes no weight, so it may differ when training resumes.
        }

    def check_same_as_stored(self) -> None:
        path = self._root / _SETUP_FILE
        if not path.is_file():
            return
        stored = _binding_part(read_json(path), self._task)
        wanted = _binding_part(self._content, self._task)
        changed = [name for name, value in wanted.items() if stored.get(name) != value]
        if changed:
            raise InputError(
                f"{self._root} holds a fine-tuning with another {' and '.join(changed)}. "
                "Go back, or give another --out."
            )

    def write(self) -> None:
        RunFolder(self._root).write(_SETUP_FILE, {"format": FORMAT, **self._content})


def _binding_part(content: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """Leave out what the run from before the training checks when it resumes, since it knows what may change."""
    free_settings = [AUDIO_TRACK.name] + [setting.name for setting in task.settings if setting.only_reads_data]
    config = dict(content["config"])
    config.pop("task_version", None)
    config.pop("default_prompts", None)
    config["settings"] = {name: value for name, value in config["settings"].items() if name not in free_settings}
    return {**content, "config": config}
