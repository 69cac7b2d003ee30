"""Sound by time, in step with the frames."""

import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import ClipError
from roomread.media.codec import torchcodec
from roomread.media.parts import Audio, Speech
from roomread.media.timeline import as_clip_error, timeline_of
from roomread.profile import Profile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SAMPLE_RATE = 16_000
NO_SOUND = "has no sound"

# Containers round times to a millisecond or so. A larger jump is a gap in the recording.
_DRIFT_SECONDS = 0.02
_IN_MEMORY_BYTES = 32 * 2**20
_SAMPLE_BYTES = 4


def plan_audio(part: Audio | Speech) -> tuple[float, float]:
    """The span that a part stands for. Raises ClipError for a clip that is missing, broken or has no sound."""
    timeline = timeline_of(part.path)
    if not timeline.has_sound:
        raise ClipError(f"{part.path} {NO_SOUND}. Get a copy that has, or give --inputs video.")
    return timeline.span(part.start_seconds, part.end_seconds)


class Soundtrack:
    """A file's sound, decoded once and only as far as it is asked for. A long one goes to a temporary file."""

    def __init__(self, path: Path, profile: Profile) -> None:
        self._path, self._profile, self._timeline = path, profile, timeline_of(path)
        self._frames = _frames(path)
        self._samples = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        #: The track's own rate, how many samples are stored, and where the next ones belong.
        self._rate = self._length = self._at = 0
        self._error: ClipError | None = None

    def read(self, start: float, end: float, sample_rate: int, check_open: Callable[[], None]) -> "NDArray[np.float32]":
        import numpy as np
        from scipy.signal import resample_poly

        while not self._rate or self._length < round(start * self._rate) + _samples_in(end - start, self._rate):
            check_open()
            if (samples := self._next_samples()) is None:
                break
            self._store(samples)
        track = np.zeros(_samples_in(end - start, self._rate), np.float32)
        self._samples.seek(round(start * self._rate) * _SAMPLE_BYTES)
        self._samples.readinto(track.data)
        # Cut first: resampling in the decoder would let sound from after the cut into the last samples.
        common = math.gcd(sample_rate, self._rate)
        resampled = resample_poly(track, sample_rate // common, self._rate // common)
        return resampled[: _samples_in(end - start, sample_rate)].astype(np.float32)

    def close(self) -> None:
        self._samples.close()

    def _next_samples(self) -> "NDArray[np.floating] | None":
        """The next samples, or None at the track's end. After a decoding error, every later call raises it again."""
        if self._error:
            raise self._error
        try:
            with as_clip_error(self._path):
                if (frame := next(self._frames, None)) is None:
                    if not self._rate:
                        raise ValueError("its sound track is empty")
                    return None
                is_first, self._rate = not self._rate, self._rate or frame.sample_rate
                if frame.sample_rate != self._rate:
                    raise ValueError("its sample rate changes on the way")
        except ClipError as error:
            self._error = error
            raise
        if not math.isnan(frame.pts_seconds):
            stated = round((frame.pts_seconds - self._timeline.first_pts_seconds) * self._rate)
            self._at = stated if is_first or abs(stated - self._at) > _DRIFT_SECONDS * self._rate else self._at
        return _mono(frame.data.numpy())

    def _store(self, samples: "NDArray[np.floating]") -> None:
        """Store samples without overwriting any, so that a span does not depend on how much has been decoded."""
        self._profile.count(samples_decoded=len(samples))
        last = _samples_in(self._timeline.duration_seconds, self._rate) + 1
        first = min(max(self._at, self._length), last)
        new = samples[max(0, first - self._at) :]
        if len(new):
            self._samples.seek(first * _SAMPLE_BYTES)  # A gap reads as zeros.
            self._samples.write(new.astype("float32").tobytes())
            self._length = first + len(new)
        self._at += len(samples)


def decibels(samples: "NDArray[np.float32]") -> float:
    """The root-mean-square level, relative to full scale."""
    power = float((samples.astype(float) ** 2).mean())
    return 10 * math.log10(power) if power else -math.inf


def _samples_in(seconds: float, rate: int) -> int:
    return max(1, math.ceil(seconds * rate - 1e-3))


def _frames(path: Path) -> Iterator[Any]:
    """The decoder's own frames with their times. AudioDecoder is not used, since it would close up gaps."""
    demuxer = torchcodec().decoders.Demuxer(path, streams="audio")
    decoder = demuxer.streams[0].make_decoder()
    for packet in demuxer:
        yield from decoder.decode(packet)
    yield from decoder.drain()


def _mono(channels: "NDArray[Any]") -> "NDArray[np.floating]":
    full_scale = 1 if channels.dtype.kind == "f" else 2 ** (8 * channels.dtype.itemsize - 1)
    return channels.mean(0) / full_scale - (channels.dtype.kind == "u")
