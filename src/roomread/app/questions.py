"""A visitor's own question, asked by the benchmarks' own tasks."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roomread.errors import ClipError, InputError, RoomreadError
from roomread.media import timeline_of
from roomread.media.stills import is_still
from roomread.media.tracks import is_track_unclear
from roomread.models import Backend, ask
from roomread.options import RunOptions
from roomread.request import Reply, Request
from roomread.tasks.configure import configure
from roomread.tasks.records import Clip, Outcome
from roomread.tasks.registry import BENCHMARKS, all_tasks
from roomread.tasks.visitor import VisitorInput, VisitorQuestion

MOST_CLIP_SECONDS, MOST_STREAM_SECONDS, MOST_PIXELS = 180, 30, 4096 * 2304
QUESTIONS = {question.title: question for benchmark in BENCHMARKS for question in benchmark.visitor_questions}

_FRAMES = 4
# Visitors share one model. The lock is released after each step of a stream.
_MODEL_IN_USE = threading.Lock()


def check_clip(path: Path) -> float:
    """Check an upload and return its duration. Playlists are refused, since they could name other files and URLs."""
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
    """What a model has said so far. Until the end, an item is `missing` and has no prediction."""

    items: Sequence[Outcome]
    last_request: Request
    is_finished: bool
    with_audio: bool
    notes: Sequence[str] = ()


def progress_of(model: Backend, question: VisitorQuestion, path: Path, given: VisitorInput) -> Iterator[Progress]:
    """Yields after each round of requests. A model that does not list its inputs gets the sound, unless it refuses."""
    task, length = all_tasks()[question.task], given.clip_seconds
    if not given.text.strip() or (question.second_field and not given.second_text.strip()):
        raise InputError("Fill in every field.")
    if question.needs_time and not 0 < given.seconds <= length:
        raise InputError(f"Give a time within the clip, which lasts {length:g} s.")
    rows = [{"id": "item", "video_id": "clip", **row} for row in question.rows(given)]
    clip = Clip(rows, {"video": path}, min(length, MOST_STREAM_SECONDS) if question.is_stream else length, rows)
    may_accept_audio = model.inputs is None or "audio" in model.inputs
    with_audio = timeline_of(path).has_sound and "audio" in task.inputs and may_accept_audio
    if with_audio and is_track_unclear(path):
        raise InputError("This clip has several sound tracks, and does not say which to hear. Upload a copy with one.")
    rounds = _rounds(model, question, clip, with_audio=with_audio)
    try:
        first = next(rounds)
    except RoomreadError:
        if not with_audio or model.inputs is not None:
            raise
        note = "It did not take the sound, so it was asked without."
        rounds = (replace(each, notes=[note]) for each in _rounds(model, question, clip, with_audio=False))
        first = next(rounds)
    yield first
    yield from rounds


def _rounds(model: Backend, question: VisitorQuestion, clip: Clip, *, with_audio: bool) -> Iterator[Progress]:
    task = all_tasks()[question.task]
    by_likelihood = question.likelihood_settings if model.gives_likelihoods else None
    inputs = ["video"]
    if with_audio:
        inputs.append("audio")
    if task.transcript == "rows":
        inputs.append("transcript")
    frames = None if question.is_stream else _FRAMES
    options = RunOptions(inputs=tuple(inputs), frames=frames, settings=by_likelihood or question.settings)
    config = configure([task], options)[task.name]
    replies: dict[str, Reply] = {}
    by_item: dict[str, list[Reply]] = {row["id"]: [] for row in clip.rows}

    def pending() -> dict[str, Request]:
        return {each.key: each for each in task.requests(clip, replies, config) if each.key not in replies}

    while requests := pending():
        with _MODEL_IN_USE:
            new_replies = list(ask(model, list(requests.values())))
        for reply in new_replies:
            if reply.status != "ok":
                raise InputError(f"The model gave no reply: {reply.error}")
            if by_likelihood and requests[reply.key].choices and not reply.likelihoods:
                yield from _rounds(model, replace(question, likelihood_settings=None), clip, with_audio=with_audio)
                return
            replies[reply.key] = replace(reply, facts=requests[reply.key].facts)
            by_item[requests[reply.key].items[0]].append(replies[reply.key])
        is_finished, items = not pending(), []
        for row in clip.rows:
            own = list(by_item[row["id"]])
            prediction = task.predict(row, own, config) if is_finished else None
            items.append(Outcome(row, "answered" if is_finished else "missing", prediction, replies=own))
        yield Progress(items, list(requests.values())[-1], is_finished, with_audio)
