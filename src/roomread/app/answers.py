"""A model's answer to a visitor's question, as HTML that grows while the model works."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from roomread.app.pictures import frame_seconds, pictures
from roomread.app.questions import KINDS, Form, Progress, progress_of
from roomread.community.submissions import public_name
from roomread.media.parts import Frames
from roomread.models import Backend, open_model
from roomread.reports.cells import as_text
from roomread.reports.pages import render
from roomread.tasks import parse_decision
from roomread.wrappers import open_answer

_DECISIONS = {True: "yes", False: "no", None: "unclear"}
_ENDINGS = {
    "yes": "It would come in at {} s.",
    "no": "It never came in, up to {} s.",
    "unclear": "At {} s it said neither yes nor no.",
}
_LIKELIEST_EMOTIONS = 6


@functools.lru_cache(maxsize=1)
def model_named(name: str) -> Backend:
    """One at a time, and only when it is first asked."""
    model = open_model(name)
    model.load()
    return model


def answer_pages(name: str, kind_name: str, clip: str, text: str, more: str, seconds: float) -> Iterator[str]:
    """A page after each second of a stream, and one at the end."""
    kind, path = KINDS[kind_name], Path(clip)
    picture = functools.cache(lambda at: pictures(Frames(path, (at,)))[0])
    for progress in progress_of(model_named(name), kind, path, Form(text, more, seconds or 0)):
        if progress.is_finished or kind.task == "socialomni/stream":
            shown = _PARTS.get(kind.task, _replies)(progress)
            frames = list(map(picture, frame_seconds(progress.last_request)))
            about: dict[str, Any] = {
                "model": public_name(name),
                "clip": path.name,
                "hears": progress.hears,
                "frames": frames,
            }
            yield render("answer.html.jinja", **about, **{**shown, "notes": [*shown.get("notes", ()), *progress.notes]})


def _stream(progress: Progress) -> dict[str, Any]:
    steps = [
        {"seconds": f"{each.facts['seconds']:g}", "reply": each.text, "word": _DECISIONS[parse_decision(each.text)]}
        for each in progress.items[0].replies
    ]
    ending = _ENDINGS[str(steps[-1]["word"])].format(steps[-1]["seconds"])
    return {"steps": steps, "said": ending if progress.is_finished else "Should it speak now? It is watching on…"}


def _emotion(progress: Progress) -> dict[str, Any]:
    item = progress.items[0]
    if item.prediction is None:
        return {"said": "It named none of the emotions.", "notes": [f"It replied: {item.replies[0].text}"]}
    shares = sorted(zip(item.prediction, item.row["labels"], strict=True), reverse=True)[:_LIKELIEST_EMOTIONS]
    how = (
        f"The shares are of {len(item.replies)} replies."
        if len(item.replies) > 1
        else "The shares are its likelihoods."
    )
    return {"emotions": [(label, [share]) for share, label in shares if share], "notes": [how]}


def _relationship(progress: Progress) -> dict[str, Any]:
    rows = [
        {"dimension": row["id"], "rating": "unclear" if rating is None else f"{rating:+d}", "reply": replies[0].text}
        for row, replies, rating in ((each.row, each.replies, each.prediction) for each in progress.items)
    ]
    return {"said": "Its ratings, from -2 to +2", "rows": as_text(rows)}


def _choice(progress: Progress) -> dict[str, Any]:
    item = progress.items[0]
    options: Sequence[str] = item.row["options"]
    chosen = f"{item.prediction}. {options[ord(item.prediction) - ord('A')]}" if item.prediction else None
    return {"said": chosen or "It chose none of the options.", "notes": [f"It replied: {item.replies[0].text}"]}


def _replies(progress: Progress) -> dict[str, Any]:
    *decision, last = progress.items[0].replies
    notes = [f"Asked whether to speak now, it replied: {each.text}" for each in decision]
    return {"said": open_answer(last.text or "") or "Its reply is empty.", "notes": notes}


_PARTS = {
    "socialomni/stream": _stream,
    "emotion/recognition": _emotion,
    "pivots/scoring": _relationship,
    "socialomni/who": _choice,
}
