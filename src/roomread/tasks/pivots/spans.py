"""Where an item's clip lies in its files, which may be cut already or be the whole source video."""

import functools
from collections.abc import Sequence
from pathlib import Path

from roomread.errors import InputError
from roomread.io import read_subtitles
from roomread.io.digests import text_version
from roomread.media.parts import Frames, Part, Video
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.settings import Config

#: A download or a cut may fall a little short of the stated length.
SLACK_SECONDS = 1.0


def video_is_uncut(row: DatasetRow, clip: Clip) -> bool:
    """Whether the video is the whole source, from which the clip has yet to be cut: by its name, or by its length."""
    if "video" not in clip.files:
        return False
    duration = clip.duration_seconds or 0
    is_longer_than_clip = duration > _length_seconds(row) + SLACK_SECONDS
    reaches_clips_end = duration >= row["end_seconds"] - SLACK_SECONDS
    return _is_named_as_source(row, clip.files["video"]) or (is_longer_than_clip and reaches_clips_end)


def video_span(row: DatasetRow, clip: Clip) -> tuple[float, float]:
    return _span(row, is_uncut=video_is_uncut(row, clip))


def transcript_span(row: DatasetRow, clip: Clip) -> tuple[float, float]:
    """The span of the subtitles to show.

    They cover the whole source if a cue starts after the clip's end, or if they are named like its video.
    """
    path = clip.files["transcript"]
    is_longer_than_clip = _last_cue_start(path, text_version(path)) > _length_seconds(row) + SLACK_SECONDS
    goes_with_uncut_video = video_is_uncut(row, clip) and path.stem == clip.files["video"].stem
    return _span(row, is_uncut=_is_named_as_source(row, path) or is_longer_than_clip or goes_with_uncut_video)


def clip_frames(row: DatasetRow, clip: Clip, config: Config) -> Part:
    """Frames from the whole of an item's clip. The paper's are evenly spaced, and leave out both ends."""
    start, end = video_span(row, clip)
    sampling = config.sampling
    if config.protocol != "paper":
        return Video(clip.files["video"], sampling, start, end)
    length = end - start
    count = sampling.max_frames
    if sampling.fps:
        count = min(count, max(1, round(length * sampling.fps)))
    times = [round(number * length / (count + 1), 3) for number in range(1, count + 1)]
    return frames_at(times, row, clip, config)


def frames_at(seconds_in_clip: Sequence[float], row: DatasetRow, clip: Clip, config: Config) -> Frames:
    """Frames without their times, since the times would reveal the middle one of five options."""
    start, _ = video_span(row, clip)
    seconds_in_file = tuple(start + seconds for seconds in seconds_in_clip)
    return Frames(clip.files["video"], seconds_in_file, config.sampling.max_pixels, timed=False)


def _is_named_as_source(row: DatasetRow, path: Path) -> bool:
    """Whether a file is a user's own, or has the name that Social-IQ gives a whole video."""
    is_social_iq = path.stem == row["youtube_id"] and path.stem not in (row["video_id"], Path(row["file"]).stem)
    return bool(row["subset"] == "own" or is_social_iq)


def _length_seconds(row: DatasetRow) -> float:
    return row["end_seconds"] - row["start_seconds"]


def _span(row: DatasetRow, *, is_uncut: bool) -> tuple[float, float]:
    start = row["start_seconds"] if is_uncut else 0.0
    return start, start + row["end_seconds"] - row["start_seconds"]


@functools.lru_cache(maxsize=256)
def _last_cue_start(path: Path, version: object) -> float:
    """`version` is only part of the cache's key, so that a file that has changed is read again."""
    try:
        return max((cue.start_seconds for cue in read_subtitles(path)), default=0)
    except InputError:  # The file has no times, or has an error that is reported when it is read.
        return 0
