"""Sound by time, in step with the frames."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import ClipError
from roomread.media.codec import torchcodec
from roomread.media.timeline import as_clip_error, timeline_of
from roomread.request import Audio, Speech

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SAMPLE_RATE = 16_000
NO_SOUND = "has no sound"

# Containers round times to a millisecond or so. A larger jump is a gap in the recording.
_DRIFT_SECONDS = 0.02


def plan_audio(part: Audio | Speech) -> tuple[float, float]:
    """The span that a part stands for. Raises ClipError for a clip that is missing, broken or has no sound."""
    timeline = timeline_of(part.path)
    if not timeline.has_sound:
        raise ClipError(f"{part.path} {NO_SOUND}. Get a copy that has, or give --inputs video.")
    return timeline.span(part.start_seconds, part.end_seconds)


def read_audio(part: Audio | Speech, sample_rate: int = SAMPLE_RATE) -> "NDArray[np.float32]":
    """A span's samples, in mono. Where the track starts late, ends early or has a gap, there is silence."""
    import numpy as np
    from scipy.signal import resample_poly

    start, end = plan_audio(part)
    origin = timeline_of(part.path).first_pts_seconds + start
    track, rate, at = np.zeros(0, np.float32), sample_rate, None
    with as_clip_error(part.path):
        for frame in _frames(part.path):
            if at is None:
                rate = frame.sample_rate
                track = np.zeros(_samples_in(end - start, rate), np.float32)
            if frame.sample_rate != rate:
                raise ValueError("its sample rate changes on the way")
            stated = (at or 0) if math.isnan(frame.pts_seconds) else round((frame.pts_seconds - origin) * rate)
            at = stated if at is None or abs(stated - at) > _DRIFT_SECONDS * rate else at
            if at >= len(track):
                break
            samples = _mono(frame.data.numpy())
            kept = samples[max(0, -at) : len(track) - at]
            track[max(0, at) : max(0, at) + len(kept)] = kept
            at += len(samples)
        if at is None:
            raise ValueError("its sound track is empty")
    # Cut first: resampling in the decoder would let sound from after the cut into the last samples.
    common = math.gcd(sample_rate, rate)
    resampled = resample_poly(track, sample_rate // common, rate // common)
    return resampled[: _samples_in(end - start, sample_rate)].astype(np.float32)


def decibels(samples: "NDArray[np.float32]") -> float:
    """The root-mean-square level, relative to full scale."""
    power = float((samples.astype(float) ** 2).mean())
    return 10 * math.log10(power) if power else -math.inf


def _samples_in(seconds: float, rate: int) -> int:
    return max(1, math.ceil(seconds * rate - 1e-3))


def _frames(path: Path) -> Iterator[Any]:
    """The decoder's own frames, each with its time. AudioDecoder joins them, and so closes up gaps."""
    demuxer = torchcodec().decoders.Demuxer(path, streams="audio")
    decoder = demuxer.streams[0].make_decoder()
    for packet in demuxer:
        yield from decoder.decode(packet)
    yield from decoder.drain()


def _mono(channels: "NDArray[Any]") -> "NDArray[np.floating]":
    full_scale = 1 if channels.dtype.kind == "f" else 2 ** (8 * channels.dtype.itemsize - 1)
    return channels.mean(0) / full_scale - (channels.dtype.kind == "u")
