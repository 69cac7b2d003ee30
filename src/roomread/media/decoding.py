"""Finding a video's frames by index. Every seek is checked, since it may land at the wrong frame."""

import contextlib
import itertools
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from roomread.media.packets import decode_packets, open_demuxer, video_decoder
from roomread.media.timeline import Timeline

_SAME_WITHIN_SECONDS = 1e-4
# A frame that does not decode is replaced by the one before it. A longer gap than this means that the file is damaged.
_LONGEST_GAP_SECONDS = 1.0
# A seek that lands too late is tried again from so many keyframes before.
_KEYFRAMES_BACK = (0, 1, 2, 8)
_KEY_FLAG = 1


class FrameFinder:
    """Decodes frames by index. It is fastest when they are requested in order. Its file is open until `close`."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._open_file = contextlib.ExitStack()
        self._rewind()

    def frame(self, index: int) -> Any:
        if self._timeline.key_seconds:
            return self._by_time(index)
        return self._by_count(index)

    def close(self) -> None:
        self._open_file.close()

    def _rewind(self) -> None:
        self.close()
        with contextlib.ExitStack() as stack:
            self._demuxer = stack.enter_context(open_demuxer(self._timeline.path))
            self._decoder = video_decoder(self._demuxer)
            self._open_file = stack.pop_all()
        self._frames: Iterator[Any] = decode_packets(self._demuxer, self._decoder)
        self._current_frame: Any = None
        self._decoded_count = 0

    def _by_count(self, index: int) -> Any:
        if index + 1 < self._decoded_count:
            self._rewind()
        while self._decoded_count <= index:
            self._current_frame = next(self._frames, None)
            self._decoded_count += 1
        if self._current_frame is None:
            raise ValueError(f"it ends before its frame {index}")
        return self._current_frame

    def _by_time(self, index: int) -> Any:
        wanted_seconds = self._timeline.frame_seconds[index]
        key_seconds = self._timeline.key_seconds
        key_index = bisect_right(key_seconds, wanted_seconds + _SAME_WITHIN_SECONDS) - 1
        current_seconds = 0.0 if self._current_frame is None else self._seconds(self._current_frame)
        is_behind = current_seconds > wanted_seconds + _SAME_WITHIN_SECONDS
        is_far_ahead = key_index > 0 and key_seconds[key_index - 1] > current_seconds
        if is_behind or is_far_ahead:
            self._seek(key_index, wanted_seconds)
        self._decode_up_to(wanted_seconds)
        frame = self._current_frame
        is_near = frame is not None and wanted_seconds - self._seconds(frame) <= _LONGEST_GAP_SECONDS
        if not is_near:
            raise ValueError(f"it has no picture at {wanted_seconds:g} s")
        return frame

    def _decode_up_to(self, seconds: float) -> None:
        """Go on to the last frame that starts by this time."""
        while self._current_frame is None or self._seconds(self._current_frame) < seconds - _SAME_WITHIN_SECONDS:
            following = next(self._frames, None)
            if following is None:
                return
            if self._seconds(following) > seconds + _SAME_WITHIN_SECONDS:
                self._frames = itertools.chain([following], self._frames)
                return
            self._current_frame = following

    def _seek(self, key_index: int, wanted_seconds: float) -> None:
        """Seek to a keyframe at or before a time. In a transport stream, a seek often lands past its target."""
        origin = self._timeline.first_pts_seconds
        stream = self._demuxer.streams[0]
        for steps_back in _KEYFRAMES_BACK:
            if steps_back >= key_index:
                break
            target_seconds = self._timeline.key_seconds[key_index - steps_back]
            self._demuxer.seek(origin + target_seconds + _SAME_WITHIN_SECONDS)
            key_packet = self._next_key_packet()
            if key_packet is None or key_packet.pts is None:
                continue
            landed_seconds = float(key_packet.pts * stream.metadata.time_base) - origin
            if landed_seconds <= wanted_seconds + _SAME_WITHIN_SECONDS:
                self._decoder.reset()
                self._frames = decode_packets(itertools.chain([key_packet], self._demuxer), self._decoder)
                self._current_frame = None
                return
        self._rewind()

    def _next_key_packet(self) -> Any:
        for packet in self._demuxer:
            if packet.flags & _KEY_FLAG:
                return packet
        return None

    def _seconds(self, frame: Any) -> float:
        return float(frame.pts_seconds - self._timeline.first_pts_seconds)
