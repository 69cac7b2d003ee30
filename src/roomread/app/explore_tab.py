"""Explore: a run's items, with the clip beside them, and another run's replies too."""

import functools
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import plainly, shown
from roomread.errors import InputError
from roomread.io import file_digest
from roomread.media.stills import is_still
from roomread.reports.items import Item, clip_of, items_of
from roomread.runs.reading import Reading

_NONE, _ALL = "none", "all"
_OUTCOMES = (_ALL, "right", "wrong", "answered", "unparsed", "unjudged", "refused", "failed", "missing", "unavailable")


def add(tab: Any, runs: Mapping[str, Sequence[Reading]]) -> None:
    readings = {f"{task}: {reading.label}": reading for task, own in runs.items() for reading in own}
    if not readings:
        gr.Markdown("There are no runs here. To explore your own, start `roomread app --runs FOLDER`.")
        return
    copies = Path(tempfile.mkdtemp(prefix="roomread-clips-"))

    @functools.cache
    def items(name: str) -> dict[str, Item]:
        return {item.row["id"]: item for item in items_of(readings[name])}

    def look(name: str, other: str, outcome: str, number: float | None) -> tuple[Any, ...]:
        if name not in readings:
            raise InputError("Choose a run.")
        chosen = [item for item in items(name).values() if outcome in (_ALL, item.outcome)]
        if not chosen:
            return None, shown({}, f"This run has no {outcome} items.")
        item = chosen[at := min(max(int(number or 1), 1), len(chosen)) - 1]
        is_alike = other in readings and readings[other].run.task.name == readings[name].run.task.name
        sides = {name: item, **({other: items(other).get(item.row["id"])} if is_alike else {})}
        rows = [
            {"": key, **{run: getattr(own, key) if own else "" for run, own in sides.items()}}
            for key in ("reply", *["verdict"] * bool(item.verdict), "outcome")
        ]
        tables = {
            f"Item {at + 1} of {len(chosen)}: {item.row['id']}": [
                {"question": item.question, "reference": item.reference}
            ]
        }
        notes = ["The second run is of another task."] * (other in readings and not is_alike)
        return _playable(readings[name], item, copies), shown({**tables, "Replies": rows}, *notes)

    with gr.Row():
        first = gr.Dropdown(list(readings), value=next(iter(readings)), label="Run")
        second = gr.Dropdown([_NONE, *readings], value=_NONE, label="Beside")
        outcome = gr.Dropdown(list(_OUTCOMES), value=_ALL, label="Outcome")
        number = gr.Number(1, label="Item", minimum=1, precision=0)
    with gr.Row():
        clip = gr.Video(label="The whole clip", interactive=False, height=320, elem_id="explore-clip")
        page = gr.HTML(elem_id="explore-item")
    with gr.Row():
        for title, step in (("Previous", -1), ("Next", 1)):
            gr.Button(title).click(lambda at, step=step: max(1, (at or 1) + step), number, number)
    inputs = [first, second, outcome, number]
    triggers = [tab.select, *(each.change for each in inputs)]
    gr.on(triggers, plainly(look), inputs, [clip, page], trigger_mode="always_last")


def _playable(reading: Reading, item: Item, copies: Path) -> str | None:
    """A copy, so that the app need not be allowed to serve any folder."""
    if (clip := clip_of(reading.run, item.row)) is None or is_still(path := clip.files["video"]):
        return None
    if not (copy := copies / f"{file_digest(path)}{path.suffix}").exists():
        shutil.copyfile(path, copy)
    return str(copy)
