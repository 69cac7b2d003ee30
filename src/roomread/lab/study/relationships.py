"""`roomread.import_pivots`: people's ratings of relationships in one's own clips."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from roomread.analysis import agreement
from roomread.errors import InputError
from roomread.io import Column, Row, Table, parse_seconds, plain_name
from roomread.io.encodings import takes_encoding
from roomread.io.problems import Problems
from roomread.io.subtitles import webvtt
from roomread.io.values import whole_number
from roomread.io.writing import csv_bytes
from roomread.lab.study import output, screening
from roomread.lab.study.answers import Participant
from roomread.lab.study.importing import listed
from roomread.lab.study.inventory import Inventory
from roomread.lab.study.scripts import read_scripts
from roomread.lab.study.utterances import clip_length, file_named, files_by_name
from roomread.sources.source import FORMAT
from roomread.tasks.emotion.rating_scales import rating_number
from roomread.tasks.pivots.prompts import DIMENSIONS

_COLUMNS = (
    Column("clip", ("video", "file")),
    Column("subject", ("from", "person_1", "person_a")),
    Column("target", ("to", "person_2", "person_b")),
    *(Column(letter, (name,)) for letter, name in DIMENSIONS.items()),
    Column("rater", ("participant", "participant_id", "annotator"), required=False),
    Column("start", required=False),
    Column("end", required=False),
)
_CARD = """\
# Relationships

Imported by roomread. `ratings.csv` holds each rater's ratings, and `data/task1_scoring.jsonl` their medians.
`roomread run pivots --data` takes this folder.
"""


class _Span(NamedTuple):
    video: Path
    start: float
    end: float


@dataclass(frozen=True)
class _Rated:
    span: _Span
    subject: str
    target: str
    rater: str
    scores: Mapping[str, int]


@takes_encoding
def import_pivots(
    folder: str | Path,
    *,
    out: str | Path,
    ratings: Sequence[str | Path] | None = None,
    exclude: str | Sequence[str] | None = None,
    tiers: str | Sequence[str] | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Turn a folder of clips, their subtitles and a table of ratings into a dataset for `pivots/scoring`.

    The table has `clip`, `subject`, `target`, `rater` and the six ratings, and may have `start` and `end`. Returns how
    the files were read, with the raters' agreement.

    Args:
        folder, out, ratings, exclude, tiers: As in `roomread.import_emotion`.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.import_pivots("my-pairs", out="my-dataset")
    """
    folder, out, problems = Path(folder).expanduser(), Path(out).expanduser(), Problems()
    output.check_destination(folder, out)
    inventory = Inventory.of(folder, out, [Path(path).expanduser() for path in listed(ratings)])
    tables = _tables(inventory)
    rated = _read([row for table in tables.values() for row in table], inventory, problems)
    scripts = {each.dialogue: each for each in read_scripts(inventory, problems, listed(tiers, ","))}
    problems.raise_any()
    raters = {each.rater: Participant() for each in rated}
    excluded = screening.exclusions([str(each) for each in listed(exclude)], {}, raters, {})
    if not (rated := [each for each in rated if each.rater not in excluded]):
        raise InputError("All raters are excluded, so no ratings are left. Keep some.")
    records, files = _records(rated), {f"videos/{each.span.video.name}": each.span.video for each in rated}
    contents = {
        "README.md": _CARD.encode(),
        "data/task1_scoring.jsonl": "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode(),
        "ratings.csv": csv_bytes([_as_row(each) for each in rated]),
        "participants.csv": csv_bytes([{"participant": name, "excluded": excluded.get(name, "")} for name in raters]),
    }
    stems = {path.stem for path in files.values()}
    contents |= {f"transcripts/{name}.vtt": webvtt(scripts[name].cues).encode() for name in stems & scripts.keys()}
    inventory.remarks += output.readmitted(out, raters.keys() - excluded.keys())
    output.write(out, {"dataset": "pivots", "kind": "own"}, contents, files)
    if silent := sorted(stems - scripts.keys()):
        inventory.remarks.append(
            f"{len(silent)} clips, such as {silent[0]}, have no subtitles. Ask with --inputs video."
        )
    overall, by_dimension = (
        _agreement(rated, list(DIMENSIONS)),
        {each: _agreement(rated, [each]) for each in DIMENSIONS},
    )
    return {
        "format": FORMAT,
        "complete": True,
        "out": str(out),
        "files": [
            {"file": name, "read_as": f"{len(table.rows)} rows of ratings"}
            | {"taken": {k: [v] for k, v in table.headers.items()}, "left": list(table.rows[0].others)}
            for name, table in tables.items()
        ],
        "records": len(records),
        "raters": len(raters) - len(excluded),
        "excluded": excluded,
        "has_transcripts": not silent,
        **overall,
        "dimensions": {DIMENSIONS[letter]: each["metrics"] for letter, each in by_dimension.items()},
        "notes": inventory.remarks,
    }


def _tables(inventory: Inventory) -> dict[str, Table]:
    sheets = inventory.rating_sheets or inventory.sheets
    tables = {sheet.short_name: table for sheet in sheets if (table := sheet.table(_COLUMNS)) and table.rows}
    if not tables and sheets:
        max(sheets, key=lambda sheet: len(sheet.lines[0][1]) if sheet.lines else 0).require(_COLUMNS)
    if not tables:
        names = ", ".join(("clip", "subject", "target", "rater", *DIMENSIONS))
        raise InputError(f"{inventory.folder}: found no ratings. Add a table with the columns {names}.")
    for sheet in (sheet for sheet in sheets if sheet.short_name not in tables):
        inventory.remarks.append(f"{sheet.short_name} is not used: it lacks the columns of ratings.")
    return tables


def _read(rows: Sequence[Row], inventory: Inventory, problems: Problems) -> list[_Rated]:
    known, rated, places = files_by_name(inventory.videos, inventory), [], dict[Any, str]()
    spelt: dict[Any, str] = {}
    for row in rows:
        with problems.noted():
            video = file_named(row.require("clip").removeprefix("'"), known, row.place, inventory)
            if spelt.setdefault(video.stem, str(video)) != str(video):
                raise row.error(f"{video} has the same name as {spelt[video.stem]}. Rename one.")
            length = clip_length(video)
            start, end = (row.parse(name, parse_seconds) if row.get(name) else None for name in ("start", "end"))
            span = _Span(video, start or 0.0, round(length, 3) if end is None else end)
            if not span.start < span.end <= length + 1:
                raise row.error(
                    f"it runs from {span.start:g} s to {span.end:g} s, and {video.name} lasts {length:g} s. "
                    "Give times from the start of that file."
                )
            subject, target = (
                spelt.setdefault((video, plain_name(row.require(n))), row.text(n)) for n in ("subject", "target")
            )
            if subject == target:
                raise row.error(f"the subject and the target are both {subject!r}. Name the two people.")
            rater = (
                row.parse("rater", whole_number)
                if "rater" in row.cells
                else row.place.rpartition(",")[0].rpartition("/")[2]
            )
            if (first := places.setdefault((span, subject, target, rater), row.place)) != row.place:
                raise row.error(f"{rater!r} has rated this pair at {first} too. Give each rater an id of their own.")
            scores = {
                each: row.number(each, _score)
                for each in DIMENSIONS
                if row.get(each).casefold() not in ("", "na", "n/a")
            }
            if scores:
                rated.append(_Rated(span, subject, target, rater, scores))
    return rated


def _score(text: str) -> int:
    if (score := rating_number(text.removeprefix("'"))) not in range(-2, 3):
        raise ValueError("give a whole number from -2 to 2; from a scale of 1 to 5, subtract 3 in every cell")
    return int(score)


def _by_pair(rated: Sequence[_Rated]) -> dict[tuple[_Span, str, str], list[_Rated]]:
    pairs = defaultdict(list)
    for each in rated:
        pairs[each.span, each.subject, each.target].append(each)
    return pairs


def _records(rated: Sequence[_Rated]) -> list[dict[str, Any]]:
    """The dataset's records. A pair's rating is its raters' median, rounded towards 0."""
    spans, records = Counter(span.video for span in {each.span for each in rated}), []
    for (span, subject, target), own in _by_pair(rated).items():
        name = span.video.stem + (f"_{span.start:g}_{span.end:g}s" if spans[span.video] > 1 else "")
        video = {"video_id": name, "source": "own", "start_sec": span.start, "end_sec": span.end}
        video |= {"clip_file": span.video.name, "transcript_file": f"{span.video.stem}.vtt"}
        given = {letter: [each.scores[letter] for each in own if letter in each.scores] for letter in DIMENSIONS}
        scores = {letter: {"score": math.trunc(median(each)) if each else None} for letter, each in given.items()}
        record = {"item_id": f"{name}__{subject}_to_{target}", "subject": subject, "target": target}
        records.append({**record, "video": video, "scores": scores})
    return records


def _as_row(rated: _Rated) -> dict[str, Any]:
    about = {"clip": rated.span.video.name, "start": rated.span.start, "end": rated.span.end}
    people = {"subject": rated.subject, "target": rated.target, "rater": rated.rater}
    return {**about, **people, **{letter: rated.scores.get(letter) for letter in DIMENSIONS}}


def _agreement(rated: Sequence[_Rated], letters: Sequence[str]) -> dict[str, Any]:
    units: dict[Any, list[int]] = {
        (pair, letter): [each.scores[letter] for each in own if letter in each.scores]
        for pair, own in _by_pair(rated).items()
        for letter in letters
    }
    return agreement.on_a_scale(units, [pair[0] for pair, _ in units])
