"""WebVTT, SRT and ASS subtitles."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from roomread.errors import InputError
from roomread.io.text import read_text
from roomread.io.times import parse_seconds

_VOICE = re.compile(r"<v(?:\.[^\s<>]++)?\s++([^<>]++)>")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}")
_ENDLESS_ENTITY = re.compile(r"&#\d{20,};?")
_WORD_TIME = re.compile(r"<\d\d:\d\d[:.\d]+>")
_ASS_FIELDS = ("layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text")
_BLOCK_WITHOUT_CUE = re.compile(r"(NOTE|STYLE|REGION)\b")


@dataclass(frozen=True)
class Cue:
    start_seconds: float
    #: It is never before the start, or words from after a cut would count as before it.
    end_seconds: float
    text: str
    speaker: str | None = None
    #: The text as it was broken into lines, each of which may be another speaker's.
    lines: tuple[str, ...] = field(default=(), compare=False, repr=False)


def read_subtitles(path: Path, *, encoding: str | None = None) -> list[Cue]:
    """The cues of a file, without markup, and without the lines that rolling captions repeat.

    `encoding` is as in `read_text`.
    """
    return parse_subtitles(read_text(path, encoding=encoding), path)


def parse_subtitles(text: str, path: Path | str) -> list[Cue]:
    """Parse subtitles from text. Errors name `path`."""
    if re.search(r"(?im)^\[events\]", text):
        return _ass_cues(text, path)
    if "-->" not in text and not text.lstrip().startswith("WEBVTT"):
        raise InputError(f"{path}: holds no subtitle cues. Give a WebVTT, SRT or ASS file.")
    blocks = _blocks(text, path)
    cues = [cue for block in blocks for cue in _voices(*block)]
    if all("<u>" in body for _, _, body in blocks[:1]) and text.count("<u>") > len(blocks) / 3:
        return _without_highlights(cues)
    return _without_rolled_lines(cues) if _WORD_TIME.search(text) or _is_rolling(cues) else cues


def _voices(start: float, end: float, body: str) -> Iterator[Cue]:
    """A cue for each voice that a block names."""
    first, *rest = _VOICE.split(body)
    speakers, texts = [None, *rest[::2]], [first, *rest[1::2]]
    if rest and not re.search(r"\w", _MARKUP.sub("", first)):  # such as a dash before the first voice
        speakers, texts = speakers[1:], [first + texts[1], *texts[2:]]
    for speaker, text in zip(speakers, texts, strict=True):
        words = html.unescape(_ENDLESS_ENTITY.sub("\ufffd", _MARKUP.sub("", text)))
        if lines := tuple(filter(None, (" ".join(line.split()) for line in words.split("\n")))):
            yield Cue(start, max(start, end), " ".join(lines), speaker and speaker.strip(), lines)


def _is_rolling(cues: list[Cue]) -> bool:
    """Whether these are automatic captions, which repeat each line above the next.

    In SRT, nothing else identifies them.
    """
    rolled = [
        b for a, b in itertools.pairwise(cues) if a.lines[-1] == b.lines[0] and b.start_seconds - a.end_seconds < 0.1
    ]
    return len(rolled) >= max(2, (len(cues) - 1) / 2) and any(len(cue.lines) > 1 for cue in rolled)


def _without_rolled_lines(cues: list[Cue]) -> list[Cue]:
    kept: list[Cue] = []
    shown: tuple[str, ...] = ()
    for cue in cues:
        repeated = next((n for n in range(min(len(shown), len(cue.lines)), 0, -1) if shown[-n:] == cue.lines[:n]), 0)
        if lines := cue.lines[repeated:]:
            kept.append(replace(cue, text=" ".join(lines), lines=lines))
        shown = cue.lines
    return kept


def _without_highlights(cues: list[Cue]) -> list[Cue]:
    """Whisper's karaoke style repeats a line for each of its words, with that word underlined."""
    runs = (list(own) for _, own in itertools.groupby(cues, key=lambda cue: cue.text))
    return [replace(own[0], end_seconds=own[-1].end_seconds) for own in runs]


def webvtt(cues: Iterable[Cue]) -> str:
    def stamp(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"

    def block(cue: Cue) -> str:
        voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
        return (
            f"\n{stamp(cue.start_seconds)} --> {stamp(cue.end_seconds)}\n{voice}{html.escape(cue.text, quote=False)}\n"
        )

    return "WEBVTT\n" + "".join(map(block, cues))


def _ass_cues(text: str, path: Path | str) -> list[Cue]:
    names, cues = list(_ASS_FIELDS), []
    for number, line in enumerate(text.split("\n"), 1):
        kind, _, rest = (piece.strip() for piece in line.partition(":"))
        if kind.casefold() == "format" and "text" in rest.casefold():
            names = [name.strip().casefold() for name in rest.split(",")]
        elif kind.casefold() == "dialogue":
            fields = dict(zip(names, rest.split(",", len(names) - 1), strict=False))
            try:
                start, end, body = parse_seconds(fields["start"]), parse_seconds(fields["end"]), fields["text"]
            except (KeyError, ValueError):
                raise InputError(
                    f"{path}, line {number}: cannot read {line[:60]!r}. Fix its times or commas."
                ) from None
            pieces = re.split(r"\\[Nn]", re.sub(r"\{[^{}]*\}", "", body).replace("\\h", " "))
            words = " ".join(lines := tuple(filter(None, (" ".join(piece.split()) for piece in pieces))))
            speaker = (fields.get("name") or fields.get("actor") or "").strip()
            # After \p1 the text is a drawing. NTP is what a common tool writes for no name.
            if words and not re.search(r"\\p[1-9]", body):
                cues.append(Cue(start, max(start, end), words, None if speaker in ("", "NTP") else speaker, lines))
    return sorted(cues, key=lambda cue: cue.start_seconds)


def _blocks(text: str, path: Path | str) -> list[tuple[float, float, str]]:
    lines = text.split("\n")
    timings = [index for index, line in enumerate(lines) if "-->" in line]
    above = "\n".join(line.strip() for line in lines[: timings[0]]) if timings else ""
    # Some editors put an empty line after every line, and so between a cue's number and its times.
    is_spaced = above.endswith("\n") and above.rstrip().rpartition("\n")[2].isdigit()
    blocks = []
    for index, following in zip(timings, [*timings[1:], len(lines)], strict=False):
        start, _, rest = lines[index].partition("-->")
        try:
            span = parse_seconds(start), parse_seconds((rest.split() or [""])[0])
        except ValueError as error:
            raise InputError(f"{path}, line {index + 1}: cannot read {lines[index][:80]!r}: {error}.") from None
        body = [line.strip() for line in lines[index + 1 : following]]
        body = list(filter(None, body)) if is_spaced else body
        # The line above a timing is that cue's number or name, if it is set apart from this cue.
        if following < len(lines) and body and (body[-1].isdigit() or body[-2:-1] == [""] != body[:-1]):
            del body[-1]
        paragraphs = "\n".join(body).split("\n\n")
        spoken = paragraphs[:1] + [p for p in paragraphs[1:] if not _BLOCK_WITHOUT_CUE.match(p.strip())]
        blocks.append((*span, "\n".join(spoken)))
    return blocks
