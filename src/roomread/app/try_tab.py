"""Try it: a clip, a question and a model from a fixed list."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.answers import answer_pages
from roomread.app.guards import notes_html, problem_html, uploads_only
from roomread.app.questions import MOST_CLIP_SECONDS, MOST_STREAM_SECONDS, QUESTIONS, check_clip
from roomread.community.public_names import public_name
from roomread.errors import InputError, RoomreadError

_RULED_OUT = (
    "**These are a model's guesses, not facts about anyone.** PIVOTSBench's authors rule out rating real people who "
    "have not agreed, acting on a rating without human oversight, and showing inferred feelings or relationships as "
    f"fact. A clip may last {MOST_CLIP_SECONDS} s, and a stream follows its first {MOST_STREAM_SECONDS} s."
)
_MIME_SAMPLE = "A generated mime"
_CONVERSATION_SAMPLE = "A generated conversation"
_LONGEST_TEXT = 1000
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

#: Takes the arguments of `answer_pages`, and yields HTML.
_Pages = Callable[..., Generator[str, None, None]]


class _Visitors:
    """Each visitor's running question.

    It is cancelled by another question, Stop, a changed input or leaving the page.
    """

    def __init__(self, pages: _Pages) -> None:
        self._pages = pages
        #: By session, a token that stands for its running question, and the browser's time when it last asked.
        self._running: dict[str | None, object] = {}
        self._asked_at: dict[str | None, float] = {}

    def ask(
        self,
        now: float,
        model: str,
        kind: str,
        path: str | None,
        text: str,
        second_text: str,
        seconds: float,
        request: gr.Request,
    ) -> Iterator[Any]:
        visitor = request.session_hash
        token = object()
        self._running[visitor] = token
        self._asked_at[visitor] = now

        def is_wanted() -> bool:
            return self._running.get(visitor) is token

        try:
            if not path or not kind or not model:
                raise InputError("Upload or pick a clip, and choose a model and a kind of question.")
            check_clip(Path(path))
            yield notes_html(f"Asking {public_name(model)}… The first question waits for the model to load.")
            pages = self._pages(model, kind, path, _shortened(text), _shortened(second_text), seconds)
            yield from _while_wanted(pages, is_wanted)
        except RoomreadError as error:
            yield problem_html(str(error))
        if is_wanted():
            del self._running[visitor]
        else:
            yield gr.skip()  # Gradio sends the last page once more at the end, over whatever is there by then.

    def stop(self, request: gr.Request) -> None:
        self._running.pop(request.session_hash, None)

    def clear(self, now: float, request: gr.Request) -> Any:
        """The last letter typed may reach the server after the Enter that followed it."""
        if now <= self._asked_at.get(request.session_hash, 0):
            return gr.skip()
        self.stop(request)
        return ""

    def leave(self, request: gr.Request) -> None:
        self.stop(request)
        self._asked_at.pop(request.session_hash, None)


def add(app: Any, models: Sequence[str], on_device: Callable[[_Pages], _Pages]) -> None:
    first_question = next(iter(QUESTIONS.values()))
    text_label, text_example = first_question.text_field
    with gr.Row():
        with gr.Column():
            sample = gr.Radio([_MIME_SAMPLE, _CONVERSATION_SAMPLE], label="Pick a clip, or upload one")
            kind = gr.Radio(list(QUESTIONS), value=first_question.title, label="Kind of question")
            text = gr.Textbox(text_example, label=text_label, max_length=500, max_lines=1)
            second_text = gr.Textbox(lines=2, max_length=_LONGEST_TEXT, visible=False)
            seconds = gr.Number(3, label="At second", minimum=0, visible=False)
            model = gr.Dropdown([(public_name(name), name) for name in models], value=models[0], label="Model")
            with gr.Row():
                ask_button = gr.Button("Ask", variant="primary", min_width=100)
                stop_button = gr.Button("Stop", min_width=100)
        with gr.Column():
            clip = uploads_only(gr.Video(label="Clip", sources=["upload"], height=280, elem_id="try-clip"))
            page = gr.HTML(elem_id="try-reply", js_on_load=_NOTE_TYPING + _FOLLOW_STREAM)
    gr.Markdown(_RULED_OUT)
    now = gr.Number(0, visible=False)

    visitors = _Visitors(on_device(_pages_or_problem))
    quietly: dict[str, Any] = {"show_progress": "hidden", "queue": False}
    kind.input(_fields_for, kind, [text, second_text, seconds], **quietly)
    sample.input(_sample_clip, sample, clip)
    gr.on([clip.upload, clip.clear], lambda: None, None, sample, **quietly)
    picks = [sample.input, model.input, kind.input, clip.upload, clip.clear]
    typing = [text.change, second_text.change, seconds.change]
    gr.on(picks, visitors.clear, now, page, js=_WITH_THE_TIME, trigger_mode="multiple", **quietly)
    gr.on(typing, visitors.clear, now, page, js=_WHEN_LAST_TYPED, trigger_mode="multiple", **quietly)
    gr.on(
        [ask_button.click, text.submit, second_text.submit, seconds.submit],
        visitors.ask,
        [now, model, kind, clip, text, second_text, seconds],
        page,
        js=_WITH_THE_TIME,
        concurrency_limit=_VISITORS_AT_ONCE,
        trigger_mode="multiple",
        show_progress="hidden",
    )
    stop_button.click(visitors.stop, **quietly)
    app.unload(visitors.leave)


def _pages_or_problem(*question: Any) -> Generator[str, None, None]:
    """Yield the pages, or an error as HTML. On ZeroGPU, an exception would lose its message between the processes."""
    try:
        yield from answer_pages(*question)
    except RoomreadError as error:
        yield problem_html(str(error))


def _while_wanted(pages: Generator[str, None, None], is_wanted: Callable[[], bool]) -> Iterator[str]:
    """A page takes the model's time, so the question may be cancelled both before it is begun and while it is made."""
    with contextlib.closing(pages):
        while is_wanted():
            page = next(pages, None)
            if page is None or not is_wanted():
                return
            yield page


def _shortened(text: str | None) -> str:
    return (text or "")[:_LONGEST_TEXT]


def _fields_for(kind: str) -> list[Any]:
    """The two text fields and the time, as a kind of question has them."""
    question = QUESTIONS[kind]
    label, example = question.text_field
    second_label, second_example = question.second_field or (None, "")
    lines = 2 if "\n" in second_example else 1
    return [
        gr.update(label=label, value=example),
        gr.update(label=second_label, value=second_example, visible=bool(second_label), lines=lines),
        gr.update(visible=question.needs_time),
    ]


@functools.cache
def _sample_clip(name: str) -> str:
    from roomread.demo.clips import SCENES, write_clips
    from roomread.demo.turns import write_conversation

    folder = Path(tempfile.mkdtemp(prefix="roomread-sample-"))
    if name == _MIME_SAMPLE:
        write_clips(folder / "data", SCENES[:1])
        clip = folder / "mime.mp4"
    else:
        write_conversation(folder / "data")
        clip = folder / "conversation.mp4"
    shutil.copy(next((folder / "data").rglob("*.mp4")), clip)
    return str(clip)
