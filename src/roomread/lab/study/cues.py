"""Who speaks each part of a subtitle cue."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from roomread.io import Cue

_LABEL = re.compile(r"(?:[-–—] ?|>> ?)?(?:\[([^\[\]]{1,60})\]|([^\[\]:：?!]{1,60}?)) ?[:：] ?(?!\d\d|//)(.+)")
_SHORT_NAME = re.compile(r"[^\W\d][\w .'’-]{0,24}")
_PRONOUNS = re.compile(r"(?i)\s*[(\[]\s*[a-z]+(?:\s*/\s*[a-z]+){1,2}\s*[)\]]")
_DASH = re.compile(r"(?:[-–—](?![-\d])|>>)\s*")
_DASH_WITHIN = re.compile(r"(?<=[.?!…。？！])\s+(?=[-–—]\s*\w)")


def with_one_speaker_each(cues: Sequence[Cue]) -> list[Cue]:
    """A cue is split where a name or a dash starts another person's words, and names become speakers."""
    names = _names_in(cues)
    return [part for cue in cues for part in _parts(cue, names)]


def one_after_another(cues: Sequence[Cue]) -> tuple[list[Cue], int]:
    """Divide a cue's time among its speakers by text length, so that one's clip ends before the next one speaks.

    Also returns how many cues were divided.
    """
    timed, count = [], 0
    for (start, end), grouped in itertools.groupby(cues, key=lambda cue: (cue.start_seconds, cue.end_seconds)):
        own = list(grouped)
        lengths = list(itertools.accumulate((len(cue.text) for cue in own), initial=0))
        edges = [start, *(round(start + (end - start) * each / lengths[-1], 3) for each in lengths[1:-1]), end]
        timed += [replace(cue, start_seconds=edges[at], end_seconds=edges[at + 1]) for at, cue in enumerate(own)]
        count += len(own) > 1
    return timed, count


def _lines(cue: Cue) -> list[str]:
    lines = cue.lines or (cue.text,)
    return [each for line in lines for each in (_DASH_WITHIN.split(line) if _DASH.match(line) else [line])]


def _label(line: str) -> tuple[str, str] | None:
    match = _LABEL.fullmatch(line)
    return ((match[1] or match[2]).strip(), match[3]) if match else None


def _names_in(cues: Sequence[Cue]) -> set[str]:
    """The speakers' names in a file whose cues usually start like `Ann: Hello`.

    A single "Look: a bird" names nobody.
    """
    unnamed = [_lines(cue) for cue in cues if not cue.speaker]
    firsts = [found[0] for lines in unnamed if (found := _label(lines[0]))]
    counts = Counter(found[0] for lines in unnamed for line in lines if (found := _label(line)))
    later_voices = any(_label(line) for lines in unnamed for line in lines[1:])

    def is_name(label: str) -> bool:
        bare = _PRONOUNS.sub("", label)
        is_habit = counts[label] > 1 or bare != label or len(firsts) == len(cues) > 1
        if label not in firsts:  # Within a cue, a colon is more often a sentence's.
            return (
                is_habit
                and bool(_SHORT_NAME.fullmatch(bare))
                and (bare.isupper() or bare.istitle() or not bare.isascii())
            )
        return is_habit or bool(_SHORT_NAME.fullmatch(bare))

    names = set(filter(is_name, counts))
    named = sum(label in names for label in firsts)
    is_machine_made = any(re.fullmatch(r"(?i)speaker[ _]?\d+", name) for name in names)
    return names if is_machine_made or named >= max(1 if later_voices else 2, len(cues) / 2) else set()


def _parts(cue: Cue, names: set[str]) -> Iterator[Cue]:
    lines = _lines(cue)
    if len(names) > 1 and not cue.speaker:
        inner = rf"(?<=[.?!…。？！])\s*(?=(?:{'|'.join(map(re.escape, names))}) ?[:：])"
        lines = [each for line in lines for each in re.split(inner, line)]
    has_dashes = any(map(_DASH.match, lines[1:]))
    parts: list[tuple[str | None, str]] = []
    for line in lines:
        if not cue.speaker and (found := _label(line)) and found[0] in names:
            parts.append((_PRONOUNS.sub("", found[0]), found[1]))
        elif has_dashes and (dash := _DASH.match(line)):
            parts.append((None if parts else cue.speaker, line[dash.end() :]))
        elif parts:
            parts[-1] = (parts[-1][0], f"{parts[-1][1]} {line}")
        else:
            parts.append((cue.speaker, line))
    return (replace(cue, speaker=speaker, text=text, lines=()) for speaker, text in parts if text)
