"""Who speaks each part of a subtitle cue."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from roomread.io import Cue

_LABEL = re.compile(r"(?:[-–—] ?|>> ?)?(?:\[([^\[\]]{1,60})\]|([^\[\]:：?!]{1,60}?)) ?[:：] ?(?!\d\d|//)(.+)")
_SHORT_NAME = re.compile(r"[^\W\d][\w .'’-]{0,24}")
_MACHINE_NAME = re.compile(r"(?i)speaker[ _]?\d+")
_PRONOUNS = re.compile(r"(?i)\s*[(\[]\s*[a-z]+(?:\s*/\s*[a-z]+){1,2}\s*[)\]]")
_DASH = re.compile(r"(?:[-–—](?![-\d])|>>)\s*")
_DASH_WITHIN = re.compile(r"(?<=[.?!…。？！])\s+(?=[-–—]\s*\w)")


class DividedCues(NamedTuple):
    cues: list[Cue]
    #: How many of the file's cues held several speakers.
    divided_count: int


class _LabelledLine(NamedTuple):
    """A line such as `Ann: Hello`. Its label may or may not be a name."""

    label: str
    text: str


@dataclass
class _Part:
    speaker: str | None
    text: str


def with_one_speaker_each(cues: Sequence[Cue]) -> list[Cue]:
    """A cue is split where a name or a dash starts another person's words, and names become speakers."""
    names = _names_in(cues)
    split_cues = []
    for cue in cues:
        for part in _parts(cue, names):
            if part.text:
                split_cues.append(replace(cue, speaker=part.speaker, text=part.text, lines=()))
    return split_cues


def one_after_another(cues: Sequence[Cue]) -> DividedCues:
    """Divide a cue's time among its speakers by text length, so that one's clip ends before the next one speaks."""
    timed_cues = []
    divided_count = 0
    for (start, end), group in itertools.groupby(cues, key=lambda cue: (cue.start_seconds, cue.end_seconds)):
        parts = list(group)
        if len(parts) > 1:
            divided_count += 1
        *lengths_so_far, total_length = itertools.accumulate(len(part.text) for part in parts)
        inner_edges = [round(start + (end - start) * length / total_length, 3) for length in lengths_so_far]
        spans = itertools.pairwise([start, *inner_edges, end])
        for part, (part_start, part_end) in zip(parts, spans, strict=True):
            timed_cues.append(replace(part, start_seconds=part_start, end_seconds=part_end))
    return DividedCues(timed_cues, divided_count)


def _lines(cue: Cue) -> list[str]:
    """A cue's lines. `- Hi. - Hello.` counts as two."""
    lines = []
    for line in cue.lines or (cue.text,):
        if _DASH.match(line):
            lines += _DASH_WITHIN.split(line)
        else:
            lines.append(line)
    return lines


def _labelled(line: str) -> _LabelledLine | None:
    match = _LABEL.fullmatch(line)
    if match is None:
        return None
    label = match[1] or match[2]
    return _LabelledLine(label.strip(), match[3])


def _names_in(cues: Sequence[Cue]) -> set[str]:
    """The speakers' names in a file whose cues usually start like `Ann: Hello`.

    A single "Look: a bird" names nobody.
    """
    opening_labels: Counter[str] = Counter()
    inner_labels: Counter[str] = Counter()
    for cue in cues:
        if cue.speaker:
            continue
        for index, line in enumerate(_lines(cue)):
            labelled = _labelled(line)
            if labelled:
                counts = opening_labels if index == 0 else inner_labels
                counts[labelled.label] += 1

    every_cue_is_labelled = opening_labels.total() == len(cues) > 1
    names = set()
    for label, count in (opening_labels + inner_labels).items():
        is_habit = count > 1 or every_cue_is_labelled
        if _is_name(label, is_habit=is_habit, opens_a_cue=label in opening_labels):
            names.add(label)

    if any(_MACHINE_NAME.fullmatch(name) for name in names):
        return names
    named_cues = sum(opening_labels[name] for name in names)
    least_named_cues = max(1 if inner_labels else 2, len(cues) / 2)
    return names if named_cues >= least_named_cues else set()


def _is_name(label: str, *, is_habit: bool, opens_a_cue: bool) -> bool:
    name = _PRONOUNS.sub("", label)
    is_likely = is_habit or name != label
    is_short = bool(_SHORT_NAME.fullmatch(name))
    if opens_a_cue:
        return is_likely or is_short
    # Within a cue, a colon is more often a sentence's.
    is_written_as_name = name.isupper() or name.istitle() or not name.isascii()
    return is_likely and is_short and is_written_as_name


def _parts(cue: Cue, names: set[str]) -> list[_Part]:
    """What each speaker says in a cue."""
    lines = _lines(cue)
    if len(names) > 1 and not cue.speaker:
        lines = _split_before_names(lines, names)
    has_dashes = any(_DASH.match(line) for line in lines[1:])
    parts: list[_Part] = []
    for line in lines:
        labelled = None if cue.speaker else _labelled(line)
        dash = _DASH.match(line) if has_dashes else None
        if labelled and labelled.label in names:
            parts.append(_Part(_PRONOUNS.sub("", labelled.label), labelled.text))
        elif dash:
            speaker = None if parts else cue.speaker
            parts.append(_Part(speaker, line[dash.end() :]))
        elif parts:
            parts[-1].text += f" {line}"
        else:
            parts.append(_Part(cue.speaker, line))
    return parts


def _split_before_names(lines: Sequence[str], names: set[str]) -> list[str]:
    """`Ann: Hi. Bob: Hello.` becomes two lines."""
    any_name = "|".join(re.escape(name) for name in names)
    before_name = re.compile(rf"(?<=[.?!…。？！])\s*(?=(?:{any_name}) ?[:：])")
    split_lines = []
    for line in lines:
        split_lines += before_name.split(line)
    return split_lines
