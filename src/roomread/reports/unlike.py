"""How the runs in one table differ, other than in their model."""

from collections.abc import Callable, Sequence

from roomread.io import digest
from roomread.runs.loading import LoadedRun
from roomread.tasks.prompts import JUDGE

_MOST_NAMED = 4


def differences_in_setup(loaded_runs: Sequence[LoadedRun]) -> list[str]:
    """Warnings on runs with different setups. An ablation's conditions, baselines and imported replies are exempt."""
    first_conditions = {r.run.folder.path.parent: r for r in reversed(loaded_runs) if r.is_condition}
    runs = [r for r in loaded_runs if not r.is_condition or first_conditions[r.run.folder.path.parent] is r]
    asked = [r for r in runs if not (r.run.config.imported or r.is_baseline)]
    watching = [r for r in asked if "video" in r.run.config.inputs]
    aspects: dict[str, tuple[Sequence[LoadedRun], Callable[[LoadedRun], str]]] = {
        "data": (runs, _data),
        "inputs": (asked, _inputs),
        "frames": (watching, _frames),
        "pixels a frame": (watching, lambda loaded: f"{loaded.run.config.sampling.max_pixels:,}"),
        "the task's version": (asked, lambda loaded: str(loaded.run.config.task_version)),
        "protocol": (runs, lambda loaded: loaded.run.config.protocol),
        "judges": (runs, lambda loaded: " and ".join(sorted(loaded.results.judges)) or "none"),
    }
    found = []
    for aspect, (own, describe) in aspects.items():
        labels: dict[str, list[str]] = {}
        for loaded in own:
            labels.setdefault(describe(loaded), []).append(loaded.label)
        if len(labels) > 1:
            sides = (f"{_listed(names)}: {value}" for value, names in list(labels.items())[:_MOST_NAMED])
            found.append(f"{aspect} ({'; '.join(sides)})")
    if len({r.run.config.templates.get(JUDGE) for r in runs}) > 1:
        found.append("the judge's rubric")
    return found


def _data(loaded: LoadedRun) -> str:
    content = digest(sorted(loaded.content_of(outcome.row) for outcome in loaded.scored))
    return f"{len(loaded.scored)} items, set {content[:6]}"


def _inputs(loaded: LoadedRun) -> str:
    config = loaded.run.config
    inputs = (" and ".join(config.inputs) or "none") + (" from speech recognition" if config.transcribed else "")
    return f"{inputs}, with audio_track={config.audio_track}" if config.audio_track else inputs


def _frames(loaded: LoadedRun) -> str:
    sampling = loaded.run.config.sampling
    rate = f"{sampling.fps:g} a second, up to {sampling.max_frames}" if sampling.fps else str(sampling.max_frames)
    return rate + (", blank" if sampling.is_blank else "")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
