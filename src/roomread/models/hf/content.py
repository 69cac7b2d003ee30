"""A request's parts as decoded media, each piece with a key that stands for its content."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from roomread.io import digest, file_digest
from roomread.media import FrameSet, plan_audio, plan_frames, read_audio, text_of
from roomread.media.video import decode, to_image, told_seconds
from roomread.models.recent import Recent
from roomread.request import Audio, Frames, Part, Speech, Video, is_soundtrack


@dataclass(frozen=True)
class Seen:
    frames: FrameSet
    #: One for each frame.
    keys: tuple[str, ...]
    #: Whether the frames are pictures of their own, rather than a video.
    stills: bool
    timed: bool = True
    #: The frames as PIL images, where they are at hand.
    images: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Heard:
    samples: NDArray[np.float32]
    key: str
    #: Whether it belongs to the video just before it.
    is_soundtrack: bool = False


Content = Sequence[str | Seen | Heard]


def pictures_key(content: Content) -> str:
    """Stands for all of a prompt's pictures, and needs none of their pixels."""
    seen = (piece for piece in content if isinstance(piece, Seen))
    return digest([(each.keys, each.frames.seconds, each.frames.duration_seconds, each.stills) for each in seen])


def read_content(parts: Sequence[Part], sample_rate: int, kept: Recent, *, blank: bool = False) -> Content:
    """Decodes only what is not in `kept`. With `blank`, no frame is decoded: each has only its size, time and key."""
    content: list[str | Seen | Heard] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if isinstance(part, Video | Frames):
            content.append(_seen(part, kept, blank))
        elif isinstance(part, Audio):
            key = digest(["audio", file_digest(part.path), plan_audio(part)])
            samples = kept.get(key, partial(read_audio, part, sample_rate))
            content.append(Heard(samples, key, is_soundtrack(part, before)))
        elif isinstance(part, Speech):
            raise TypeError("speech must be transcribed before a model is asked")
        else:
            content.append(text_of(part))
    return content


def _seen(part: Video | Frames, kept: Recent, blank: bool) -> Seen:
    plan, file = plan_frames(part), file_digest(part.path)
    keys = tuple(digest([file, index, plan.form]) for index in plan.indices)
    seconds = told_seconds(part)
    if blank:
        pixels = torch.zeros((), dtype=torch.uint8).expand(len(keys), 3, plan.height, plan.width)
        return Seen(FrameSet(pixels, seconds, plan.duration_seconds), keys, isinstance(part, Frames))

    def assemble() -> FrameSet:
        new = {key: index for key, index in zip(keys, plan.indices, strict=True) if key not in kept}
        grows = len(new) < len(set(keys))  # as in a stream, which will soon want the next frame
        if new:
            for key, frame in zip(new, decode(part.path, list(new.values()), plan, keep_open=grows), strict=True):
                kept.get(key, frame.clone)
        return FrameSet(torch.stack([kept.get(key, list) for key in keys]), seconds, plan.duration_seconds)

    frames = kept.get(digest([file, asdict(plan), seconds]), assemble)
    if isinstance(part, Video):
        return Seen(frames, keys, False)
    images = (
        kept.get(("image", key), partial(to_image, frame)) for key, frame in zip(keys, frames.pixels, strict=True)
    )
    return Seen(frames, keys, True, part.timed, tuple(images))


def made_up_frames(count: int, height: int, width: int, *, stills: bool = False) -> Seen:
    """Noise, for checks that need a picture but no clip. More frames start with the same ones."""
    frames = [
        torch.randint(256, (3, height, width), dtype=torch.uint8, generator=torch.Generator().manual_seed(number))
        for number in range(count)
    ]
    keys = tuple(f"noise {number} {height} {width}" for number in range(count))
    return Seen(FrameSet(torch.stack(frames), tuple(map(float, range(count))), float(count)), keys, stills)


def made_up_sound(seconds: float, sample_rate: int, *, is_soundtrack: bool = False) -> Heard:
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, max(1, round(seconds * sample_rate)))
    return Heard(noise.astype(np.float32), f"noise {seconds}", is_soundtrack)
