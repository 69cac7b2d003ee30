"""Transcripts from ELAN and Praat, with a tier for each speaker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from roomread.errors import InputError, one_line
from roomread.io import Column, Cue, Row, Table, parse_seconds, plain_name, read_text
from roomread.io.grids import Line
from roomread.io.sheets import Sheet
from roomread.io.text import read_bytes
from roomread.io.values import clip_path

SUFFIXES = (".eaf", ".textgrid")

_NOT_SPEECH = re.compile(
    r"(?:^|_)(?:gestures?|gaze|notes?|comments?|words?|phones?|phonemes?|syllables?|translations?|gloss|emotions?|"
    r"events?|codes?|coding|tones?|actions?|手势|备注|情绪)(?:_|$)"
)
_TIME = re.compile(r"\d{1,9}(?::[0-5]\d){0,2}(?:[.,]\d+)?")
_PRAAT_COLUMNS = (Column("tmin"), Column("tier"), Column("text"), Column("tmax"))
_NO_TIER_HEADER = re.compile(r"(?i)(?:begin time|end time|duration)\b|file(?: path)?$")
#: Whole numbers that lie this far apart are milliseconds, since no cue lasts a minute.
_LEAST_MILLISECONDS = 60


class Span(NamedTuple):
    start_seconds: float
    end_seconds: float
    text: str


@dataclass
class Tier:
    name: str
    #: Who speaks, where the file says more than the tier's name.
    participant: str = ""
    #: Whether it annotates another tier.
    is_dependent: bool = False
    spans: list[Span] = field(default_factory=list)

    @property
    def looks_like_speech(self) -> bool:
        return not self.is_dependent and not _NOT_SPEECH.search(plain_name(self.name))

    def add(self, start_seconds: float, end_seconds: float, text: str) -> None:
        """Add a span, unless it has no text."""
        words = " ".join(text.split())
        if words:
            self.spans.append(Span(start_seconds, end_seconds, words))

    def cues(self) -> list[Cue]:
        speaker = self.participant or self.name
        return [Cue(span.start_seconds, span.end_seconds, span.text, speaker) for span in self.spans]


@dataclass(frozen=True)
class Annotation:
    path: Path
    tiers: Sequence[Tier]
    #: The stem of the recording that it names, if it does.
    media: str | None = None

    def speech_tiers(self, chosen: Sequence[str]) -> list[Tier]:
        """The `chosen` tiers, or else those that look like speech."""
        filled = [tier for tier in self.tiers if tier.spans]
        if chosen:
            tiers = [tier for tier in filled if tier.name in chosen]
        else:
            tiers = [tier for tier in filled if tier.looks_like_speech]
            tier_counts = Counter(tier.participant for tier in tiers if tier.participant)
            for participant, count in tier_counts.items():
                if count > 1:
                    raise self._unclear_tiers(f"{participant} has several tiers", filled)
        if not tiers:
            raise self._unclear_tiers("no tier is known to hold speech", filled)
        return tiers

    def _unclear_tiers(self, doubt: str, tiers: Sequence[Tier]) -> InputError:
        names = ", ".join(repr(tier.name) for tier in tiers) or "no text"
        return InputError(f"{self.path}: {doubt}. It has {names}. Name the tiers of speech with --tiers NAME,NAME.")


def read_annotation(path: Path) -> Annotation:
    read_bytes(path)  # This enforces the limit on a file's size.
    is_elan = path.suffix.lower() == ".eaf"
    try:
        return _read_eaf(path) if is_elan else _read_textgrid(path)
    except InputError:
        raise
    except Exception as error:  # Both libraries let their parsers' errors through.
        program = "ELAN" if is_elan else "Praat, as a text file"
        raise InputError(f"{path}: cannot be read ({one_line(error)}). Save it again from {program}.") from None


def _read_eaf(path: Path) -> Annotation:
    from pympi.Elan import Eaf, parse_eaf

    document = Eaf()
    document.remove_tier("default")
    # pympi deletes this attribute as it reads, and files that ELAN itself did not write may lack it.
    document.adocument["{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"] = ""
    parse_eaf(str(path), document, suppress_version_warning=True)
    media = document.media_descriptors[0] if document.media_descriptors else {}
    origin_ms = float(media.get("TIME_ORIGIN") or 0)

    tiers = []
    for name in document.get_tier_names():
        parameters = document.get_parameters_for_tier(name)
        participant = (parameters.get("PARTICIPANT") or "").strip()
        tier = Tier(name, participant, is_dependent=bool(parameters.get("PARENT_REF")))
        for start_ms, end_ms, text, *_ in document.get_annotation_data_for_tier(name):
            if start_ms is not None and end_ms is not None:
                tier.add((origin_ms + start_ms) / 1000, (origin_ms + end_ms) / 1000, text or "")
            elif text and not tier.is_dependent:
                raise InputError(f"{path}, tier {name!r}: {text[:60]!r} has no times. Align it in ELAN.")
        tiers.append(tier)
    address = media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL")
    return Annotation(path, tiers, media=clip_path(unquote(address)).stem if address else None)


def _read_textgrid(path: Path) -> Annotation:
    from praatio.utilities.textgrid_io import parseTextgridStr

    tiers = []
    for praat_tier in parseTextgridStr(read_text(path) + "\n")["tiers"]:
        if praat_tier["class"] != "IntervalTier":
            continue
        tier = Tier(praat_tier["name"])
        for start, end, text in praat_tier["entries"]:
            tier.add(float(start), float(end), text)
        tiers.append(tier)
    if not tiers:
        raise ValueError("it has no tier of intervals")
    return Annotation(path, tiers)


def exported_annotation(sheet: Sheet) -> Annotation | None:
    """Praat's table, or ELAN's tab-delimited text: with a tier on each row, or with a column for each tier."""
    table = sheet.table(_PRAAT_COLUMNS)
    if table:
        return _from_praat_table(sheet, table)
    lines = _without_comments(sheet)
    first_line = next(lines, None)
    if first_line is None:
        return None
    _, header = first_line
    names = [plain_name(cell) for cell in header]
    is_table_of_utterances = "speaker" in names or "text" in names
    if names[0].startswith("begin_time") and not is_table_of_utterances:
        return _from_elan_columns(sheet, header, list(lines))
    return _from_elan_rows(sheet, _without_comments(sheet))


def _without_comments(sheet: Sheet) -> Iterator[Line]:
    for number, cells in sheet.lines:
        if not cells[0].startswith("#"):
            yield number, [cell.strip() for cell in cells]


def _from_praat_table(sheet: Sheet, table: Table) -> Annotation:
    tiers: dict[str, Tier] = {}
    for row in table:
        tier = tiers.setdefault(row.get("tier"), Tier(row.get("tier")))
        tier.add(row.parse("tmin", parse_seconds), row.parse("tmax", parse_seconds), row.get("text"))
    return Annotation(sheet.path, list(tiers.values()))


class _ElanRow(NamedTuple):
    number: int
    tier: str
    participant: str
    #: The start and the end, and perhaps the duration.
    times: list[str]
    text: str


def _from_elan_rows(sheet: Sheet, lines: Iterable[Line]) -> Annotation | None:
    elan_rows = []
    all_times = []
    for number, cells in lines:
        elan_row = _elan_row(sheet, number, cells)
        if elan_row is None:
            return None
        elan_rows.append(elan_row)
        all_times += elan_row.times

    notation = sheet.notation.of(lambda: all_times)
    notations = {"start": notation, "end": notation}
    tiers: dict[str, Tier] = {}
    for elan_row in elan_rows:
        times = {"start": elan_row.times[0], "end": elan_row.times[1]}
        row = Row(f"{sheet.place} {elan_row.number}", times, notations=notations)
        start = row.parse("start", parse_seconds)
        end = row.parse("end", parse_seconds)
        are_whole = row.plain("start").isdecimal() and row.plain("end").isdecimal()
        per_second = 1000 if are_whole and end - start >= _LEAST_MILLISECONDS else 1
        tier = tiers.setdefault(elan_row.tier, Tier(elan_row.tier, elan_row.participant))
        tier.add(start / per_second, end / per_second, elan_row.text)
    if not any(tier.spans for tier in tiers.values()):
        return None
    return Annotation(sheet.path, list(tiers.values()))


def _elan_row(sheet: Sheet, number: int, cells: Sequence[str]) -> _ElanRow | None:
    """A tier, perhaps its participant, the times in one or several formats, and the text. None for any other row."""
    if len(cells) < 2 or _TIME.fullmatch(cells[0]):
        return None
    has_participant = not _TIME.fullmatch(cells[1])
    first_time = 2 if has_participant else 1
    times = []
    for cell in cells[first_time:-1]:  # The last cell is text, even if it looks like a time.
        if not _TIME.fullmatch(cell):
            break
        times.append(cell)
    if len(times) < 2:
        return None
    text = cells[first_time + len(times)]

    clock_times = [time for time in times if time.count(":") == 2]
    if len(clock_times) > 1:
        times = clock_times
    elif len(times) > 3 or sheet.path.suffix.lower() != ".txt":  # Any table of ratings has plain numbers.
        return None
    return _ElanRow(number, cells[0], cells[1] if has_participant else "", times, text)


def _from_elan_columns(sheet: Sheet, header: list[str], lines: Sequence[Line]) -> Annotation:
    tiers = {index: Tier(name) for index, name in enumerate(header) if name and not _NO_TIER_HEADER.match(name)}
    start_header = header[0]
    end_header = start_header.replace("Begin", "End")
    per_second = 1000 if plain_name(start_header) == "begin_time_msec" else 1

    times_by_line = []
    all_times: list[str | None] = []
    for _, cells in lines:
        by_header = dict(zip(header, cells, strict=False))
        times = {"start": by_header.get(start_header), "end": by_header.get(end_header)}
        times_by_line.append(times)
        all_times += times.values()
    notation = sheet.notation.of(lambda: all_times)
    notations = {"start": notation, "end": notation}

    for (number, cells), times in zip(lines, times_by_line, strict=True):
        row = Row(f"{sheet.place} {number}", times, notations=notations)
        for index, tier in tiers.items():
            start = row.parse("start", parse_seconds) / per_second
            end = row.parse("end", parse_seconds) / per_second
            tier.add(start, end, cells[index] if index < len(cells) else "")
    return Annotation(sheet.path, list(tiers.values()))
