"""The five shapes of work on which roomread is set against lmms-eval, all on one clip."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import rubric
import streaming
import watch_once

import roomread
from roomread import Frames, Reply, Request, Text, Video
from roomread.media import plan_frames, text_of, timeline_of
from roomread.media.video import caption
from roomread.tasks import Clip, Config

OTHER_PROMPT = (
    "This film has no sound. Say what its people do, and take pretended objects for real.\n{media}\n{question}"
)


@dataclass(frozen=True)
class Shape:
    title: str
    target: float
    task: Any
    options: dict[str, Any]
    stills: bool = False
    #: The shape whose cache on disk it finds. Every other starts with an empty one.
    after: str | None = None


class TwentySteps(streaming.WholeStream):
    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return super().requests(replace(clip, duration_seconds=streaming.STEPS), replies, config)

    def possible_requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return super().possible_requests(replace(clip, duration_seconds=streaming.STEPS), replies, config)


def shapes(footage: Path, folder: Path) -> dict[str, Shape]:
    """Lays the footage out in `folder` as each benchmark's data."""
    timeline = timeline_of(footage)
    if timeline.duration_seconds < streaming.STEPS:
        raise roomread.InputError(f"{footage} is too short. Give a clip of {streaming.STEPS} s or more.")
    for name in ("0.mp4", "videos/v0.mp4", "level_1/videos/clip.mp4", "level_2/videos/clip.mp4"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(footage, folder / name)
    watch_once.write_questions(folder, clips=1)
    rubric.write_records(folder, count=4, clips=1, seconds=timeline.duration_seconds)
    streaming.write_item(folder)
    write_who(folder, ["clip.mp4"])
    (folder / "prompt.txt").write_text(OTHER_PROMPT, encoding="utf-8")
    # lmms-eval gives the processor frames at their own size, so roomread is not to scale them down first.
    every = {"data": folder, "inputs": "video", "settings": {"max_pixels": 10**8}}
    mime = {**every, "frames": 8, "max_tokens": 16}
    return {
        "mimeqa": Shape("MimeQA: 8 questions a clip, 8 frames", 6.5, "mimeqa", mime),
        "pivots": Shape(
            "PIVOTS: 24 questions a clip, with the rubric", 16, "pivots/scoring", {**every, "max_tokens": 4}
        ),
        "stream": Shape("Streaming: 20 steps", 8, TwentySteps(), {**every, "max_tokens": 4}, stills=True),
        "who": Shape("Who: one question a clip", 1.1, "socialomni/who", {**every, "frames": 8, "max_tokens": 4}),
        "again": Shape(
            "MimeQA again with another prompt, in a new process",
            18,
            "mimeqa",
            {**mime, "prompt": folder / "prompt.txt"},
            after="mimeqa",
        ),
    }


def write_who(folder: Path, clips: Sequence[str]) -> None:
    item = {
        "question": "Who said what from 0:05 to 0:10?",
        "options": [f"The {person} said to {act}." for person in ("man", "woman") for act in ("stop", "go on")],
        "correct_answer": "A",
        "metadata": {"consistency": "consistent"},
    }
    items = [{"id": number, "video_path": clip, **item} for number, clip in enumerate(clips, 1)]
    (folder / "level_1" / "dataset.json").write_text(json.dumps(items), encoding="utf-8")


def documents(shape: Shape) -> list[dict[str, str]]:
    """A shape's requests as rows of an lmms-eval task. A medium is its file and its frames' indices."""
    requests: list[Request] = []

    def model(request: Request) -> str:
        requests.append(request)
        return "No"

    with tempfile.TemporaryDirectory() as out:
        roomread.run(shape.task, model=model, out=out, **shape.options)
    return [
        {"key": request.key, "content": json.dumps([each for part in request.parts for each in _content(part)])}
        for request in requests
    ]


def _content(part: Any) -> list[dict[str, str]]:
    if isinstance(part, Text):
        return [{"type": "text", "text": text_of(part)}]
    assert isinstance(part, Video | Frames)
    indices = plan_frames(part).indices
    if isinstance(part, Video):
        return [{"type": "video", "url": json.dumps([str(part.path), indices])}]
    return [
        entry
        for index, seconds in zip(indices, plan_frames(part).told_seconds, strict=True)
        for entry in (
            {"type": "text", "text": caption(seconds)},
            {"type": "image", "url": json.dumps([str(part.path), [index]])},
        )
    ]
