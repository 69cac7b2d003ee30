"""What tasks build their requests from: a clip's media as parts, and the request for one item."""

from roomread.media.parts import Audio, Part, Speech, Text, Transcript, Video
from roomread.request import Request
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.settings import Config


def clip_parts(
    clip: Clip,
    config: Config,
    start_seconds: float = 0.0,
    end_seconds: float | None = None,
    *,
    redacted: tuple[tuple[str, str], ...] = (),
) -> list[Part]:
    """The video, audio and transcript parts of a span, as far as the run's inputs include them.

    Args:
        clip, config: As given to `Task.requests`.
        start_seconds, end_seconds: The span. By default, it is the whole clip.
        redacted: Pairs of a word to hide in the transcript and its replacement.

    Example:
        first_ten_seconds = clip_parts(clip, config, 0, 10)
    """
    span = (start_seconds, end_seconds)
    parts: list[Part] = []
    if "video" in config.inputs:
        parts.append(Video(clip.files["video"], config.sampling, *span))
    if "audio" in config.inputs:
        parts.append(Audio(clip.files["video"], *span, track=config.audio_track))
    if config.transcribed:
        parts += [Text("\nTranscript:\n"), Speech(clip.files["video"], *span, redacted, track=config.audio_track)]
    elif "transcript" in clip.files:
        parts += [Text("\nTranscript:\n"), Transcript(clip.files["transcript"], *span, redacted)]
    return parts


def item_request(row: DatasetRow, parts: tuple[Part, ...], config: Config) -> Request:
    """The request for an item that needs only one. Its key is the item's id.

    Args:
        row: The item.
        parts: The prompt, usually from `render`.
        config: The run's configuration, which gives the decoding.

    Example:
        item_request(row, (*clip_parts(clip, config), Text("Who waves?")), config)
    """
    return Request(key=row["id"], items=(row["id"],), parts=parts, decoding=config.decoding)
