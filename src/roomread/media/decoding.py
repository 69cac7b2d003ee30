"""Finding a video's frames by index. Every seek is checked, since it may land at the wrong frame."""

import contextlib
import itertools
import logging
import os
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.media.codec import torchcodec

if TYPE_CHECKING:
    from roomread.media.timeline import Timeline

log = logging.getLogger(__name__)

_SAME_WITHIN_SECONDS = 1e-4
# A frame that does not decode is replaced by the one before it. A longer gap than this means that the file is damaged.
_LONGEST_GAP_SECONDS = 1.0
_KEY_FLAG = 1
_DECODER_NICENESS = 10


def raw_frames(path: Path) -> Iterator[Any]:
    """Every frame that decodes, in presentation order."""
    demuxer = torchcodec().decoders.Demuxer(path)
    return _decoded(demuxer, _packet_decoder(demuxer))


class FrameFinder:
    """Decodes frames by index. It is fastest when they are requested in order."""

    def __init__(self, timeline: "Timeline") -> None:
        self._timeline = timeline
        self._rewind()

    def frame(self, index: int) -> Any:
        return self._by_time(index) if self._timeline.key_seconds else self._by_count(index)

    def _rewind(self) -> None:
        self._demuxer = torchcodec().decoders.Demuxer(self._timeline.path)
        self._decoder = _packet_decoder(self._demuxer)
        self._frames = _decoded(self._demuxer, self._decoder)
        #: The current frame, and how many frames have been decoded.
        self._shown: Any = None
        self._count = 0

    def _by_count(self, index: int) -> Any:
        if index + 1 < self._count:
            self._rewind()
        while self._count <= index:
            self._shown, self._count = next(self._frames, None), self._count + 1
        if self._shown is None:
            raise ValueError(f"it ends before its frame {index}")
        return self._shown

    def _by_time(self, index: int) -> Any:
        wanted, keys = self._timeline.frame_seconds[index], self._timeline.key_seconds
        key = bisect_right(keys, wanted + _SAME_WITHIN_SECONDS) - 1
        now = 0.0 if self._shown is None else self._seconds(self._shown)
        if now > wanted + _SAME_WITHIN_SECONDS or (key > 0 and keys[key - 1] > now):
            self._seek(key, wanted)
        while self._shown is None or self._seconds(self._shown) < wanted - _SAME_WITHIN_SECONDS:
            if (following := next(self._frames, None)) is None:
                break
            if self._seconds(following) > wanted + _SAME_WITHIN_SECONDS:
                self._frames = itertools.chain([following], self._frames)
                break
            self._shown = following
        if self._shown is None or not wanted - self._seconds(self._shown) <= _LONGEST_GAP_SECONDS:
            raise ValueError(f"it has no picture at {wanted:g} s")
        return self._shown

    def _seek(self, key: int, wanted: float) -> None:
        """Seek to a keyframe at or before a time. In a transport stream, a seek often lands past its target."""
        origin, stream = self._timeline.first_pts_seconds, self._demuxer.streams[0]
        for earlier in (each for each in (key, key - 1, key - 2, key - 8) if each > 0):
            self._demuxer.seek(origin + self._timeline.key_seconds[earlier] + _SAME_WITHIN_SECONDS)
            first = next((packet for packet in self._demuxer if packet.flags & _KEY_FLAG), None)
            if first is None or first.pts is None:
                continue
            if float(first.pts * stream.metadata.time_base) - origin <= wanted + _SAME_WITHIN_SECONDS:
                self._decoder.reset()
                self._frames, self._shown = _decoded(itertools.chain([first], self._demuxer), self._decoder), None
                return
        self._rewind()

    def _seconds(self, frame: Any) -> float:
        return float(frame.pts_seconds - self._timeline.first_pts_seconds)


def _packet_decoder(demuxer: Any) -> Any:
    """A decoder that uses every core, at a lower priority than the model.

    Several decoders at normal priority starve the thread that feeds a GPU. FFmpeg's threads inherit the priority of the
    thread that opens the decoder, and a priority cannot be raised again, so a short-lived thread opens it.
    """
    decoder, parameters = torchcodec().decoders.VideoPacketDecoder, demuxer.streams[0].codec_parameters
    with ThreadPoolExecutor(1, initializer=_lower_thread_priority) as opener:
        return opener.submit(decoder, parameters, "cpu", num_ffmpeg_threads=0).result()


def _lower_thread_priority() -> None:
    if sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        with contextlib.suppress(PermissionError):
            os.nice(_DECODER_NICENESS)


def _decoded(packets: Iterable[Any], decoder: Any) -> Iterator[Any]:
    """Decode packets, skipping frames after a cut or a seek that depend on earlier frames."""
    made = 0
    for packet in packets:
        try:
            made += len(frames := decoder.decode(packet))
            yield from frames
        except RuntimeError as error:
            if made > 1:
                raise
            log.debug("A leading frame did not decode: %s", error)
    yield from decoder.drain()
