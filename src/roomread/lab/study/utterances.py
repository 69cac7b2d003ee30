"""A study's utterances as numbered rows, from its own table or from timed lines."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from roomread.io import Row, Table, parse_seconds, plain_name
from roomread.io.values import clip_path
from roomread.lab.study.scripts import Script
from roomread.tasks.emotion.dialogues import DETAILS, DIALOGUE, SPEAKER, TEXT, UTTERANCE

#: What a user writes in place of a speaker, to leave a cue out.
LEAVE_OUT = "-"
TABLE_COLUMNS = (replace(DIALOGUE, required=False), replace(UTTERANCE, required=False), SPEAKER, TEXT, *DETAILS)

_LEAST_SORTED_ROWS = 5
_SPACE_AFTER_CHINESE_MARK = re.compile(r"(?<=[，。？！；：]) ")


def rows_of_script(script: Script) -> list[Row]:
    """The utterances of a dialogue's cues. Consecutive cues of one speaker form one utterance."""
    spoken = [cue for cue in script.cues if cue.speaker != LEAVE_OUT]
    turns = itertools.groupby(spoken, key=lambda cue: plain_name(cue.speaker or ""))
    first_spellings: dict[str, str | None] = {}
    rows = []
    for number, (speaker, turn) in enumerate(turns, 1):
        cues = list(turn)
        text = " ".join(cue.text for cue in cues)
        end_seconds = max(cue.end_seconds for cue in cues)
        cells = {
            "dialogue": script.dialogue,
            "utterance": str(number),
            "speaker": first_spellings.setdefault(speaker, cues[0].speaker),
            "text": _SPACE_AFTER_CHINESE_MARK.sub("", text),
            "start": f"{cues[0].start_seconds:.3f}",
            "end": f"{end_seconds:.3f}",
        }
        rows.append(Row(f"{script.path}, utterance {number}", cells))
    return rows


def rows_of_table(table: Table, default_dialogue: str) -> list[Row]:
    """A dialogue's name need be only on its first row. Without numbers, its rows are numbered by their times."""
    rows_by_dialogue: dict[str, list[Row]] = {}
    dialogue = default_dialogue
    for row in table:
        dialogue = _named_dialogue(table, row) or dialogue
        rows_by_dialogue.setdefault(dialogue, []).append(_with_cell(row, "dialogue", dialogue))

    all_rows = []
    for rows in rows_by_dialogue.values():
        if "utterance" in table.columns:
            all_rows += rows
            continue
        for number, row in enumerate(_in_spoken_order(rows), 1):
            all_rows.append(_with_cell(row, "utterance", str(number)))
    return all_rows


def _named_dialogue(table: Table, row: Row) -> str:
    """A row's dialogue, or else its film, or else the video in which it has its times."""
    name = row.get("dialogue") or row.get("film")
    if name or "dialogue" in table.columns:
        return name
    is_span_of_video = row.get("video") and (row.get("start") or row.get("end"))
    return clip_path(row.get("video")).stem if is_span_of_video else ""


def _with_cell(row: Row, column: str, text: str) -> Row:
    return replace(row, cells={**row.cells, column: text})


def _in_spoken_order(rows: list[Row]) -> list[Row]:
    """Sort the rows by time.

    In a table sorted by speaker, the rows above an utterance could show a model its future.
    """
    starts = [_start_seconds(row) for row in rows if row.get("start")]
    videos = {row.get("video") for row in rows} - {""}
    is_one_recording = len(videos) < 2 and len(set(starts)) > len(rows) / 2
    if is_one_recording and len(starts) == len(rows):
        return sorted(rows, key=_start_seconds)
    if is_one_recording and starts != sorted(starts):
        untimed_row = next(row for row in rows if not row.get("start"))
        raise untimed_row.error("start is empty, and the other rows are not in the order of their times. Fill it in.")
    if _looks_sorted_by_speaker(rows):
        raise rows[0].error(
            f"the rows of {rows[0].get('dialogue')!r} look sorted by speaker, and nothing tells in which order they "
            "were said. Add a column `utterance` with their numbers, or `start` with their times."
        )
    return rows


def _start_seconds(row: Row) -> float:
    return row.parse("start", parse_seconds)


def _looks_sorted_by_speaker(rows: Sequence[Row]) -> bool:
    speakers = [plain_name(row.get("speaker")) for row in rows]
    turns = [speaker for speaker, _ in itertools.groupby(speakers)]
    nobody_speaks_again = len(turns) == len(set(turns))
    return len(rows) >= _LEAST_SORTED_ROWS and nobody_speaks_again and 1 < len(turns) < len(rows) - 1
