"""A model's answer to a visitor's question, as HTML that grows while the model works."""

import functools
from collections.abc import Iterator
from pathlib import Path

from roomread.app.pictures import Picture, pictures_of
from roomread.app.questions import QUESTIONS, check_clip, progress_of
from roomread.community.public_names import public_name
from roomread.media import plan_frames
from roomread.media.parts import Frames
from roomread.models import Backend, open_model
from roomread.models.spec import is_checkpoint
from roomread.reports.pages import render
from roomread.reports.table import Table
from roomread.request import Request
from roomread.tasks.visitor import VisitorInput


@functools.lru_cache(maxsize=1)
def model_named(name: str) -> Backend:
    """Load a model on first use. Only the latest model is kept in memory."""
    # Nothing of a visitor's clip is kept.
    model = open_model(name, {"keep_features": False} if is_checkpoint(name) else None)
    model.load()
    return model


def answer_pages(name: str, title: str, clip: str, text: str, second_text: str, seconds: float) -> Iterator[str]:
    """Yield the answer as HTML after each second of a stream, and at the end. `title` picks the kind of question."""
    question = QUESTIONS[title]
    path = Path(clip)
    given = VisitorInput(text, second_text, seconds or 0, check_clip(path))

    @functools.cache  # Each step of a stream shows the earlier steps' frames again.
    def picture_at(frame_seconds: float) -> Picture:
        return pictures_of(Frames(path, (frame_seconds,)))[0]

    for progress in progress_of(model_named(name), question, path, given):
        if not progress.is_finished and not question.is_stream:
            continue
        answer = question.show(progress.items)
        yield render(
            "answer.html.jinja",
            model=public_name(name),
            clip=path.name,
            with_audio=progress.with_audio,
            steps=answer.steps,
            said=answer.said,
            label_shares=[(label, [share]) for label, share in answer.shares],
            answer_table=Table(answer.table),
            notes=[*answer.notes, *progress.notes],
            frames=list(map(picture_at, _frame_seconds(progress.last_request))),
        )


def _frame_seconds(request: Request) -> list[float]:
    times: set[float] = set()
    for part in request.visuals:
        times.update(plan_frames(part).seconds)
    return sorted(times)
