"""Try it: a clip, a question and a model from a fixed list."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import plainly, shown, uploads_only
from roomread.app.questions import KINDS, MOST_CLIP_SECONDS, MOST_STREAM_SECONDS, Form, Kind, answers, check_clip
from roomread.errors import InputError
from roomread.models import Backend, open_model
from roomread.reports.pages import render
from roomread.tasks import parse_decision

_RULED_OUT = (
    "**These are a model's guesses, not facts about anyone.** PIVOTSBench's authors rule out rating real people who "
    "have not agreed, acting on a rating without human oversight, and showing inferred feelings or relationships as "
    f"fact. A clip may last {MOST_CLIP_SECONDS} s, and a stream follows its first {MOST_STREAM_SECONDS} s."
)
_SAMPLES = ("A generated mime", "A generated conversation")


@functools.lru_cache(maxsize=1)
def model_named(name: str) -> Backend:
    """One at a time, and only when it is first asked."""
    model = open_model(name)
    model.load()
    return model


def reply_page(name: str, kind_name: str, clip: str, text: str, more: str, seconds: float) -> str:
    kind = KINDS[kind_name]
    found = list(answers(model_named(name), kind, Path(clip), Form(text, more, seconds or 0)))
    (row, replies, prediction), *_ = found
    if kind.task == "socialomni/stream":
        words = {True: "yes", False: "no", None: "unclear"}
        said = [(each, words[parse_decision(each.text)]) for each in replies]
        steps = [
            {"seconds": f"{each.facts['seconds']:g}", "reply": each.text, "word": word, "kind": word}
            for each, word in said
        ]
        ending = {
            "yes": "It would come in at {} s.",
            "no": "It never came in, up to {} s.",
            "unclear": "At {} s it said neither.",
        }
        return render("timeline.html.jinja", steps=steps) + shown(
            {}, ending[steps[-1]["word"] or ""].format(steps[-1]["seconds"])
        )
    if kind.task == "emotion/recognition":
        shares = sorted(zip(prediction or (), row["labels"], strict=False), reverse=True)[:6]
        return shown(
            {"Its likeliest emotions": [{"emotion": label, "share": f"{share:.0%}"} for share, label in shares]}
        )
    if kind.task == "pivots/scoring":
        rows = [
            {"dimension": r["id"], "rating": "unclear" if p is None else f"{p:+d}", "reply": own[0].text}
            for r, own, p in found
        ]
        return shown({"Its ratings, from -2 to +2": rows})
    asked = {"item": "Speak now?" if kind.needs_time else text, "item:line": "What to say"}
    return shown({"Its reply": [{"asked": asked[each.key], "reply": each.text} for each in replies]})


def add(models: Sequence[str], on_device: Callable[[Callable[..., str]], Callable[..., str]]) -> None:
    gr.Markdown(_RULED_OUT)
    first = next(iter(KINDS.values()))
    with gr.Row():
        with gr.Column():
            clip = uploads_only(gr.Video(label="Clip", sources=["upload"], height=300, elem_id="try-clip"))
            sample = gr.Radio(list(_SAMPLES), label="Or pick one")
        with gr.Column():
            model = gr.Dropdown(list(models), value=models[0], label="Model")
            kind = gr.Radio(list(KINDS), value=next(iter(KINDS)), label="Kind of question")
            text = gr.Textbox(first.example, label=first.text_label, max_length=500)
            more = gr.Textbox(lines=2, max_length=1000, visible=False)
            seconds = gr.Number(3, label="At second", minimum=0, visible=False)
            button = gr.Button("Ask", variant="primary")
    page, answer = gr.HTML(elem_id="try-reply"), on_device(plainly(reply_page))

    def ask(name: str, kind_name: str, path: str | None, *form: Any) -> str:
        if not path or not kind_name or not name:
            raise InputError("Upload or pick a clip, and choose a model and a kind of question.")
        check_clip(Path(path))
        return answer(name, kind_name, path, *((each or "")[:1000] for each in form[:2]), form[2])

    kind.change(lambda name: _fields(KINDS[name]), kind, [text, more, seconds])
    sample.input(_sample, sample, clip)
    button.click(plainly(ask), [model, kind, clip, text, more, seconds], page, concurrency_limit=1)


def _fields(kind: Kind) -> list[Any]:
    return [
        gr.update(label=kind.text_label, value=kind.example),
        gr.update(label=kind.more_label, value=kind.more_example, visible=bool(kind.more_label)),
        gr.update(visible=kind.needs_time),
    ]


@functools.cache
def _sample(name: str) -> str:
    from roomread.demo.clips import SCENES, write_clips
    from roomread.demo.turns import write_conversation

    folder = Path(tempfile.mkdtemp(prefix="roomread-sample-"), "data")
    write_clips(folder, SCENES[:1]) if name == _SAMPLES[0] else write_conversation(folder)
    return str(next(folder.rglob("*.mp4")))
