"""WebVTT and SRT subtitles."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

from roomread.errors import InputError
from roomread.io.text import read_text
from roomread.io.times import parse_seconds

_VOICE = re.compile(r"<v(?:\.\S+)?\s+([^>]+)>")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}")
_WORD_TIME = re.compile(r"<\d\d:\d\d[:.\d]+>")
_BLOCK_WITHOUT_CUE = re.compile(r"(NOTE|STYLE|REGION)\b")


@dataclass(frozen=True)
class Cue:
    start_seconds: float
    end_seconds: float
    text: str
    speaker: str | None = None


def read_subtitles(path: Path) -> list[Cue]:
    """The cues of a file, without markup, and without the lines that rolling captions repeat."""
    text = read_text(path)
    if "-->" not in text and not text.lstrip().startswith("WEBVTT"):
        raise InputError(f"{path}: holds no subtitle cues. Give a WebVTT or SRT file.")
    # YouTube's automatic captions show each line again under the next one.
    rolling = bool(_WORD_TIME.search(text))
    cues: list[Cue] = []
    last_line = None
    for start, end, body in _blocks(text, path):
        voice = _VOICE.search(body)
        lines = [" ".join(line.split()) for line in html.unescape(_MARKUP.sub("", body)).split("\n")]
        lines = [line for line in lines if line]
        if rolling and lines and lines[0] == last_line:
            del lines[0]
        if lines:
            last_line = lines[-1]
            cues.append(Cue(start, end, " ".join(lines), voice[1].strip() if voice else None))
    return cues


def _blocks(text: str, path: Path) -> list[tuple[float, float, str]]:
    lines = text.split("\n")
    timings = [index for index, line in enumerate(lines) if "-->" in line]
    blocks = []
    for index, following in zip(timings, [*timings[1:], len(lines)], strict=False):
        start, _, rest = lines[index].partition("-->")
        try:
            span = parse_seconds(start), parse_seconds((rest.split() or [""])[0])
        except ValueError as error:
            raise InputError(f"{path}, line {index + 1}: cannot read {lines[index]!r}: {error}.") from None
        body = [line.strip() for line in lines[index + 1 : following]]
        # The line above a timing is that cue's number or name, if it is set apart from this cue.
        if following < len(lines) and body and (body[-1].isdigit() or body[-2:-1] == [""] != body[:-1]):
            del body[-1]
        paragraphs = "\n".join(body).split("\n\n")
        spoken = paragraphs[:1] + [p for p in paragraphs[1:] if not _BLOCK_WITHOUT_CUE.match(p.strip())]
        blocks.append((*span, "\n".join(spoken)))
    return blocks
