"""Explore: a list of items, and for one of them its clip and every run's answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import notes_html
from roomread.app.item_page import item_page
from roomread.app.library import Library
from roomread.options import Location
from roomread.reports.explorer import RunAnswer, is_disputed
from roomread.reports.pages import render

_ALL = "all"
_OUTCOMES = (_ALL, "right", "wrong", "answered", "unparsed", "unjudged", "refused", "failed", "missing", "unavailable")
_LISTED_AT_ONCE = 100
_OPEN_ON_CLICK = """
element.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-item]");
  if (!row) return;
  for (const other of row.parentElement.children) other.ariaCurrent = other === row ? "true" : null;
  trigger("select", { item: row.dataset.item });
});
"""

#: The runs' answers to each item, by the item's key.
_Items = Mapping[str, Sequence[RunAnswer]]


@dataclass(frozen=True)
class _Filters:
    """The values of the tab's controls, in the order in which Gradio passes them."""

    task: str
    #: The labels of the runs to show. None at all stands for all of them.
    runs: Sequence[str]
    search: str
    group: str
    outcome: str
    only_disputed: bool

    def items(self, library: Library) -> _Items:
        if self.task not in library.tasks:
            return {}
        items = {}
        for key, answers in library.explorer(self.task).answers_by_item.items():
            if self.runs:
                answers = [answer for answer in answers if answer.run_label in self.runs]
            if answers and self._fits(answers):
                items[key] = answers
        return items

    def _fits(self, answers: Sequence[RunAnswer]) -> bool:
        if self.outcome != _ALL and not any(answer.outcome == self.outcome for answer in answers):
            return False
        if self.group != _ALL and not any(self.group in map(str, answer.groups) for answer in answers):
            return False
        if self.only_disputed and not is_disputed(answers):
            return False
        return self._has_every_word(answers)

    def _has_every_word(self, answers: Sequence[RunAnswer]) -> bool:
        item = answers[0].item
        replies = [answer.item.shown.replies for answer in answers]
        text = " ".join([item.id, item.shown.question, item.shown.reference, *replies]).casefold()
        return all(word in text for word in (self.search or "").casefold().split())


class _Handlers:
    """What the tab does on each event. `controls` are the values of `_Filters`."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def choices(self, task: str | None) -> tuple[Any, Any, Any]:
        """The tasks, runs and groups on offer, after reading any runs that have changed."""
        library = self._library
        library.refresh()
        if task not in library.tasks:
            task = next(iter(library.tasks), None)
        labels = [loaded.label for loaded in library.tasks[task].loaded_runs] if task else []
        groups = [str(group) for group in library.explorer(task).group_numbers] if task else []
        return (
            gr.update(choices=list(library.tasks), value=task),
            gr.update(choices=labels, value=labels),
            gr.update(choices=[_ALL, *groups], value=_ALL),
        )

    def first_item(self, *controls: Any) -> tuple[str, str | None]:
        return self._step(None, 0, _Filters(*controls))

    def previous_item(self, open_key: str | None, *controls: Any) -> tuple[str, str | None]:
        return self._step(open_key, -1, _Filters(*controls))

    def next_item(self, open_key: str | None, *controls: Any) -> tuple[str, str | None]:
        return self._step(open_key, 1, _Filters(*controls))

    def clicked_item(self, event: gr.EventData) -> str:
        return str(event.item)

    def detail(self, open_key: str | None, *controls: Any) -> tuple[Any, str]:
        """The open item's clip and page."""
        answers = _Filters(*controls).items(self._library).get(open_key or "")
        if not answers:
            return gr.update(value=None, visible=False), ""
        page = item_page(self._library, answers)
        return gr.update(value=page.video, visible=page.video is not None), page.html

    def _step(self, open_key: str | None, step: int, filters: _Filters) -> tuple[str, str | None]:
        """The list, and the key of the item that is open after a step through it. By default, the first is."""
        items = filters.items(self._library)
        keys = list(items)
        position = 0
        if open_key is not None and open_key in items:
            position = min(max(keys.index(open_key) + step, 0), len(keys) - 1)
        return self._list_html(filters.task, items, position), keys[position] if keys else None

    def _list_html(self, task: str, items: _Items, open_position: int) -> str:
        library = self._library
        notes = [f"{folder.name} is left out: {why}" for folder, why in library.unreadable.items()]
        if task not in library.tasks:
            advice = "There are no runs here yet. To explore your own, start: roomread app --runs FOLDER"
            return notes_html(advice, *notes)
        keys = list(items)
        start = open_position - open_position % _LISTED_AT_ONCE
        listed = {key: items[key] for key in keys[start : start + _LISTED_AT_ONCE]}
        count = f"{len(items)} of {len(library.explorer(task).answers_by_item)} items"
        if len(listed) < len(items):
            count += f"; {start + 1} to {start + len(listed)} are listed"
        open_key = keys[open_position] if keys else None
        return render("item_list.html.jinja", count=count, listed=listed, open_key=open_key, notes=notes)


def add(tab: Any, folder: Path | None, data: Location) -> None:
    with gr.Row():
        task = gr.Dropdown([], label="Task", min_width=220)
        group = gr.Dropdown([_ALL], value=_ALL, label="Category", min_width=140)
        outcome = gr.Dropdown(list(_OUTCOMES), value=_ALL, label="Outcome", min_width=140)
        search = gr.Textbox(label="Search", max_length=200, max_lines=1, min_width=140)
    runs = gr.CheckboxGroup([], label="Runs")
    disputed = gr.Checkbox(label="The runs disagree")
    with gr.Row():
        with gr.Column(scale=2):
            item_list = gr.HTML(elem_id="explore-list", js_on_load=_OPEN_ON_CLICK)
            with gr.Row():
                previous_button = gr.Button("Previous", min_width=100)
                next_button = gr.Button("Next", min_width=100)
        with gr.Column(scale=3):
            clip = gr.Video(show_label=False, interactive=False, height=280, visible=False, elem_id="explore-clip")
            page = gr.HTML(elem_id="explore-item")
    open_key = gr.State(None)

    handlers = _Handlers(Library(folder, data))
    narrowing = [runs, search, group, outcome, disputed]
    controls = [task, *narrowing]
    listing = [item_list, open_key]
    quietly: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
    new_choices = gr.on([tab.select, task.input], handlers.choices, task, [task, runs, group], **quietly)
    events_that_open_an_item = [
        new_choices.then(handlers.first_item, controls, listing),
        gr.on([control.change for control in narrowing], handlers.first_item, controls, listing, **quietly),
        item_list.select(handlers.clicked_item, None, open_key, **quietly),
        previous_button.click(handlers.previous_item, [open_key, *controls], listing, **quietly),
        next_button.click(handlers.next_item, [open_key, *controls], listing, **quietly),
    ]
    for event in events_that_open_an_item:
        event.then(handlers.detail, [open_key, *controls], [clip, page], **quietly)
