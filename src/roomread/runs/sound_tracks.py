"""Applying `--set audio_track` to a run's requests, and to a run that was begun without it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from roomread.errors import RoomreadError
from roomread.media.parts import Audio, Part, Speech
from roomread.media.tracks import heard_streams, usual_streams
from roomread.request import Request
from roomread.runs.record import RunRecord
from roomread.runs.run import Run
from roomread.tasks.settings import Config


def with_track(requests: Iterable[Request], config: Config) -> list[Request]:
    """Give the run's track to every sound that names none, so that a task which makes its own parts follows it too."""
    track = config.audio_track
    if track is None:
        return list(requests)

    def on_track(part: Part) -> Part:
        if isinstance(part, Audio | Speech) and part.track is None:
            return replace(part, track=track)
        return part

    return [replace(request, parts=tuple(map(on_track, request.parts))) for request in requests]


def track_changes_no_reply(run: Run, stored: RunRecord) -> bool:
    """Whether the clips that were asked about without the setting sound the same with it.

    A clip that needs it may be downloaded late in a run, and the replies before it must not be lost.
    """
    for video_id in run.seen_files:
        video = stored.clips.get(video_id, {}).get("video")
        if video is None or not _sounds_as_usual(Path(video), run.config):
            return False
    return bool(run.seen_files)


def _sounds_as_usual(video: Path, config: Config) -> bool:
    try:
        return heard_streams(video, config.audio_track) == usual_streams(video)
    except RoomreadError:
        return False
