"""How the runs in one table differ, other than in their model."""

from collections.abc import Callable, Sequence

from roomread.io import digest
from roomread.runs.reading import Reading
from roomread.tasks.prompts import JUDGE

_MOST_NAMED = 4


def differences_in_setup(readings: Sequence[Reading]) -> list[str]:
    """Warnings on runs with different setups. An ablation's conditions, baselines and imported replies are exempt."""
    first_conditions = {r.run.folder.path.parent: r for r in reversed(readings) if r.is_condition}
    runs = [r for r in readings if not r.is_condition or first_conditions[r.run.folder.path.parent] is r]
    asked = [r for r in runs if not (r.run.config.imported or _is_baseline(r))]
    watching = [r for r in asked if "video" in r.run.config.inputs]
    aspects: dict[str, tuple[Sequence[Reading], Callable[[Reading], str]]] = {
        "data": (runs, _data),
        "inputs": (asked, _inputs),
        "frames": (watching, _frames),
        "pixels a frame": (watching, lambda reading: f"{reading.run.config.sampling.max_pixels:,}"),
        "protocol": (runs, lambda reading: reading.run.config.protocol),
        "judges": (runs, lambda reading: " and ".join(sorted(reading.results["judges"])) or "none"),
    }
    found = []
    for aspect, (own, describe) in aspects.items():
        labels: dict[str, list[str]] = {}
        for reading in own:
            labels.setdefault(describe(reading), []).append(reading.label)
        if len(labels) > 1:
            sides = (f"{_listed(names)}: {value}" for value, names in list(labels.items())[:_MOST_NAMED])
            found.append(f"{aspect} ({'; '.join(sides)})")
    if len({r.run.config.templates.get(JUDGE) for r in runs}) > 1:
        found.append("the judge's rubric")
    return found


def _is_baseline(reading: Reading) -> bool:
    return str((reading.run.record.model.identity or {}).get("spec")).startswith("baseline:")


def _data(reading: Reading) -> str:
    content = digest(sorted(reading.content_of(outcome.row) for outcome in reading.scored))
    return f"{len(reading.scored)} items, set {content[:6]}"


def _inputs(reading: Reading) -> str:
    config = reading.run.config
    return (" and ".join(config.inputs) or "none") + (" from speech recognition" if config.transcribed else "")


def _frames(reading: Reading) -> str:
    sampling = reading.run.config.sampling
    rate = f"{sampling.fps:g} a second, up to {sampling.max_frames}" if sampling.fps else str(sampling.max_frames)
    return rate + (", blank" if sampling.is_blank else "")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
