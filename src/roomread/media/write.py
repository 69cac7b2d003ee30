"""Writing clips: generated ones, and spans of others."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.io.replacing import keep_permissions
from roomread.media.audio import SAMPLE_RATE
from roomread.media.codec import torchcodec
from roomread.media.parts import Audio, Track, Video
from roomread.media.reader import read_audio, read_frames
from roomread.media.sampler import evenly_spaced
from roomread.media.video import plan_frames

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_FPS = 24
# With its macroblock tree, x264 can encode the same pictures differently from one call to the next.
_REPEATABLE = {"x264-params": "mbtree=0"}


def write_video(path: Path, images: Sequence["Image"], *, fps: float, sound: Any = None) -> None:
    """Encode RGB pictures, which must have an even height and width, and any mono samples at 16 kHz."""
    import numpy as np
    import torch

    frames = torch.from_numpy(np.stack([np.asarray(image) for image in images])).permute(0, 3, 1, 2)
    encoder = torchcodec().encoders.Encoder()
    stream = encoder.add_video(
        height=frames.shape[2], width=frames.shape[3], frame_rate=fps, pixel_format="yuv420p", extra_options=_REPEATABLE
    )
    track = None if sound is None else encoder.add_audio(sample_rate=SAMPLE_RATE, num_channels=1)
    with encoder.open_file(path):
        stream.add_frames(frames)
        if track:
            track.add_samples(torch.as_tensor(sound, dtype=torch.float32)[None])


@contextlib.contextmanager
def video_writer(path: Path, *, fps: float) -> Iterator[Callable[[Sequence["Image"]], None]]:
    """For a clip too long to hold: gives a function that adds pictures. The file appears once it is whole."""
    import numpy as np
    import torch

    encoder, streams, unfinished = torchcodec().encoders.Encoder(), list[Any](), path.with_name(f".{path.name}")
    with contextlib.ExitStack() as stack:

        def add(images: Sequence["Image"]) -> None:
            width, height = (size // 2 * 2 for size in images[0].size)
            if not streams:
                streams.append(encoder.add_video(height=height, width=width, frame_rate=fps, pixel_format="yuv420p"))
                stack.enter_context(encoder.open_file(unfinished))
            pixels = np.stack([np.asarray(image)[:height, :width] for image in images])
            streams[0].add_frames(torch.from_numpy(pixels).permute(0, 3, 1, 2))

        yield add
    keep_permissions(path, unfinished)
    unfinished.replace(path)


def write_span(part: Video, path: Path, *, with_sound: bool, track: Track = None) -> float:
    """A new clip of a span's sampled frames, evenly timed, with nothing from outside it. Gives its frame rate."""
    frames, plan = read_frames(part), plan_frames(part)
    step = plan.step_seconds or plan.duration_seconds
    order = evenly_spaced(plan.told_seconds, step)
    # The last frame stays until the span ends.
    order += order[-1:] * (round(plan.duration_seconds / step) - len(order))
    fps = min(_MOST_FPS, 1 / step)
    if fps == _MOST_FPS:
        count = max(1, round(len(order) * step * fps))
        order = [order[min(len(order) - 1, round(number / fps / step))] for number in range(count)]
    # H.264 needs an even height and width.
    height, width = (max(2, size // 2 * 2) for size in frames.pixels.shape[2:])
    images = [image.crop((0, 0, width, height)) for image in replace(frames, pixels=frames.pixels[order]).images()]
    sound = read_audio(Audio(part.path, part.start_seconds, part.end_seconds, track=track)) if with_sound else None
    write_video(path, images, fps=fps, sound=sound)
    return fps
