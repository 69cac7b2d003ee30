"""Media as bytes to send. Only what lies within a part's span is ever in them."""

import io
import tempfile
import threading
import wave
from functools import partial
from pathlib import Path

from roomread.io import file_digest
from roomread.media import SAMPLE_RATE, plan_frames, read_audio
from roomread.media.video import caption, decode, to_image, told_seconds
from roomread.media.write import write_span
from roomread.models.recent import Recent
from roomread.request import Audio, Frames, Video

_JPEG_QUALITY = 90
# Decoded frames are large and decoding uses every core, so few clips are decoded at a time.
_decoding = threading.Semaphore(2)


def jpegs(part: Video | Frames, kept: Recent) -> list[bytes]:
    """Decodes and compresses only the frames that are not in `kept`."""
    plan, file = plan_frames(part), file_digest(part.path)
    keys = [(file, index, plan.form) for index in plan.indices]
    if new := {key: index for key, index in zip(keys, plan.indices, strict=True) if key not in kept}:
        with _decoding:
            for key, frame in zip(new, decode(part.path, list(new.values()), plan), strict=True):
                to_image(frame).save(content := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
                kept.get(key, content.getvalue)
    return [kept.get(key, bytes) for key in keys]


def captioned(part: Video | Frames, kept: Recent) -> list[str | bytes]:
    """Each frame after its time, where a model is to be told it."""
    pieces: list[str | bytes] = []
    for seconds, jpeg in zip(told_seconds(part), jpegs(part, kept), strict=True):
        pieces += [caption(seconds), jpeg] if isinstance(part, Video) or part.timed else [jpeg]
    return pieces


def wav(part: Audio, kept: Recent) -> bytes:
    return kept.get((file_digest(part.path), part), partial(_wav, part))


def mp4(part: Video, kept: Recent, *, with_sound: bool) -> tuple[bytes, float]:
    """A new clip of the sampled frames, evenly timed, and its frame rate."""
    return kept.get((file_digest(part.path), part, with_sound), partial(_mp4, part, with_sound))


def _wav(part: Audio) -> bytes:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((read_audio(part).clip(-1, 1) * 32767).astype("<i2").tobytes())
    return content.getvalue()


def _mp4(part: Video, with_sound: bool) -> tuple[bytes, float]:
    with _decoding, tempfile.TemporaryDirectory() as scratch:
        fps = write_span(part, path := Path(scratch, "clip.mp4"), with_sound=with_sound)
        return path.read_bytes(), fps
