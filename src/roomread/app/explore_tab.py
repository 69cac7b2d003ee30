"""Explore: a list of items, and for one of them its clip and every run's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import shown
from roomread.app.library import Library
from roomread.app.pictures import pictures
from roomread.errors import RoomreadError
from roomread.media.parts import Frames
from roomread.media.stills import is_still
from roomread.media.tracks import is_track_unclear
from roomread.options import Location
from roomread.reports.explorer import RunAnswer, is_disputed
from roomread.reports.pages import render
from roomread.runs.shown import frames_within
from roomread.runs.state import Run
from roomread.tasks.records import Clip

_ALL = "all"
_OUTCOMES = (_ALL, "right", "wrong", "answered", "unparsed", "unjudged", "refused", "failed", "missing", "unavailable")
_LISTED = 100
_OPEN_ON_CLICK = """
element.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-item]");
  if (!row) return;
  for (const other of row.parentElement.children) other.ariaCurrent = other === row ? "true" : null;
  trigger("select", { item: row.dataset.item });
});
"""


@dataclass(frozen=True)
class _Filters:
    task: str
    runs: Sequence[str]
    search: str
    group: str
    outcome: str
    only_disputed: bool

    def cards(self, library: Library) -> dict[str, list[RunAnswer]]:
        if self.task not in library.tasks:
            return {}
        labels = [loaded.label for loaded in library.tasks[self.task].loaded_runs]
        cards = library.explorer(self.task).cards.items()
        own = {key: [each for each in card if not self.runs or labels[each.run] in self.runs] for key, card in cards}
        return {key: answers for key, answers in own.items() if answers and self._fits(answers)}

    def _fits(self, answers: Sequence[RunAnswer]) -> bool:
        items = [answer.item for answer in answers]
        text = " ".join((items[0].row["id"], items[0].question, items[0].reference, *(each.reply for each in items)))
        return (
            all(word in text.casefold() for word in (self.search or "").casefold().split())
            and self.group in (_ALL, *(f"{by}: {name}" for each in items for by, name in each.groups.items()))
            and self.outcome in (_ALL, *(each.outcome for each in items))
            and (not self.only_disputed or is_disputed(items))
        )


def add(tab: Any, folder: Path | None, data: Location) -> None:
    library = Library(folder, data)

    def choices(task: str | None) -> tuple[Any, ...]:
        library.refresh()
        task = task if task in library.tasks else next(iter(library.tasks), None)
        labels = [loaded.label for loaded in library.tasks[task].loaded_runs] if task else []
        groups = [f"{by}: {name}" for by, name in library.explorer(task).groups] if task else []
        return (
            gr.update(choices=list(library.tasks), value=task),
            gr.update(choices=labels, value=labels),
            gr.update(choices=[_ALL, *groups], value=_ALL),
        )

    def listing(*given: Any) -> tuple[Any, ...]:
        cards = (filters := _Filters(*given)).cards(library)
        return _listed(library, filters.task, cards), next(iter(cards), None)

    def detail(key: str | None, *given: Any) -> tuple[Any, ...]:
        if not (answers := (filters := _Filters(*given)).cards(library).get(key or "")):
            return gr.update(value=None, visible=False), ""
        video, page = _detail(library, filters.task, answers)
        return gr.update(value=video, visible=video is not None), page

    def clicked(event: gr.EventData) -> str:
        return str(event.item)

    def step(by: int, key: str | None, *given: Any) -> tuple[Any, ...]:
        keys = list(cards := (filters := _Filters(*given)).cards(library))
        key = keys[min(max(keys.index(key) + by, 0), len(keys) - 1)] if key in keys else next(iter(keys), None)
        return _listed(library, filters.task, cards, key), key

    with gr.Row():
        task = gr.Dropdown([], label="Task", min_width=220)
        group = gr.Dropdown([_ALL], value=_ALL, label="Category", min_width=140)
        outcome = gr.Dropdown(list(_OUTCOMES), value=_ALL, label="Outcome", min_width=140)
        search = gr.Textbox(label="Search", max_length=200, max_lines=1, min_width=140)
    runs = gr.CheckboxGroup([], label="Runs")
    disputed = gr.Checkbox(label="The runs disagree")
    with gr.Row():
        with gr.Column(scale=2):
            items = gr.HTML(elem_id="explore-list", js_on_load=_OPEN_ON_CLICK)
            with gr.Row():
                buttons = {gr.Button(title, min_width=100): by for title, by in (("Previous", -1), ("Next", 1))}
        with gr.Column(scale=3):
            clip = gr.Video(show_label=False, interactive=False, height=280, visible=False, elem_id="explore-clip")
            page = gr.HTML(elem_id="explore-item")
    opened, filters = gr.State(None), [task, runs, search, group, outcome, disputed]
    quietly: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
    events = [
        gr.on([tab.select, task.input], choices, task, [task, runs, group], **quietly).then(
            listing, filters, [items, opened]
        ),
        gr.on([each.change for each in filters[1:]], listing, filters, [items, opened], **quietly),
        items.select(clicked, None, opened, **quietly),
        *(
            button.click(lambda *given, by=by: step(by, *given), [opened, *filters], [items, opened], **quietly)
            for button, by in buttons.items()
        ),
    ]
    for event in events:
        event.then(detail, [opened, *filters], [clip, page], **quietly)


def _listed(library: Library, task: str, cards: dict[str, list[RunAnswer]], opened: str | None = None) -> str:
    notes = [f"{folder.name} is left out: {why}" for folder, why in library.unreadable.items()]
    if task not in library.tasks:
        return shown({}, "There are no runs here yet. To explore your own, start: roomread app --runs FOLDER", *notes)
    keys, labels = list(cards), [loaded.label for loaded in library.tasks[task].loaded_runs]
    at = keys.index(opened) if opened in cards else 0
    start = at // _LISTED * _LISTED
    rows = [
        {"key": key, "id": cards[key][0].item.row["id"], "question": cards[key][0].item.question}
        | {"outcomes": [(labels[each.run], each.item.outcome) for each in cards[key]], "is_open": key == keys[at]}
        for key in keys[start : start + _LISTED]
    ]
    count = f"{len(keys)} of {len(library.explorer(task).cards)} items"
    count += f"; {start + 1} to {start + len(rows)} are listed" if len(rows) < len(keys) else ""
    return render("item_list.html.jinja", count=count, rows=rows, notes=notes)


def _detail(library: Library, task: str, answers: Sequence[RunAnswer]) -> tuple[str | None, str]:
    labels = [library.tasks[task].loaded_runs[each.run].label for each in answers]
    item, run = answers[0].item, answers[0].view.run
    shown: dict[str, Any] = {"item": item, "answers": [(name, a.item) for name, a in zip(labels, answers, strict=True)]}
    video, notes = None, []
    try:
        if clip := library.clip(answers):
            track = next(filter(None, (each.view.run.config.audio_track for each in answers)), None)
            span = run.presenter.played_span(item.row, clip) if isinstance(run, Run) else (0.0, None)
            video = library.playable(clip.files["video"], span, track)
            if is_track_unclear(clip.files["video"], track):
                notes.append("It plays without sound: it has several sound tracks, and no run here chose among them.")
            shown |= _frames(clip, answers, labels)
        else:
            notes.append("Its clip is not to be found. If it has moved, give its data as --data.")
    except RoomreadError as error:
        notes.append(str(error))
    sides = {
        name: run.presenter.label_shares(each.item.result) if isinstance(run, Run) else {}
        for name, each in zip(labels, answers, strict=True)
    }
    if people := next((own.get("people") for own in sides.values() if own.get("people")), None):
        sides = {"People": {"model": people}, **sides}
    if columns := {name: own["model"] for name, own in sides.items() if own.get("model")}:
        rows = [(label, [own[label] for own in columns.values()]) for label in next(iter(columns.values()))]
        shown |= {
            "sides": list(columns),
            "label_shares": sorted((row for row in rows if max(row[1]) >= 0.005), key=lambda row: row[1], reverse=True),
        }
    return video, render("item.html.jinja", **shown, notes=notes)


def _frames(clip: Clip, answers: Sequence[RunAnswer], labels: Sequence[str]) -> dict[str, Any]:
    """The frames that the item itself is about, and those that the first run to watch it saw."""
    item, run, path = answers[0].item, answers[0].view.run, clip.files["video"]
    named = run.presenter.key_frames(item.row, clip) if isinstance(run, Run) else {}
    if is_still(path):
        named = {"The still": 0.0}
    found: dict[str, Any] = {"key_frames": pictures(Frames(path, tuple(named.values())), list(named)) if named else []}
    for label, answer in zip(labels, answers, strict=True):
        if (seconds := tuple(answer.view.frame_seconds)) and not is_still(path):
            sampling = answer.view.run.config.sampling
            frames = Frames(path, seconds, crop_bottom=sampling.crop_bottom, is_blank=sampling.is_blank)
            marked = [bool(item.span and frames_within(item.span, [each])) for each in seconds]
            return {**found, "viewer": label, "frames": pictures(frames, marked=marked)}
    return found
