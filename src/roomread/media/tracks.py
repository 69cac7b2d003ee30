"""Which of a file's sound tracks are heard. Several may be people's microphones, or one speech in several languages."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io.digests import file_version
from roomread.media.packets import open_demuxer
from roomread.media.parts import Track
from roomread.media.probe import has_probe, probe
from roomread.media.timeline import as_clip_error, timeline_of

#: How a run is told the track, and how the commands without `--set` are. Messages put the value right after it.
SETTING = "--set audio_track="
FLAG = "--audio-track "

# FFmpeg's flags for a track that accompanies the main one, with what a message calls them.
_EXTRAS = {
    "comment": "commentary",
    "visual_impaired": "description",
    "descriptions": "description",
    "hearing_impaired": "for the hard of hearing",
    "clean_effects": "effects only",
    "karaoke": "karaoke",
}
_NO_LANGUAGE = ("", "und", "unk", "mis", "mul", "zxx")
_LONGEST_TAG = 40


class TrackUnclear(InputError):
    """The user must say which of a file's sound tracks to hear."""


@dataclass(frozen=True)
class _Tags:
    """What a file says of one sound track."""

    stream_index: int
    title: str = ""
    language: str = ""
    is_default: bool = False
    is_dubbed: bool = False
    #: Why it is no main track, if it is none.
    extra: str = ""

    def __str__(self) -> str:
        words = (self.title, self.language, self.extra, "default" if self.is_default else "")
        return ", ".join(filter(None, words)) or "no tags"


def parse_track(value: object, option: str = SETTING) -> Track:
    """A track as a user writes it: `auto`, `mix`, or a number from 1."""
    text = str(value).strip().lower()
    if value is None or text == "auto":
        return None
    if text == "mix":
        return "mix"
    is_short_number = text.isascii() and text.isdecimal() and len(text) < 6
    if not is_short_number or int(text) == 0:
        raise InputError(f"{option}{value}: give mix, or a sound track's number, counted from 1.")
    return int(text)


def heard_streams(path: Path, track: Track, option: str = SETTING) -> tuple[int, ...]:
    """The indices of the streams to mix. Raises TrackUnclear where neither the file nor `track` settles them."""
    track = parse_track(track, "track=")
    streams = timeline_of(path).sound_streams
    if len(streams) < 2:
        return streams
    if isinstance(track, int) and track <= len(streams):
        return (streams[track - 1],)
    with as_clip_error(path):
        tracks = _read_tags(path, file_version(path))
    main_tracks = [tags for tags in tracks if not tags.extra] or tracks
    if track == "mix":
        return tuple(tags.stream_index for tags in main_tracks)
    stated = _stated_track(main_tracks)
    if track is None and stated:
        return (stated.stream_index,)
    raise _unclear_error(path, tracks, track, option)


def _unclear_error(path: Path, tracks: Sequence[_Tags], track: Track, option: str) -> TrackUnclear:
    listed = "; ".join(f"{number}: {tags}" for number, tags in enumerate(tracks, 1))
    if track is not None:
        problem = f"so there is no track {track}"
    elif has_probe():
        problem = "and does not say which to hear"
    else:
        problem = "whose tags cannot be read without FFmpeg's `ffprobe`"
    return TrackUnclear(
        f"{path} has {len(tracks)} sound tracks ({listed}), {problem}. "
        f"Give {option}mix if each holds some of the voices, or pick one, as with {option}1."
    )


def usual_streams(path: Path) -> tuple[int, ...]:
    """What a stored run without the setting heard. Where the file does not say, early releases took FFmpeg's pick."""
    try:
        return heard_streams(path, None)
    except TrackUnclear:
        with as_clip_error(path), open_demuxer(path, "audio") as demuxer:
            return (demuxer.streams[0].index,)


def is_track_unclear(path: Path, track: Track = None) -> bool:
    try:
        heard_streams(path, track)
    except TrackUnclear:
        return True
    return False


def _stated_track(main_tracks: Sequence[_Tags]) -> _Tags | None:
    """The one track that the file marks as the one to hear.

    A default flag alone does not tell, since recorders set it on the first of several microphones.
    """
    defaults = [tags for tags in main_tracks if tags.is_default]
    languages = [tags.language for tags in main_tracks]
    if len(defaults) == 1 and all(languages) and languages.count(defaults[0].language) == 1:
        return defaults[0]
    originals = [tags for tags in main_tracks if not tags.is_dubbed] or main_tracks
    return originals[0] if len(originals) == 1 else None


@functools.lru_cache(maxsize=2**12)
def _read_tags(path: Path, version: tuple[int, ...]) -> Sequence[_Tags]:
    by_index = {}
    if has_probe():
        report = probe(path, "-select_streams", "a", "-show_streams")
        by_index = {stream["index"]: stream for stream in report.get("streams", ())}
    return [_tags_of(path, index, by_index.get(index, {})) for index in timeline_of(path).sound_streams]


def _tags_of(path: Path, index: int, stream: dict[str, Any]) -> _Tags:
    flags = {name for name, is_set in stream.get("disposition", {}).items() if is_set}
    tags = {name.lower(): _printable(text) for name, text in stream.get("tags", {}).items()}
    language = tags.get("language", "").lower()
    extras = [word for flag, word in _EXTRAS.items() if flag in flags]
    extra = extras[0] if extras else ""
    # Phones add their spatial sound as a second track, in a format of their own.
    if not extra and "default" not in flags and not _has_decoder(path, index):
        extra = "cannot be decoded"
    return _Tags(
        stream_index=index,
        title=tags.get("title", ""),
        language="" if language in _NO_LANGUAGE else language,
        is_default="default" in flags,
        is_dubbed="dub" in flags,
        extra=extra,
    )


def _has_decoder(path: Path, index: int) -> bool:
    try:
        with open_demuxer(path, index) as demuxer:
            demuxer.streams[0].make_decoder()
    except (RuntimeError, ValueError):
        return False
    return True


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:_LONGEST_TAG].strip()
