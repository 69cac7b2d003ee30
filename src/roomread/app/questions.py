"""A visitor's own question, asked by the benchmarks' own tasks."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError, RoomreadError
from roomread.media import timeline_of
from roomread.media.stills import is_still
from roomread.models import Backend, ask
from roomread.request import Reply, Request
from roomread.tasks.base import Clip, Outcome
from roomread.tasks.configure import Choices, configure
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.pivots.prompts import DIMENSIONS
from roomread.tasks.registry import all_tasks

MOST_CLIP_SECONDS, MOST_STREAM_SECONDS, MOST_PIXELS = 180, 30, 4096 * 2304
_FRAMES, _EMOTION_SAMPLES = 4, 5
# Visitors take turns with a model, a step of a stream at a time.
_MODEL_IN_USE = threading.Lock()


@dataclass(frozen=True)
class Form:
    text: str
    #: Options, each on a line; or the second person.
    more: str
    seconds: float


@dataclass(frozen=True)
class Kind:
    task: str
    text_label: str
    example: str
    rows: Callable[[Form, float], list[dict[str, Any]]]
    more_label: str | None = None
    more_example: str = ""
    needs_time: bool = False


def _relationship(form: Form, length: float) -> list[dict[str, Any]]:
    about = {"subject": form.text, "target": form.more, "record": "pair", "file": "clip"}
    about |= {"youtube_id": "", "subset": "own"}
    return [
        {**about, "id": name, "dimension": d, "start_seconds": 0, "end_seconds": length}
        for d, name in DIMENSIONS.items()
    ]


def _choice(form: Form, length: float) -> list[dict[str, Any]]:
    if not 2 <= len(options := [line.strip() for line in form.more.splitlines() if line.strip()]) <= 8:
        raise InputError("Give from two to eight options, each on a line of its own.")
    return [{"question": form.text, "options": options}]


def _turn(form: Form, length: float) -> list[dict[str, Any]]:
    return [{"target": form.text, "seconds": form.seconds, "should_speak": False}]


def _feeling(form: Form, length: float) -> list[dict[str, Any]]:
    said: dict[str, Any] = {
        "speaker": "The speaker",
        "text": form.text,
        "earlier": [],
        "start_seconds": None,
        "end_seconds": None,
    }
    return [{**said, **STUDY_LABELS.columns()}]


KINDS = {
    "Gesture (MimeQA)": Kind(
        "mimeqa",
        "Question",
        "What is the figure carrying?",
        lambda form, _: [{"question": form.text, "level": "global"}],
    ),
    "Who said what (SocialOmni)": Kind(
        "socialomni/who",
        "Question",
        "Who speaks first?",
        _choice,
        "Options, one on each line",
        "The one on the left\nThe one on the right",
    ),
    "When to come in (SocialOmni)": Kind("socialomni/stream", "Who may speak", "the person on the right", _turn),
    "What to say (SocialOmni)": Kind(
        "socialomni/how", "Who speaks next", "the person on the right", _turn, needs_time=True
    ),
    "Relationship (PIVOTS)": Kind(
        "pivots/scoring", "Whose view", "the person on the left", _relationship, "Of whom", "the person on the right"
    ),
    "Emotion": Kind("emotion/recognition", "What is said", "I never thought you would come.", _feeling),
}


def check_clip(path: Path) -> float:
    """Its length. Only a container's own streams are read: a playlist would name other files and addresses."""
    with path.open("rb") as file:
        head = file.read(12)
    is_container = (
        head[4:8] in (b"ftyp", b"moov", b"wide", b"mdat") or head[:4] == b"\x1aE\xdf\xa3" or head[8:] == b"AVI "
    )
    try:
        if not is_container or is_still(path):
            raise ClipError
        timeline = timeline_of(path)
    except ClipError:
        raise InputError("This is not a video that can be read. Upload an MP4, MOV, WebM, MKV or AVI file.") from None
    if timeline.duration_seconds > MOST_CLIP_SECONDS or timeline.shown_height * timeline.shown_width > MOST_PIXELS:
        raise InputError(
            f"This clip lasts {timeline.duration_seconds:.0f} s. Upload at most {MOST_CLIP_SECONDS} s, in at most 4K."
        )
    return timeline.duration_seconds


@dataclass(frozen=True)
class Progress:
    """What a model has said so far. An item has its prediction only at the end."""

    items: Sequence[Outcome]
    last_request: Request
    is_finished: bool
    hears: bool
    notes: Sequence[str] = ()


def progress_of(model: Backend, kind: Kind, path: Path, form: Form) -> Iterator[Progress]:
    """After each round of requests. A model that does not say what it takes is given the sound, until it refuses."""
    task, length = all_tasks()[kind.task], check_clip(path)
    if not form.text.strip() or (kind.more_label and not form.more.strip()):
        raise InputError("Fill in every field.")
    if kind.needs_time and not 0 < form.seconds <= length:
        raise InputError(f"Give a time within the clip, which lasts {length:g} s.")
    rows = [{"id": "item", "video_id": "clip", **row} for row in kind.rows(form, length)]
    clip = Clip(
        rows, {"video": path}, min(length, MOST_STREAM_SECONDS) if kind.task.endswith("stream") else length, rows
    )
    hears = timeline_of(path).has_sound and "audio" in task.inputs and (model.inputs is None or "audio" in model.inputs)
    rounds = _rounds(model, kind, clip, hears=hears)
    try:
        first = next(rounds)
    except RoomreadError:
        if not hears or model.inputs is not None:
            raise
        note = "It did not take the sound, so it was asked without."
        rounds = (replace(each, notes=[note]) for each in _rounds(model, kind, clip, hears=False))
        first = next(rounds)
    yield first
    yield from rounds


def _rounds(
    model: Backend, kind: Kind, clip: Clip, *, hears: bool, may_use_likelihoods: bool = True
) -> Iterator[Progress]:
    task, is_stream = all_tasks()[kind.task], kind.task.endswith("stream")
    settings: dict[str, Any] = {}
    if is_emotion := task.transcript == "rows":
        is_read = may_use_likelihoods and model.gives_likelihoods
        settings = {"distribution": "likelihoods"} if is_read else {"samples": _EMOTION_SAMPLES}
    inputs = [name for name, is_given in (("video", True), ("audio", hears), ("transcript", is_emotion)) if is_given]
    config = configure([task], Choices(inputs=inputs, frames=None if is_stream else _FRAMES, settings=settings))[
        task.name
    ]
    replies: dict[str, Reply] = {}
    about: dict[str, list[Reply]] = {row["id"]: [] for row in clip.rows}

    def due() -> dict[str, Request]:
        return {each.key: each for each in task.requests(clip, replies, config) if each.key not in replies}

    while requests := due():
        with _MODEL_IN_USE:
            given = list(ask(model, list(requests.values())))
        for reply in given:
            if reply.status != "ok":
                raise InputError(f"The model gave no reply: {reply.error}")
            if requests[reply.key].choices and is_emotion and not reply.likelihoods:
                yield from _rounds(model, kind, clip, hears=hears, may_use_likelihoods=False)
                return
            replies[reply.key] = replace(reply, facts=requests[reply.key].facts)
            about[requests[reply.key].items[0]].append(replies[reply.key])
        is_finished, items = not due(), []
        for row in clip.rows:
            prediction = task.predict(row, about[row["id"]], config) if is_finished else None
            items.append(Outcome(row, "answered", prediction, replies=list(about[row["id"]])))
        yield Progress(items, list(requests.values())[-1], is_finished, hears)
