"""Rate: participants choose an emotion or grade an answer."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import plainly, shown
from roomread.errors import ClipError, InputError
from roomread.media import timeline_of
from roomread.media.stills import is_still, open_still
from roomread.media.write import write_span
from roomread.request import Sampling, Video
from roomread.study.collecting import Collection

_PLAYBACK = Sampling(fps=24, max_frames=720, max_pixels=640 * 360)


def add(collection: Collection | None) -> None:
    if collection is None:
        gr.Markdown("To collect ratings, start `roomread app --rate DATASET_OR_SAMPLE --out ratings.csv`.")
        return
    cuts = Path(tempfile.mkdtemp(prefix="roomread-cuts-"))

    @functools.cache
    def media(at: int) -> tuple[str | None, Any]:
        """A new clip of the utterance alone: what comes after it never reaches the browser."""
        row = collection.trials[at].row
        try:
            path = collection.source.fetch("video", row, "test") if row and collection.source else None
        except ClipError:
            path = None
        if row is None or path is None or is_still(path):
            return None, path and open_still(path)
        span = Video(path, _PLAYBACK, row["start_seconds"] or 0.0, row["end_seconds"])
        write_span(span, cut := cuts / f"{at}.mp4", with_sound=timeline_of(path).has_sound)
        return str(cut), None

    def present(rater: str) -> tuple[Any, ...]:
        if not (rater := " ".join((rater or "").split())[:80]):
            raise InputError("Enter your participant code.")
        if (at := collection.next_for(rater)) is None:
            return (
                (rater, None),
                shown({}, "That was the last one. Thank you."),
                *(gr.update(visible=False) for _ in range(3)),
            )
        rows = [{"": heading, " ": text} for heading, text in collection.trials[at].shown.items()]
        updates = (gr.update(value=each, visible=each is not None) for each in media(at))
        return (rater, at), shown({f"{at + 1} of {len(collection.trials)}": rows}), *updates, gr.update(visible=True)

    def choose(answer: str, current: tuple[str, int | None]) -> tuple[Any, ...]:
        collection.save(*current, answer)
        return present(current[0])

    with gr.Row():
        rater = gr.Textbox(label="Participant code", max_length=80, info="Use the same one to go on later.")
        start = gr.Button("Start, or go on", variant="primary")
    with gr.Row():
        clip = gr.Video(
            show_label=False, interactive=False, autoplay=True, visible=False, height=300, elem_id="rate-clip"
        )
        still = gr.Image(show_label=False, interactive=False, visible=False, height=300)
        page = gr.HTML(elem_id="rate-trial")
    with gr.Row(visible=False) as answers:
        buttons = {answer: gr.Button(answer, min_width=180) for answer in collection.answers}
    outputs = [current := gr.State(("", None)), page, clip, still, answers]
    gr.on([start.click, rater.submit], plainly(present), rater, outputs)
    for answer, button in buttons.items():
        button.click(plainly(lambda state, answer=answer: choose(answer, state)), current, outputs)
