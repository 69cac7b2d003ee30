"""How the runs in one table differ, other than in their model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from roomread.io import digest
from roomread.runs.loading import LoadedRun, conditions_by_ablation
from roomread.tasks.prompts import JUDGE

_MOST_NAMED = 4


class Aspect(Enum):
    """What runs can differ in, with its wording."""

    DATA = "data"
    INPUTS = "inputs"
    FRAMES = "frames"
    PIXELS = "pixels a frame"
    TASK_VERSION = "the task's version"
    PROTOCOL = "protocol"
    JUDGES = "judges"
    RUBRIC = "the judge's rubric"


@dataclass(frozen=True)
class SetupDifference:
    aspect: Aspect
    #: The runs' labels, by their value of the aspect. It is empty where the values are too long to show.
    labels_by_value: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        if not self.labels_by_value:
            return self.aspect.value
        sides = [f"{_first_few(labels)}: {value}" for value, labels in self.labels_by_value.items()]
        return f"{self.aspect.value} ({'; '.join(sides[:_MOST_NAMED])})"


def differences_in_setup(loaded_runs: Sequence[LoadedRun]) -> list[SetupDifference]:
    """An ablation's conditions are meant to differ. Baselines and imported replies are held only to the scoring."""
    runs = _without_later_conditions(loaded_runs)
    asked = [loaded for loaded in runs if not loaded.run.config.imported and not loaded.is_baseline]
    watching = [loaded for loaded in asked if "video" in loaded.run.config.inputs]
    candidates = [
        _by_value(Aspect.DATA, runs, _data),
        _by_value(Aspect.INPUTS, asked, _inputs),
        _by_value(Aspect.FRAMES, watching, _frames),
        _by_value(Aspect.PIXELS, watching, lambda loaded: f"{loaded.run.config.sampling.max_pixels:,}"),
        _by_value(Aspect.TASK_VERSION, asked, lambda loaded: str(loaded.run.config.task_version)),
        _by_value(Aspect.PROTOCOL, runs, lambda loaded: loaded.run.config.protocol),
        _by_value(Aspect.JUDGES, runs, _judges),
    ]
    differences = [candidate for candidate in candidates if len(candidate.labels_by_value) > 1]
    rubrics = {loaded.run.config.templates.get(JUDGE) for loaded in runs}
    if len(rubrics) > 1:
        differences.append(SetupDifference(Aspect.RUBRIC))
    return differences


def _without_later_conditions(loaded_runs: Sequence[LoadedRun]) -> list[LoadedRun]:
    """Each ablation's first condition stands for it."""
    first_conditions = {conditions[0].run for conditions in conditions_by_ablation(loaded_runs)}
    return [loaded for loaded in loaded_runs if not loaded.is_condition or loaded.run in first_conditions]


def _by_value(
    aspect: Aspect, loaded_runs: Sequence[LoadedRun], value_of: Callable[[LoadedRun], str]
) -> SetupDifference:
    labels_by_value: dict[str, list[str]] = {}
    for loaded in loaded_runs:
        labels_by_value.setdefault(value_of(loaded), []).append(loaded.label)
    return SetupDifference(aspect, labels_by_value)


def _data(loaded: LoadedRun) -> str:
    content = digest(sorted(loaded.content_of(item.row) for item in loaded.scored))
    return f"{len(loaded.scored)} items, set {content[:6]}"


def _inputs(loaded: LoadedRun) -> str:
    config = loaded.run.config
    text = " and ".join(config.inputs) or "none"
    if config.transcribed:
        text += " from speech recognition"
    if config.audio_track:
        text += f", with audio_track={config.audio_track}"
    return text


def _frames(loaded: LoadedRun) -> str:
    sampling = loaded.run.config.sampling
    text = f"{sampling.fps:g} a second, up to {sampling.max_frames}" if sampling.fps else str(sampling.max_frames)
    if sampling.is_blank:
        text += ", blank"
    return text


def _judges(loaded: LoadedRun) -> str:
    return " and ".join(sorted(loaded.results.judges)) or "none"


def _first_few(labels: Sequence[str]) -> str:
    text = ", ".join(labels[:_MOST_NAMED])
    if len(labels) > _MOST_NAMED:
        text += f" and {len(labels) - _MOST_NAMED} more"
    return text
