"""A visitor's own question, asked by the benchmarks' own tasks."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roomread.errors import ClipError, InputError, RoomreadError
from roomread.media import timeline_of
from roomread.media.stills import is_still
from roomread.media.tracks import is_track_unclear
from roomread.models import Backend, ask
from roomread.options import RunOptions
from roomread.request import Reply, Request
from roomread.tasks.base import Task
from roomread.tasks.configure import configure
from roomread.tasks.records import Clip, Outcome
from roomread.tasks.registry import BENCHMARKS, all_tasks
from roomread.tasks.settings import Config
from roomread.tasks.visitor import VisitorInput, VisitorQuestion

MOST_CLIP_SECONDS = 180
MOST_STREAM_SECONDS = 30
QUESTIONS = {question.title: question for benchmark in BENCHMARKS for question in benchmark.visitor_questions}

_MOST_PIXELS = 4096 * 2304
_FRAMES = 4
_NO_VIDEO = "This is not a video that can be read. Upload an MP4, MOV, WebM, MKV or AVI file."
# Visitors share one model. The lock is released after each step of a stream.
_MODEL_IN_USE = threading.Lock()


@dataclass(frozen=True)
class Progress:
    """What a model has said so far. Until the end, an item is `missing` and has no prediction."""

    items: Sequence[Outcome]
    last_request: Request
    is_finished: bool
    with_audio: bool
    notes: Sequence[str] = ()


def check_clip(path: Path) -> float:
    """Check an upload and return its duration. Playlists are refused, since they could name other files and URLs."""
    try:
        if not _is_video_container(path) or is_still(path):
            raise InputError(_NO_VIDEO)
        timeline = timeline_of(path)
    except ClipError:
        raise InputError(_NO_VIDEO) from None
    pixels = timeline.shown_height * timeline.shown_width
    if timeline.duration_seconds > MOST_CLIP_SECONDS or pixels > _MOST_PIXELS:
        raise InputError(
            f"This clip lasts {timeline.duration_seconds:.0f} s. Upload at most {MOST_CLIP_SECONDS} s, in at most 4K."
        )
    return timeline.duration_seconds


def progress_of(model: Backend, question: VisitorQuestion, path: Path, given: VisitorInput) -> Iterator[Progress]:
    """Yields after each round of requests. A model that does not list its inputs gets the sound, unless it refuses."""
    _check_fields(question, given)
    task = all_tasks()[question.task]
    clip = _clip(question, path, given)
    may_accept_audio = model.inputs is None or "audio" in model.inputs
    with_audio = timeline_of(path).has_sound and "audio" in task.inputs and may_accept_audio
    if with_audio and is_track_unclear(path):
        raise InputError("This clip has several sound tracks, and does not say which to hear. Upload a copy with one.")
    rounds = _rounds(model, task, question, clip, with_audio=with_audio)
    try:
        first = next(rounds)
    except RoomreadError:
        if not with_audio or model.inputs is not None:
            raise
    else:
        yield first
        yield from rounds
        return
    for progress in _rounds(model, task, question, clip, with_audio=False):
        yield replace(progress, notes=["It did not take the sound, so it was asked without."])


def _is_video_container(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(12)
    is_mp4_or_mov = head[4:8] in (b"ftyp", b"moov", b"wide", b"mdat")
    is_webm_or_mkv = head[:4] == b"\x1aE\xdf\xa3"
    is_avi = head[8:] == b"AVI "
    return is_mp4_or_mov or is_webm_or_mkv or is_avi


def _check_fields(question: VisitorQuestion, given: VisitorInput) -> None:
    lacks_second_text = question.second_field and not given.second_text.strip()
    if not given.text.strip() or lacks_second_text:
        raise InputError("Fill in every field.")
    if question.needs_time and not 0 < given.seconds <= given.clip_seconds:
        raise InputError(f"Give a time within the clip, which lasts {given.clip_seconds:g} s.")


def _clip(question: VisitorQuestion, path: Path, given: VisitorInput) -> Clip:
    rows = [{"id": "item", "video_id": "clip", **row} for row in question.rows(given)]
    duration_seconds = given.clip_seconds
    if question.is_stream:
        duration_seconds = min(duration_seconds, MOST_STREAM_SECONDS)
    return Clip(rows, {"video": path}, duration_seconds, rows)


def _config(task: Task, question: VisitorQuestion, *, with_audio: bool, by_likelihood: bool) -> Config:
    inputs = ["video"]
    if with_audio:
        inputs.append("audio")
    if task.transcript == "rows":
        inputs.append("transcript")
    settings = question.likelihood_settings if by_likelihood else question.settings
    options = RunOptions(inputs=tuple(inputs), frames=None if question.is_stream else _FRAMES, settings=settings or {})
    return configure([task], options)[task.name]


def _rounds(
    model: Backend, task: Task, question: VisitorQuestion, clip: Clip, *, with_audio: bool
) -> Iterator[Progress]:
    """A model that turns out to give no likelihoods is asked again from the start, for written replies."""
    by_likelihood = bool(question.likelihood_settings) and model.gives_likelihoods
    config = _config(task, question, with_audio=with_audio, by_likelihood=by_likelihood)
    replies: dict[str, Reply] = {}
    replies_by_item: dict[str, list[Reply]] = {row["id"]: [] for row in clip.rows}

    def unanswered() -> dict[str, Request]:
        requests = task.requests(clip, replies, config)
        return {request.key: request for request in requests if request.key not in replies}

    pending = unanswered()
    while pending:
        requests = list(pending.values())
        with _MODEL_IN_USE:
            new_replies = list(ask(model, requests))
        for reply in new_replies:
            request = pending[reply.key]
            if reply.status != "ok":
                raise InputError(f"The model gave no reply: {reply.error}")
            if by_likelihood and request.choices and not reply.likelihoods:
                in_writing = replace(question, likelihood_settings=None)
                yield from _rounds(model, task, in_writing, clip, with_audio=with_audio)
                return
            replies[reply.key] = replace(reply, facts=request.facts)
            replies_by_item[request.items[0]].append(replies[reply.key])
        pending = unanswered()
        items = _outcomes(task, config, clip, replies_by_item, is_finished=not pending)
        yield Progress(items, requests[-1], is_finished=not pending, with_audio=with_audio)


def _outcomes(
    task: Task, config: Config, clip: Clip, replies_by_item: Mapping[str, Sequence[Reply]], *, is_finished: bool
) -> list[Outcome]:
    outcomes = []
    for row in clip.rows:
        replies = list(replies_by_item[row["id"]])
        if is_finished:
            outcomes.append(Outcome(row, "answered", task.predict(row, replies, config), replies=replies))
        else:
            outcomes.append(Outcome(row, "missing", replies=replies))
    return outcomes
