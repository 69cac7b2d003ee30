"""Media as bytes to send. Only what lies within a part's span is ever in them."""

import io
import tempfile
import wave
from functools import partial
from pathlib import Path
from typing import Any

from roomread.io import file_digest
from roomread.media import SAMPLE_RATE, plan_frames
from roomread.media.parts import Audio, Frames, Video
from roomread.media.reader import MediaReader
from roomread.media.video import caption, to_image
from roomread.media.write import write_span

_JPEG_QUALITY = 90


def jpegs(part: Video | Frames, reader: MediaReader) -> list[bytes]:
    """Frames as JPEGs. Each is decoded and compressed once, however many requests show it."""
    plan, file = plan_frames(part), file_digest(part.path)

    def compress(index: int) -> bytes:
        (frame,) = reader.frames(part.path, plan, [index], keep=False)
        to_image(frame).save(content := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
        return content.getvalue()

    return [reader.cache.get_or_make(("jpeg", file, at, plan.form), partial(compress, at)) for at in plan.indices]


def captioned(part: Video | Frames, reader: MediaReader) -> list[str | bytes]:
    """The frames, each preceded by its time if the model is to be told it."""
    pieces: list[str | bytes] = []
    for seconds, jpeg in zip(plan_frames(part).told_seconds, jpegs(part, reader), strict=True):
        pieces += [caption(seconds), jpeg] if isinstance(part, Video) or part.timed else [jpeg]
    return pieces


def wav(part: Audio, reader: MediaReader) -> bytes:
    return reader.cache.get_or_make((file_digest(part.path), part), lambda: as_wav(reader.sound(part)))


def mp4(part: Video, reader: MediaReader, *, sound: Audio | None) -> tuple[bytes, float]:
    """A new clip of the sampled frames, evenly timed, and its frame rate. `sound` is its soundtrack."""
    return reader.cache.get_or_make((file_digest(part.path), part, sound), partial(_mp4, part, reader, sound))


def as_wav(samples: Any) -> bytes:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return content.getvalue()


def _mp4(part: Video, reader: MediaReader, sound: Audio | None) -> tuple[bytes, float]:
    with reader.as_current(), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.mp4")
        fps = write_span(part, path, with_sound=sound is not None, track=sound.track if sound else None)
        return path.read_bytes(), fps
