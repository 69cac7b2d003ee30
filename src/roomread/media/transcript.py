"""Transcripts by time."""

from collections.abc import Iterable

from roomread.errors import ClipError, InputError
from roomread.io import Cue, clock, read_subtitles
from roomread.request import Text, Transcript


def text_of(part: Text | Transcript) -> str:
    """A part's words. A transcript has a timed line for each cue."""
    if isinstance(part, Text):
        return part.text
    try:
        cues = read_subtitles(part.path)
    except InputError as error:
        raise ClipError(str(error)) from None
    # A cue that runs past the end holds words from after it.
    end = float("inf") if part.end_seconds is None else part.end_seconds
    return timed_lines(cue for cue in cues if part.start_seconds < cue.end_seconds <= end)


def timed_lines(cues: Iterable[Cue]) -> str:
    return "".join(
        f"[{clock(cue.start_seconds)}] {cue.speaker + ': ' if cue.speaker else ''}{cue.text}\n" for cue in cues
    )
