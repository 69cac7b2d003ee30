"""Transcripts from ELAN and Praat, with a tier for each speaker."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from roomread.errors import InputError, one_line
from roomread.io import Column, Cue, Row, parse_seconds, plain_name, read_text
from roomread.io.sheets import Sheet
from roomread.io.text import read_bytes
from roomread.io.values import clip_path

SUFFIXES = (".eaf", ".textgrid")

_NOT_SPEECH = re.compile(
    r"(?:^|_)(?:gestures?|gaze|notes?|comments?|words?|phones?|phonemes?|syllables?|translations?|gloss|emotions?|"
    r"events?|codes?|coding|tones?|actions?|手势|备注|情绪)(?:_|$)"
)
_TIME = re.compile(r"\d{1,9}(?::[0-5]\d){0,2}(?:[.,]\d+)?")
_PRAAT = tuple(map(Column, ("tmin", "tier", "text", "tmax")))


@dataclass
class Tier:
    name: str
    #: Who speaks, where the file says more than the tier's name.
    participant: str = ""
    #: Whether it annotates another tier.
    is_dependent: bool = False
    spans: list[tuple[float, float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Annotation:
    path: Path
    tiers: Sequence[Tier]
    #: The stem of the recording that it names, if it does.
    media: str | None = None

    def speech(self, chosen: Sequence[str]) -> tuple[list[Cue], list[Tier]]:
        """The cues of the `chosen` tiers, or else of those that look like speech; and those tiers."""
        filled = [tier for tier in self.tiers if tier.spans]
        taken = [tier for tier in filled if not (tier.is_dependent or _NOT_SPEECH.search(plain_name(tier.name)))]
        taken = [tier for tier in filled if tier.name in chosen] if chosen else taken
        shared = [name for name, count in Counter(tier.participant for tier in taken).items() if name and count > 1]
        if not taken or (shared and not chosen):
            doubt = f"{shared[0]} has several tiers" if taken else "no tier is known to hold speech"
            raise InputError(
                f"{self.path}: {doubt}. It has {', '.join(repr(tier.name) for tier in filled) or 'no text'}. "
                "Name the tiers of speech with --tiers NAME,NAME."
            )
        cues = [Cue(*span, tier.participant or tier.name) for tier in taken for span in tier.spans]
        return sorted(cues, key=lambda cue: cue.start_seconds), taken


def read_annotation(path: Path) -> Annotation:
    read_bytes(path)  # This enforces the limit on a file's size.
    try:
        return _read_eaf(path) if path.suffix.lower() == ".eaf" else _read_textgrid(path)
    except InputError:
        raise
    except Exception as error:  # Both libraries let their parsers' errors through.
        form = "ELAN" if path.suffix.lower() == ".eaf" else "Praat, as a text file"
        raise InputError(f"{path}: cannot be read ({one_line(error)}). Save it again from {form}.") from None


def _read_eaf(path: Path) -> Annotation:
    from pympi.Elan import Eaf, parse_eaf

    document, tiers = Eaf(), []
    document.remove_tier("default")
    # pympi deletes this attribute as it reads, and files that ELAN itself did not write may lack it.
    document.adocument["{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"] = ""
    parse_eaf(str(path), document, suppress_version_warning=True)
    media = document.media_descriptors[0] if document.media_descriptors else {}
    origin = float(media.get("TIME_ORIGIN") or 0)
    for name in document.get_tier_names():
        about = document.get_parameters_for_tier(name)
        tiers.append(tier := Tier(name, (about.get("PARTICIPANT") or "").strip(), bool(about.get("PARENT_REF"))))
        for start, end, text, *_ in document.get_annotation_data_for_tier(name):
            if start is not None and end is not None:
                _add(tier, (origin + start) / 1000, (origin + end) / 1000, text or "")
            elif text and not tier.is_dependent:
                raise InputError(f"{path}, tier {name!r}: {text[:60]!r} has no times. Align it in ELAN.")
    address = media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL")
    return Annotation(path, tiers, clip_path(unquote(address)).stem if address else None)


def _read_textgrid(path: Path) -> Annotation:
    from praatio.utilities.textgrid_io import parseTextgridStr

    tiers = []
    for each in parseTextgridStr(read_text(path) + "\n")["tiers"]:
        if each["class"] == "IntervalTier":
            tiers.append(tier := Tier(each["name"]))
            for start, end, text in each["entries"]:
                _add(tier, float(start), float(end), text)
    if not tiers:
        raise ValueError("it has no tier of intervals")
    return Annotation(path, tiers)


def _add(tier: Tier, start: float, end: float, text: str) -> None:
    if words := " ".join(text.split()):
        tier.spans.append((start, end, words))


def exported_annotation(sheet: Sheet) -> Annotation | None:
    """Praat's table, or ELAN's tab-delimited text: with a tier on each row, or with a column for each tier."""
    tiers: dict[str, Tier] = {}
    if table := sheet.table(_PRAAT):
        for row in table:
            tier = tiers.setdefault(row.get("tier"), Tier(row.get("tier")))
            _add(tier, row.parse("tmin", parse_seconds), row.parse("tmax", parse_seconds), row.get("text"))
        return Annotation(sheet.path, list(tiers.values()))
    lines = ((number, [cell.strip() for cell in cells]) for number, cells in sheet.lines if cells[0][:1] != "#")
    if (top := next(lines, None)) is None:
        return None
    header = list(map(plain_name, top[1]))
    if header[0].startswith("begin_time") and not {"speaker", "text"} & set(header):
        return _column_for_each_tier(sheet, top[1], list(lines))
    timed = []
    for number, cells in itertools.chain([top], lines):
        times = _times(cells)
        if len(times) < 2 or _TIME.fullmatch(cells[0]):
            return None
        clocks = [each for each in times if each.count(":") == 2]
        if len(clocks) < 2 and (len(times) > 3 or sheet.path.suffix.lower() != ".txt"):
            return None
        timed.append((number, cells, times, clocks if len(clocks) > 1 else times))
    notation = sheet.notation.of(lambda: (time for *_, used in timed for time in used))
    notations = {"start": notation, "end": notation}
    for number, cells, times, used in timed:
        row = Row(f"{sheet.place} {number}", {"start": used[0], "end": used[1]}, notations=notations)
        start, end = (row.parse(name, parse_seconds) for name in notations)
        are_whole = all(row.plain(name).isdecimal() for name in notations)
        unit = 1000 if are_whole and end - start >= 60 else 1
        first = cells.index(times[0], 1)
        tier = tiers.setdefault(cells[0], Tier(cells[0], cells[1] if first == 2 else ""))
        _add(tier, start / unit, end / unit, next(iter(cells[first + len(times) :]), ""))
    return Annotation(sheet.path, list(tiers.values())) if any(tier.spans for tier in tiers.values()) else None


def _times(cells: Sequence[str]) -> list[str]:
    """The times in a row of an ELAN export, where each may appear in several formats before the text."""
    first = next((at for at, cell in enumerate(cells[:3]) if at and _TIME.fullmatch(cell)), len(cells))
    last = next((at for at in range(first, len(cells) - 1) if not _TIME.fullmatch(cells[at])), len(cells) - 1)
    return list(cells[first:last])


def _column_for_each_tier(sheet: Sheet, header: list[str], lines: Sequence[tuple[int, list[str]]]) -> Annotation:
    is_time = re.compile(r"(?i)(?:begin time|end time|duration)\b|file(?: path)?$")
    tiers = {at: Tier(name) for at, name in enumerate(header) if name and not is_time.match(name)}
    ends = {"start": header[0], "end": header[0].replace("Begin", "End")}
    unit = 1000 if plain_name(header[0]) == "begin_time_msec" else 1
    named = [dict(zip(header, cells, strict=False)) for _, cells in lines]
    notation = sheet.notation.of(lambda: (own.get(theirs) for own in named for theirs in ends.values()))
    notations = dict.fromkeys(ends, notation)
    for (number, cells), own in zip(lines, named, strict=True):
        times = {ours: own.get(theirs) for ours, theirs in ends.items()}
        row = Row(f"{sheet.place} {number}", times, notations=notations)
        for at, tier in tiers.items():
            start, end = (row.parse(name, parse_seconds) / unit for name in ends)
            _add(tier, start, end, cells[at] if at < len(cells) else "")
    return Annotation(sheet.path, list(tiers.values()))
