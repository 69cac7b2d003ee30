"""Try it: a clip, a question and a model from a fixed list."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.answers import answer_pages
from roomread.app.guards import problem, shown, uploads_only
from roomread.app.questions import MOST_CLIP_SECONDS, MOST_STREAM_SECONDS, QUESTIONS, check_clip
from roomread.community.submissions import public_name
from roomread.errors import InputError, RoomreadError
from roomread.tasks.visitor import VisitorQuestion

_RULED_OUT = (
    "**These are a model's guesses, not facts about anyone.** PIVOTSBench's authors rule out rating real people who "
    "have not agreed, acting on a rating without human oversight, and showing inferred feelings or relationships as "
    f"fact. A clip may last {MOST_CLIP_SECONDS} s, and a stream follows its first {MOST_STREAM_SECONDS} s."
)
_SAMPLES = ("A generated mime", "A generated conversation")
_VISITORS_AT_ONCE = 4
# The clip plays as far as the model has decided, and waits there.
_FOLLOW_STREAM = """
let until = null, followed = null;
new MutationObserver(() => {
  const steps = element.querySelector(".steps"), video = document.querySelector("#try-clip video");
  if (!steps || !video) return void (until = null);
  if (until === null) video.currentTime = 0;
  if (until !== (until = Number(steps.dataset.seconds))) video.play().catch(() => {});
  if (video === followed) return;
  (followed = video).addEventListener("timeupdate", () => {
    if (until > 0 && video.currentTime >= until && video.currentTime < until + 0.5) video.pause();
  });
}).observe(element, { childList: true, subtree: true });
"""
# Puts the browser's time in place of the first input.
_WITH_THE_TIME = "(_, ...values) => [Date.now(), ...values]"
# Gradio may report a letter only after the Enter that followed it, so the page notes when it was really typed.
_NOTE_TYPING = 'document.addEventListener("input", () => (window.typedAt = Date.now()), true);'
_WHEN_LAST_TYPED = "() => [window.typedAt ?? 0]"

Pages = Callable[..., Iterator[str]]


class _Visitors:
    """Each visitor's running question.

    It is cancelled by another question, Stop, a changed input or leaving the page.
    """

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._asking: dict[str | None, object] = {}
        self._asked_at: dict[str | None, float] = {}

    def ask(
        self,
        now: float,
        name: str,
        kind: str,
        path: str | None,
        text: str,
        more: str,
        seconds: float,
        request: gr.Request,
    ) -> Iterator[Any]:
        visitor = request.session_hash
        mine = self._asking[visitor] = object()
        self._asked_at[visitor] = now
        try:
            if not path or not kind or not name:
                raise InputError("Upload or pick a clip, and choose a model and a kind of question.")
            check_clip(Path(path))
            yield shown({}, f"Asking {public_name(name)}… The first question waits for the model to load.")
            pages = self._pages(name, kind, path, (text or "")[:1000], (more or "")[:1000], seconds)
            with contextlib.closing(pages):  # type: ignore[type-var]
                while self._asking.get(visitor) is mine and (page := next(pages, None)) is not None:
                    if self._asking.get(visitor) is mine:
                        yield page
        except RoomreadError as error:
            yield problem(str(error))
        if self._asking.get(visitor) is mine:
            del self._asking[visitor]
        else:
            yield gr.skip()  # Gradio sends the last page once more at the end, over whatever is there by then.

    def stop(self, request: gr.Request) -> None:
        self._asking.pop(request.session_hash, None)

    def clear(self, now: float, request: gr.Request) -> Any:
        """The last letter typed may reach the server after the Enter that followed it."""
        if now <= self._asked_at.get(request.session_hash, 0):
            return gr.skip()
        self.stop(request)
        return ""

    def leave(self, request: gr.Request) -> None:
        self.stop(request)
        self._asked_at.pop(request.session_hash, None)


def pages_or_problem(*question: Any) -> Iterator[str]:
    """Yield the pages, or an error as HTML. On ZeroGPU, an exception would lose its message between the processes."""
    try:
        yield from answer_pages(*question)
    except RoomreadError as error:
        yield problem(str(error))


def add(app: Any, models: Sequence[str], on_device: Callable[[Pages], Pages]) -> None:
    first, visitors = next(iter(QUESTIONS.values())), _Visitors(on_device(pages_or_problem))
    with gr.Row():
        with gr.Column():
            sample = gr.Radio(list(_SAMPLES), label="Pick a clip, or upload one")
            kind = gr.Radio(list(QUESTIONS), value=next(iter(QUESTIONS)), label="Kind of question")
            text = gr.Textbox(first.text_field[1], label=first.text_field[0], max_length=500, max_lines=1)
            more = gr.Textbox(lines=2, max_length=1000, visible=False)
            seconds = gr.Number(3, label="At second", minimum=0, visible=False)
            model = gr.Dropdown([(public_name(each), each) for each in models], value=models[0], label="Model")
            with gr.Row():
                button, stop = gr.Button("Ask", variant="primary", min_width=100), gr.Button("Stop", min_width=100)
        with gr.Column():
            clip = uploads_only(gr.Video(label="Clip", sources=["upload"], height=280, elem_id="try-clip"))
            page = gr.HTML(elem_id="try-reply", js_on_load=_NOTE_TYPING + _FOLLOW_STREAM)
    gr.Markdown(_RULED_OUT)
    quietly: dict[str, Any] = {"show_progress": "hidden", "queue": False}
    kind.input(lambda name: _fields(QUESTIONS[name]), kind, [text, more, seconds], **quietly)
    sample.input(_sample, sample, clip)
    gr.on([clip.upload, clip.clear], lambda: None, None, sample, **quietly)
    now = gr.Number(0, visible=False)
    picked = [sample.input, model.input, kind.input, clip.upload, clip.clear]
    for edits, js in ((picked, _WITH_THE_TIME), ([text.change, more.change, seconds.change], _WHEN_LAST_TYPED)):
        gr.on(edits, visitors.clear, now, page, js=js, trigger_mode="multiple", **quietly)
    gr.on(
        [button.click, text.submit, more.submit, seconds.submit],
        visitors.ask,
        [now, model, kind, clip, text, more, seconds],
        page,
        js=_WITH_THE_TIME,
        concurrency_limit=_VISITORS_AT_ONCE,
        trigger_mode="multiple",
        show_progress="hidden",
    )
    stop.click(visitors.stop, **quietly)
    app.unload(visitors.leave)


def _fields(question: VisitorQuestion) -> list[Any]:
    (label, example), (second_label, second_example) = question.text_field, question.second_field or (None, "")
    lines = 2 if "\n" in second_example else 1
    return [
        gr.update(label=label, value=example),
        gr.update(label=second_label, value=second_example, visible=bool(second_label), lines=lines),
        gr.update(visible=question.needs_time),
    ]


@functools.cache
def _sample(name: str) -> str:
    from roomread.demo.clips import SCENES, write_clips
    from roomread.demo.turns import write_conversation

    folder = Path(tempfile.mkdtemp(prefix="roomread-sample-"), "data")
    write_clips(folder, SCENES[:1]) if name == _SAMPLES[0] else write_conversation(folder)
    return str(shutil.copy(next(folder.rglob("*.mp4")), folder.parent / f"{name.split()[-1]}.mp4"))
