"""Sound by time, in step with the frames."""

import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import ClipError
from roomread.media.codec import torchcodec
from roomread.media.parts import Audio, Speech
from roomread.media.timeline import as_clip_error, timeline_of
from roomread.media.tracks import heard_streams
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
# A broadcast goes from stereo to surround and back, and its frames give only their number of channels.
_LAYOUT_AFTER_A_CHANGE = {6: "5.1", 8: "7.1"}


def plan_audio(part: Audio | Speech) -> tuple[float, float]:
    """The span that a part stands for.

    Raises ClipError for a clip that is missing, broken or has no sound, and InputError if its track must be chosen.
    """
    timeline = timeline_of(part.path)
    if not timeline.has_sound:
        raise ClipError(f"{part.path} {NO_SOUND}. Get a copy that has, or give --inputs video.")
    heard_streams(part.path, part.track)
    return timeline.span(part.start_seconds, part.end_seconds)


class Soundtrack:
    """One sound track, decoded once and only as far as it is asked for. A long one goes to temporary files.

    Its channels are mixed only once a span is cut, so that nothing outside the span has a say in how.
    """

    def __init__(self, path: Path, stream_index: int, profile: Profile) -> None:
        self._path, self._profile, self._timeline = path, profile, timeline_of(path)
        self._frames = _frames(path, stream_index)
        self._channels: dict[str, tempfile.SpooledTemporaryFile[bytes]] = {}
        #: The track's own rate, how many samples are stored, and where the next ones belong.
        self._rate = self._length = self._at = 0
        self._error: ClipError | None = None

    def read(self, start: float, end: float, sample_rate: int, check_open: Callable[[], None]) -> "NDArray[np.float32]":
        import numpy as np
        from scipy.signal import resample_poly

        from roomread.media.channels import mono

        while not self._rate or self._length < round(start * self._rate) + _samples_in(end - start, self._rate):
            check_open()
            if (channels := self._next_samples()) is None:
                break
            self._store(channels)
        track = mono(self._cut(start, end), self._rate)
        # Cut first: resampling in the decoder would let sound from after the cut into the last samples.
        common = math.gcd(sample_rate, self._rate)
        resampled = resample_poly(track, sample_rate // common, self._rate // common)
        return resampled[: _samples_in(end - start, sample_rate)].astype(np.float32)

    def close(self) -> None:
        for file in self._channels.values():
            file.close()

    def _cut(self, start: float, end: float) -> dict[str, "NDArray[np.float32]"]:
        import numpy as np

        channels = {}
        # Sorted, since the order of a sum must not depend on how much has been decoded.
        for name, file in sorted(self._channels.items()):
            channels[name] = np.zeros(_samples_in(end - start, self._rate), np.float32)
            file.seek(round(start * self._rate) * _SAMPLE_BYTES)
            file.readinto(channels[name].data)
        return channels

    def _next_samples(self) -> "dict[str, NDArray[np.float32]] | None":
        """The next samples, or None at the track's end. After a decoding error, every later call raises it again."""
        if self._error:
            raise self._error
        try:
            with as_clip_error(self._path):
                frame, channels = next(self._frames, (None, {}))
                if frame is None:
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
        return channels

    def _store(self, channels: Mapping[str, "NDArray[np.float32]"]) -> None:
        """Store samples without overwriting any, so that a span does not depend on how much has been decoded."""
        count = len(next(iter(channels.values())))
        self._profile.count(samples_decoded=count)
        last = _samples_in(self._timeline.duration_seconds, self._rate) + 1
        first = min(max(self._at, self._length), last)
        for name, samples in channels.items():
            if name not in self._channels:
                self._channels[name] = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
            new = samples[max(0, first - self._at) :]
            if len(new):
                self._channels[name].seek(first * _SAMPLE_BYTES)  # A gap reads as zeros.
                self._channels[name].write(new.tobytes())
                self._length = first + len(new)
        self._at += count


def decibels(samples: "NDArray[np.float32]") -> float:
    """The root-mean-square level, relative to full scale."""
    power = float((samples.astype(float) ** 2).mean())
    return 10 * math.log10(power) if power else -math.inf


def _samples_in(seconds: float, rate: int) -> int:
    return max(1, math.ceil(seconds * rate - 1e-3))


def _frames(path: Path, stream_index: int) -> Iterator[tuple[Any, dict[str, "NDArray[np.float32]"]]]:
    """The decoder's own frames, each with its channels. AudioDecoder is not used, since it would close up gaps."""
    from roomread.media.channels import folded

    demuxer = torchcodec().decoders.Demuxer(path, streams=stream_index)
    (stream,) = demuxer.streams
    layouts = {**_LAYOUT_AFTER_A_CHANGE, stream.metadata.num_channels: stream.codec_parameters.channel_layout}
    decoder = stream.make_decoder()
    for packet in itertools.chain(demuxer, [None]):
        for frame in decoder.drain() if packet is None else decoder.decode(packet):
            yield frame, folded(frame.data.numpy(), layouts.get(frame.num_channels))
