"""Transcripts by time."""

import re
from collections.abc import Iterable

from roomread.errors import ClipError, InputError
from roomread.io import Cue, clock, read_text
from roomread.io.encodings import EncodingError
from roomread.io.subtitles import parse_subtitles
from roomread.media.parts import Text, Transcript


def text_of(part: Text | Transcript) -> str:
    """A part's words. A transcript has a line for each cue, with its time from the span's start."""
    if isinstance(part, Text):
        return part.text
    try:
        text = read_text(part.path, encoding=part.encoding)
        if part.path.suffix.lower() == ".txt" and "-->" not in text:
            text = text.strip()
            if not text:
                raise ClipError(f"{part.path} is empty.")
            return redact(f"{text}\n", part.redacted)
        cues = parse_subtitles(text, part.path)
    except EncodingError:
        raise  # As a ClipError, it would leave out just the clips whose words have accents.
    except InputError as error:
        raise ClipError(str(error)) from None
    return redact(lines_within(cues, part.start_seconds, part.end_seconds), part.redacted)


def lines_within(cues: Iterable[Cue], start_seconds: float, end_seconds: float | None) -> str:
    # A cue that runs past the end holds words from after it.
    end = float("inf") if end_seconds is None else end_seconds
    return timed_lines((cue for cue in cues if start_seconds < cue.end_seconds <= end), start_seconds)


def timed_lines(cues: Iterable[Cue], origin_seconds: float = 0.0) -> str:
    def line(cue: Cue) -> str:
        speaker = f"{cue.speaker}: " if cue.speaker else ""
        return f"[{clock(max(0, cue.start_seconds - origin_seconds))}] {speaker}{cue.text}\n"

    return "".join(map(line, cues))


def redact(text: str, words: Iterable[tuple[str, str]]) -> str:
    """Replace whole words, in any case, with their plurals and with either kind of apostrophe."""
    ordered = sorted(words, key=lambda pair: len(pair[0]), reverse=True)
    if not ordered:
        return text

    def pattern(word: str) -> str:
        spelt = r"\s+".join(map(re.escape, word.replace("’", "'").split())).replace("'", "['’]")
        # Chinese sets no spaces between words.
        if re.search(r"[\u3040-\u9fff]", word):
            return f"({spelt})"
        return rf"(?<![^\W_])({spelt}(?:e?s)?)(?![^\W_])" if word[-1].isalpha() else rf"(?<![^\W_])({spelt})"

    either = re.compile("|".join(pattern(word) for word, _ in ordered), re.IGNORECASE)
    return either.sub(lambda match: ordered[(match.lastindex or 1) - 1][1], text)
