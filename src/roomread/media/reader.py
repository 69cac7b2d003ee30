"""Decoding frames and sound. An open file belongs to a reader, which lives as long as its clip is asked about."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cachetools

from roomread.io.digests import file_version
from roomread.media.audio import SAMPLE_RATE, Soundtrack, plan_audio
from roomread.media.decoding import FrameFinder
from roomread.media.fields import first_field
from roomread.media.lru import LRUCache
from roomread.media.parts import Audio, Frames, Speech, Video
from roomread.media.stills import is_still, open_still
from roomread.media.timeline import as_clip_error, timeline_of
from roomread.media.tracks import heard_streams
from roomread.media.video import FramePlan, FrameSet, plan_frames
from roomread.profile import Profile

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

CACHE_BYTES = 256 * 2**20
# A clip rarely has more files than this, and each decoder holds several whole frames.
_MOST_OPEN_VIDEOS = 2

_current: ContextVar["MediaReader | None"] = ContextVar("reader", default=None)


class ReaderClosed(Exception):
    """The run ended while a clip was being decoded."""


class _File(NamedTuple):
    """A key that changes when the file does."""

    path: Path
    version: tuple[int, ...]


class _OpenVideo:
    def __init__(self, path: Path) -> None:
        from roomread.media.pictures import PictureMaker

        timeline = timeline_of(path)
        self._maker = PictureMaker(timeline.stored_size, first_field(path))
        self._finder = FrameFinder(timeline)

    def picture(self, index: int, height: int, width: int) -> "torch.Tensor":
        return self._maker.picture(self._finder.frame(index), height, width)

    def close(self) -> None:
        self._finder.close()


class _OpenVideos(cachetools.LRUCache[_File, _OpenVideo]):
    """Closes the videos that it evicts."""

    def popitem(self) -> tuple[_File, _OpenVideo]:
        file, video = super().popitem()
        video.close()
        return file, video


class MediaReader:
    """Decodes and caches one clip's media. It is thread-safe, and back ends may keep their own results in `cache`."""

    def __init__(self, profile: Profile | None = None, cache_bytes: int = CACHE_BYTES) -> None:
        self.profile = profile or Profile()
        self.cache = LRUCache(cache_bytes)
        #: The kinds of input that `read_frames` and `read_audio` have been asked for through this reader.
        self.inputs_read: set[str] = set()
        self._videos = _OpenVideos(_MOST_OPEN_VIDEOS)
        #: By file and stream index.
        self._soundtracks: dict[tuple[_File, int], Soundtrack] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def frames(
        self, path: Path, plan: FramePlan, indices: Sequence[int] | None = None, *, keep: bool = True
    ) -> list["torch.Tensor"]:
        """Decode a plan's frames, or some of them. They are shared, so they must not be changed.

        A caller that caches its own results can pass `keep=False`.
        """
        if indices is None:
            indices = plan.indices
        with self._lock, self.profile.timing("decode"), as_clip_error(path):
            file = _File(path, file_version(path))
            frames = []
            for index in indices:
                self.check_open()
                key = (file, index, plan.form)
                frame = self.cache.get(key)
                if frame is None:
                    frame = self._decode(file, index, plan)
                if keep:
                    self.cache.put(key, frame)
                frames.append(frame)
            return frames

    def frame_set(self, part: Video | Frames) -> FrameSet:
        import torch

        plan = plan_frames(part)
        return FrameSet(torch.stack(self.frames(part.path, plan)), plan.seconds, plan.duration_seconds)

    def sound(self, part: Audio | Speech, sample_rate: int = SAMPLE_RATE) -> "NDArray[np.float32]":
        """A span's samples. They are shared, so they must not be changed."""
        from roomread.media.channels import mixed

        span = plan_audio(part)
        streams = heard_streams(part.path, part.track)
        with self._lock, self.profile.timing("decode"):
            with as_clip_error(part.path):
                file = _File(part.path, file_version(part.path))
            key = (file, streams, span, sample_rate)
            samples = self.cache.get(key)
            if samples is None:
                soundtracks = [self._soundtrack(file, stream) for stream in streams]
                voices = [soundtrack.read(*span, sample_rate, self.check_open) for soundtrack in soundtracks]
                samples = mixed(voices, sample_rate)
            return self.cache.put(key, samples)

    def check_open(self) -> None:
        if self._is_closed:
            raise ReaderClosed

    def close(self) -> None:
        """Close the files. A thread that is decoding stops at its next frame."""
        self._is_closed = True
        with self._lock:
            for soundtrack in self._soundtracks.values():
                soundtrack.close()
            self._soundtracks.clear()
            while self._videos:
                self._videos.popitem()
            self.cache = LRUCache(0)

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Make `read_frames` and `read_audio` use this reader within the block."""
        earlier = _current.get()
        _current.set(self)
        try:
            yield
        finally:
            _current.set(earlier)

    def _soundtrack(self, file: _File, stream: int) -> Soundtrack:
        if (file, stream) not in self._soundtracks:
            self._soundtracks[file, stream] = Soundtrack(file.path, stream, self.profile)
        return self._soundtracks[file, stream]

    def _decode(self, file: _File, index: int, plan: FramePlan) -> "torch.Tensor":
        if plan.is_blank:
            import torch

            return torch.zeros((3, plan.height, plan.width), dtype=torch.uint8)
        self.profile.count(frames_decoded=1)
        uncropped_height = plan.height + plan.cropped_rows
        if is_still(file.path):
            from torchvision.transforms.functional import pil_to_tensor

            picture = pil_to_tensor(open_still(file.path).resize((plan.width, uncropped_height)))
        else:
            picture = self._video_picture(file, index, uncropped_height, plan.width)
        return picture[:, : plan.height]

    def _video_picture(self, file: _File, index: int, height: int, width: int) -> "torch.Tensor":
        if file not in self._videos:
            self.profile.count(files_opened=1)
            self._videos[file] = _OpenVideo(file.path)
        try:
            return self._videos[file].picture(index, height, width)
        except BaseException:
            self._videos.pop(file).close()  # A decoder may be broken after an error.
            raise


def read_frames(part: Video | Frames) -> FrameSet:
    """Decode a part's frames, with their times. Raises a RoomreadError for a missing or broken clip.

    Args:
        part: One of a request's `visuals`.

    Example:
        frames = roomread.read_frames(request.visuals[0])
        frames.pixels  # uint8 RGB, shaped (frames, 3, height, width)
    """
    with _reader_for(Video.input) as reader:
        return reader.frame_set(part)


def read_audio(part: Audio | Speech, sample_rate: int = SAMPLE_RATE) -> "NDArray[np.float32]":
    """Decode a part's sound as mono samples. A late start, an early end or a gap in the track is silence.

    Args:
        part: One of a request's `sounds`.
        sample_rate: The samples a second to return.

    Example:
        samples = roomread.read_audio(request.sounds[0], sample_rate=24_000)
    """
    with _reader_for(Audio.input) as reader:
        return reader.sound(part, sample_rate).copy()


def _reader_for(kind: str) -> contextlib.AbstractContextManager[MediaReader]:
    """The reader of the clip that a run is asking about, or else one that closes when the block ends."""
    reader = _current.get()
    if reader:
        reader.inputs_read.add(kind)
        return contextlib.nullcontext(reader)
    return contextlib.closing(MediaReader(cache_bytes=0))
