"""Transcripts by time."""

import re
from collections.abc import Iterable

from roomread.errors import ClipError, InputError
from roomread.io import Cue, clock, read_text
from roomread.io.encodings import EncodingError
from roomread.io.subtitles import parse_subtitles
from roomread.media.parts import Text, Transcript

# Unlike \b, these take an underscore for a gap between words.
_WORD_START = r"(?<![^\W_])"
_WORD_END = r"(?![^\W_])"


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
    """The lines of the cues that end within a span. One that runs past its end holds words from after it."""
    end = float("inf") if end_seconds is None else end_seconds
    inside = [cue for cue in cues if start_seconds < cue.end_seconds <= end]
    return timed_lines(inside, start_seconds)


def timed_lines(cues: Iterable[Cue], origin_seconds: float = 0.0) -> str:
    """A line for each cue, with its time from the origin."""
    lines = []
    for cue in cues:
        time = clock(max(0, cue.start_seconds - origin_seconds))
        speaker = f"{cue.speaker}: " if cue.speaker else ""
        lines.append(f"[{time}] {speaker}{cue.text}\n")
    return "".join(lines)


def redact(text: str, words: Iterable[tuple[str, str]]) -> str:
    """Replace whole words, in any case, with their plurals and with either kind of apostrophe."""
    longest_first = sorted(words, key=lambda pair: len(pair[0]), reverse=True)
    if not longest_first:
        return text
    any_word = re.compile("|".join(_word_pattern(word) for word, _ in longest_first), re.IGNORECASE)

    def substitute_for(match: re.Match[str]) -> str:
        # Each word has one group, so the group's number tells which word matched.
        _, substitute = longest_first[(match.lastindex or 1) - 1]
        return substitute

    return any_word.sub(substitute_for, text)


def _word_pattern(word: str) -> str:
    pieces = word.replace("’", "'").split()
    spelling = r"\s+".join(map(re.escape, pieces)).replace("'", "['’]")
    # Chinese sets no spaces between words.
    if re.search(r"[\u3040-\u9fff]", word):
        return f"({spelling})"
    if word[-1].isalpha():
        return rf"{_WORD_START}({spelling}(?:e?s)?){_WORD_END}"
    return f"{_WORD_START}({spelling})"
