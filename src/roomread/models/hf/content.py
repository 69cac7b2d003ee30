"""A request's parts as media, each piece with a key that stands for its content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from roomread.io import digest, file_digest
from roomread.media import FrameSet, plan_audio, plan_frames, text_of
from roomread.media.parts import Audio, Frames, Part, Speech, Video, is_soundtrack, track_key
from roomread.media.reader import MediaReader


@dataclass(frozen=True)
class DecodedFrames:
    """Frames that are known by their size, times and keys. They are black until `decoded` fills them in."""

    frames: FrameSet
    #: A content hash for each frame.
    keys: tuple[str, ...]
    #: Decodes the frames at the given positions.
    decode: Callable[[Sequence[int]], list[torch.Tensor]]
    #: Whether the frames are pictures of their own, rather than a video.
    stills: bool
    timed: bool = True
    #: The time from one sampling to the next, for a video.
    step_seconds: float | None = None
    #: The frames as PIL images, where they are at hand.
    images: tuple[Any, ...] = ()


@dataclass(frozen=True)
class DecodedAudio:
    samples: NDArray[np.float32]
    key: str
    #: Whether it belongs to the video just before it.
    is_soundtrack: bool = False


Piece = str | DecodedFrames | DecodedAudio
Content = Sequence[Piece]


def read_content(parts: Sequence[Part], sample_rate: int, reader: MediaReader) -> Content:
    """Sound is decoded here, and frames only when they turn out to be needed."""
    content: list[Piece] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if isinstance(part, Video | Frames):
            content.append(_planned_frames(part, reader))
        elif isinstance(part, Audio):
            key = digest(["audio", file_digest(part.path), plan_audio(part), *track_key(part)])
            content.append(DecodedAudio(reader.sound(part, sample_rate), key, is_soundtrack(part, before)))
        elif isinstance(part, Speech):
            raise TypeError("speech must be transcribed before a model is asked")
        else:
            content.append(text_of(part))
    return content


def frames_in(content: Content) -> list[DecodedFrames]:
    return [piece for piece in content if isinstance(piece, DecodedFrames)]


def decoded(content: Content) -> Content:
    """The content with its frames' pixels filled in."""

    def with_pixels(visual: DecodedFrames) -> DecodedFrames:
        pixels = torch.stack(visual.decode(range(len(visual.keys))))
        return replace(visual, frames=replace(visual.frames, pixels=pixels))

    return [with_pixels(piece) if isinstance(piece, DecodedFrames) else piece for piece in content]


def pictures_key(content: Content) -> str:
    """A hash of all of a prompt's frames, computed without decoding them."""
    described = []
    for visual in frames_in(content):
        frames = visual.frames
        described.append((visual.keys, frames.seconds, frames.duration_seconds, visual.stills, visual.step_seconds))
    return digest(described)


def _planned_frames(part: Video | Frames, reader: MediaReader) -> DecodedFrames:
    plan = plan_frames(part)
    file_hash = file_digest(part.path)

    def decode(positions: Sequence[int]) -> list[torch.Tensor]:
        frames = reader.frames(part.path, plan, [plan.indices[position] for position in positions])
        if file_digest(part.path) != file_hash:  # Its features would be cached under the earlier file's hash.
            raise ValueError(f"{part.path} changed while it was read")
        return frames

    black = _black(len(plan.indices), plan.height, plan.width)
    return DecodedFrames(
        frames=FrameSet(black, plan.told_seconds, plan.duration_seconds),
        keys=tuple(digest([file_hash, index, plan.form]) for index in plan.indices),
        decode=decode,
        stills=isinstance(part, Frames),
        timed=isinstance(part, Video) or part.timed,
        step_seconds=plan.step_seconds,
    )


def _black(count: int, height: int, width: int) -> torch.Tensor:
    """Black frames, as a view that takes no memory."""
    return torch.zeros((), dtype=torch.uint8).expand(count, 3, height, width)


def made_up_frames(
    count: int, height: int, width: int, *, stills: bool = False, first_seconds: float = 0, step_seconds: float = 1
) -> DecodedFrames:
    """Frames of noise, for checks that need a picture but no clip. A longer sequence starts with the same frames."""

    def noise(position: int) -> torch.Tensor:
        generator = torch.Generator().manual_seed(position)
        return torch.randint(256, (3, height, width), dtype=torch.uint8, generator=generator)

    def decode(positions: Sequence[int]) -> list[torch.Tensor]:
        return [noise(position) for position in positions]

    keys = tuple(f"noise {number} {height} {width}" for number in range(count))
    seconds = tuple(round(first_seconds + number * step_seconds, 6) for number in range(count))
    frames = FrameSet(_black(count, height, width), seconds, count * step_seconds)
    return DecodedFrames(frames, keys, decode, stills, step_seconds=None if stills else step_seconds)


def made_up_sound(seconds: float, sample_rate: int, *, is_soundtrack: bool = False) -> DecodedAudio:
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, max(1, round(seconds * sample_rate)))
    return DecodedAudio(noise.astype(np.float32), f"noise {seconds}", is_soundtrack)
