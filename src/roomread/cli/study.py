"""`roomread import`: its arguments, and what it made of a folder as text."""

import argparse
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import roomread
from roomread.analysis.formats import cell, counted
from roomread.cli.options import Pairs, add_options
from roomread.cli.scores import figure_rows
from roomread.cli.text import Document, table
from roomread.errors import InputError

_MOST_TAKEN, _MOST_LEFT, _MOST_PARTICIPANTS = 4, 60, 40
_OPEN_ROWS = {
    "speakers": "cues need a speaker",
    "lines": "drafted lines need to be checked, and their speakers named",
    "columns": "columns need their utterance filled in or checked",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("emotion", "pivots"), help="ratings of emotions, or of relationships")
    parser.add_argument("folder", metavar="FOLDER", help="clips or stills, their lines, and ratings")
    parser.add_argument("--out", required=True, metavar="DIR", help="the dataset to write")
    parser.add_argument("--ratings", action="append", metavar="FILE", help="use these, and no ratings from the folder")
    parser.add_argument(
        "--exclude", action="append", metavar="ID[=REASON]", help="leave out a participant, or all flagged"
    )
    parser.add_argument("--tiers", metavar="A,B", help="the tiers of an ELAN or Praat file that hold speech")
    add_options(parser, "encoding")
    emotion = parser.add_argument_group("for emotion")
    emotion.add_argument("--asr", metavar="MODEL", help="a Whisper model, to draft the lines of videos that have none")
    emotion.add_argument("--audio-track", metavar="TRACK", help="which of several --asr hears: mix, or a number")
    emotion.add_argument(
        "--column", dest="columns", action=Pairs, metavar="ROLE=HEADER", help="such as emotion=response"
    )
    emotion.add_argument(
        "--scale", dest="scales", action=Pairs, metavar="NAME=LOW:HIGH", help="such as valence=1:9, or emotions=1:7"
    )


def import_study(kind: str, asr: Any, audio_track: Any, columns: Any, scales: Any, **options: Any) -> dict[str, Any]:
    if kind == "emotion":
        return roomread.import_emotion(asr=asr, audio_track=audio_track, columns=columns, scales=scales, **options)
    if asr or columns or scales:
        raise InputError("--asr, --column and --scale are for `import emotion`. Leave them out.")
    if audio_track:
        raise InputError("--audio-track is for `import emotion --asr`. Leave it out.")
    return roomread.import_pivots(**options)


def imported(document: Document) -> str:
    lines = [*_files(document["files"]), ""]
    if not document["complete"]:
        lines += [f"Sheet {sheet!r}: {count} {_OPEN_ROWS[sheet]}." for sheet, count in document["to_complete"].items()]
        ending = f"Complete {document['workbook']}, save it, and run this command again. No dataset was written."
        return "\n".join([*lines, *document["notes"], ending])
    is_emotion = "utterances" in document
    lines += _emotions(document) if is_emotion else _relationships(document)
    task, inputs = (
        "emotion" if is_emotion else "pivots/scoring",
        "" if document.get("has_transcripts", True) else " --inputs video",
    )
    command = f"roomread run {task} --data {shlex.quote(document['out'])}{inputs} --model SPEC --out RUN"
    return "\n".join([*lines, *document["notes"], f"To run a model on it:\n  {command}"])


def _files(files: Sequence[Document]) -> list[str]:
    """Describe the files. Those that were read in the same way, such as one for each participant, share a line."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for each in files:
        alike.setdefault((each["read_as"], *_columns(each)), []).append(each["file"])
    lines = []
    for (meaning, *columns), names in alike.items():
        lines.append(f"{_some(names, _MOST_TAKEN)}{', each' if len(names) > 1 else ''}: {meaning}")
        lines += [textwrap.fill(each, 118, initial_indent="  ", subsequent_indent="      ") for each in columns]
    return lines


def _columns(file: Document) -> list[str]:
    taken = [f"{role}: {_some(headers, _MOST_TAKEN)}" for role, headers in file.get("taken", {}).items()]
    return [*taken, f"left: {_some(file['left'], _MOST_LEFT)}"] if file.get("left") else taken


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _agreement(rated: Document) -> list[str]:
    return [*(figure_rows(rated["metrics"], rated["units"], "agreement") if rated["metrics"] else ()), ""]


def _emotions(document: Document) -> list[str]:
    titles = ("dialogue", "speakers", "utterances", "with pictures", "rated: recognition", "prediction")
    lines = [*table([titles, *([str(each) for each in row.values()] for row in document["dialogues"])], left=2), ""]
    lines += _participants(document["participants"])
    for task, rated in document["ratings"].items():
        lines += [f"{task.capitalize()}: {rated['choices']} choices by {rated['raters']} raters.", *_agreement(rated)]
    for name, rated in document["scales"].items():
        ordinal = {**rated, "metrics": {key: each for key, each in rated["metrics"].items() if key == "alpha_ordinal"}}
        lines += [
            f"{name.capitalize()}: {rated['ratings']} ratings from {rated['low']:g} to {rated['high']:g}.",
            *_agreement(ordinal),
        ]
    return lines


def _participants(people: Sequence[Mapping[str, Any]]) -> list[str]:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.0%}"

    shown = (
        people if len(people) <= _MOST_PARTICIPANTS else [each for each in people if each["flags"] or each["excluded"]]
    )
    rows = [("participant", "completion", "seconds", "checks passed", "same answer", "agreement")]
    for each in shown:
        seconds, checks = (
            cell(each["seconds"] and round(each["seconds"])),
            f"{each['checks_passed']} of {each['checks']}",
        )
        rows.append(
            (
                each["participant"],
                share(each["completion"]),
                seconds,
                checks if each["checks"] else "-",
                share(each["same_answer"]),
                cell(each["agreement"]),
            )
        )
    remarks = ["", *(f"EXCLUDED: {each['excluded']}" if each["excluded"] else each["flags"] for each in shown)]
    lines = [f"{line}  {remark}".rstrip() for line, remark in zip(table(rows), remarks, strict=True)] if shown else []
    if len(shown) < len(people):
        lines.append(f"{len(people) - len(shown)} other participants have no flag. participants.csv lists them all.")
    return [*lines, ""] if lines else []


def _relationships(document: Document) -> list[str]:
    lines = [
        f"{counted(document['records'], 'relationships')}, rated by {counted(document['raters'], 'raters')}.",
        *_agreement(document),
    ]
    alphas = [(name, cell(own["alpha_ordinal"])) for name, own in document["dimensions"].items() if own]
    if alphas:
        lines += [*table([("dimension", "alpha_ordinal"), *alphas]), ""]
    return [*lines, *(f"Excluded {name}: {why}." for name, why in document["excluded"].items())]
