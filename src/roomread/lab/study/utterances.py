"""A study's utterances, from its own table or from timed lines."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

from roomread.errors import ClipError, InputError
from roomread.io import Row, Table, parse_seconds, plain_name
from roomread.io.problems import Problems
from roomread.io.values import clip_path
from roomread.lab.study.inventory import Inventory
from roomread.lab.study.scripts import Script
from roomread.media import timeline_of
from roomread.tasks.emotion.dialogues import DETAILS, DIALOGUE, SPEAKER, TEXT, UTTERANCE, Key, read_utterances

#: What a user writes in place of a speaker, to leave a cue out.
LEAVE_OUT = "-"
TABLE_COLUMNS = (replace(DIALOGUE, required=False), replace(UTTERANCE, required=False), SPEAKER, TEXT, *DETAILS)

Utterances = dict[Key, dict[str, Any]]

_LEAST_SORTED_ROWS = 5
_AFTER_CHINESE_MARK = re.compile(r"(?<=[，。？！；：]) ")


def rows_of_script(script: Script) -> Iterator[Row]:
    """The utterances of a dialogue's cues. Consecutive cues of one speaker form one utterance."""
    spoken = (cue for cue in script.cues if cue.speaker != LEAVE_OUT)
    turns = itertools.groupby(spoken, key=lambda cue: plain_name(cue.speaker or ""))
    names: dict[str, str | None] = {}
    for number, (name, grouped) in enumerate(turns, 1):
        cues = list(grouped)
        cells = {
            "dialogue": script.dialogue,
            "utterance": str(number),
            "speaker": names.setdefault(name, cues[0].speaker),
            "text": _AFTER_CHINESE_MARK.sub("", " ".join(cue.text for cue in cues)),
            "start": f"{cues[0].start_seconds:.3f}",
            "end": f"{max(cue.end_seconds for cue in cues):.3f}",
        }
        yield Row(f"{script.path}, utterance {number}", cells)


def rows_of_table(table: Table, default_dialogue: str) -> list[Row]:
    """A dialogue's name need be only on its first row. Without numbers, its rows are numbered by their times."""
    dialogue, dialogues = default_dialogue, dict[str, list[Row]]()
    for row in table:
        named = next(filter(None, (row.get("dialogue"), row.get("film"))), "")
        if "dialogue" not in table.columns and row.get("video") and (row.get("start") or row.get("end")):
            named = named or clip_path(row.get("video")).stem
        dialogue = named or dialogue
        dialogues.setdefault(dialogue, []).append(replace(row, cells={**row.cells, "dialogue": dialogue}))
    if "utterance" in table.columns:
        return [row for own in dialogues.values() for row in own]
    numbered = (enumerate(_in_spoken_order(own), 1) for own in dialogues.values())
    return [replace(row, cells={**row.cells, "utterance": str(number)}) for own in numbered for number, row in own]


def _in_spoken_order(rows: list[Row]) -> list[Row]:
    """Sort the rows by time.

    In a table sorted by speaker, the rows above an utterance could show a model its future.
    """
    starts = [row.parse("start", parse_seconds) for row in rows if row.get("start")]
    is_one_recording = len({row.get("video") for row in rows} - {""}) < 2 and len(set(starts)) > len(rows) / 2
    if len(starts) == len(rows) and is_one_recording:
        return [rows[at] for at in sorted(range(len(rows)), key=starts.__getitem__)]
    turns = [name for name, _ in itertools.groupby(plain_name(row.get("speaker")) for row in rows)]
    if starts != sorted(starts) and is_one_recording:
        untimed = next(row for row in rows if not row.get("start"))
        raise untimed.error("start is empty, and the other rows are not in the order of their times. Fill it in.")
    if len(rows) >= _LEAST_SORTED_ROWS and 1 < len(turns) == len(set(turns)) < len(rows) - 1:
        raise rows[0].error(
            f"the rows of {rows[0].get('dialogue')!r} look sorted by speaker, and nothing tells in which order they "
            "were said. Add a column `utterance` with their numbers, or `start` with their times."
        )
    return rows


def with_media(rows: Sequence[Row], inventory: Inventory, problems: Problems) -> tuple[Utterances, dict[str, Path]]:
    """The utterances, each with its clip or still where one is found; and those files, by their new paths."""
    utterances, files = read_utterances(rows, problems), {}
    dialogues = {dialogue for dialogue, _ in utterances}
    index = {"video": files_by_name(inventory.videos, inventory), "image": files_by_name(inventory.stills, inventory)}
    for (dialogue, number), utterance in utterances.items():
        with problems.noted():
            for kind, known in index.items():
                names = [f"{dialogue}_{number}", *([str(number)] if len(dialogues) == 1 else [])]
                if kind == "video" and utterance.get("end") is not None:
                    names += [dialogue, *(["*"] if len(dialogues) == 1 else [])]
                if path := _find(utterance.get(kind), names, known, f"{dialogue}, utterance {number}", inventory):
                    utterance[kind] = f"media/{inventory.name(path).removeprefix('media/')}"
                    files[utterance[kind]] = path
                    _check_fits(path, utterance)
    _check_order(utterances, problems)
    return utterances, files


def _check_order(utterances: Utterances, problems: Problems) -> None:
    for before, after in itertools.pairwise(utterances.values()):
        is_same_recording = before["dialogue"] == after["dialogue"] and before["video"] == after["video"]
        if is_same_recording and None not in (before["start"], after["end"]) and after["end"] <= before["start"]:
            problems.add(
                InputError(
                    f"{after['dialogue']}, utterance {after['utterance']}: it ends at {after['end']:g} s, before "
                    f"utterance {before['utterance']} starts at {before['start']:g} s. A model would be told later "
                    "lines as earlier ones. Number the utterances in the order of their times."
                )
            )


def files_by_name(paths: Sequence[Path], inventory: Inventory) -> dict[str, set[Path]]:
    """Files by every name that may refer to them: `scene/01.jpg` by its path, by `scene_1`, by `1` and by `*`."""
    index: dict[str, set[Path]] = {}
    for path in paths:
        for name in (inventory.name(path), path.name, path.stem, f"{path.parent.name}_{path.stem}"):
            index.setdefault(_key(name), set()).add(path)
        index.setdefault("*", set()).add(path)
    return index


def _key(name: str) -> str:
    return name if name == "*" else re.sub(r"(?<![^_])0+(?=\d)", "", plain_name(name))


def _find(
    written: str | None, names: Sequence[str], known: Mapping[str, set[Path]], what: str, inventory: Inventory
) -> Path | None:
    for name in (written, PurePosixPath(written).name) if written else names:
        paths = sorted(known.get(_key(name), ()))
        if len(paths) == 1:
            return paths[0]
        if paths and name != "*":
            listed = " and ".join(map(inventory.name, paths[:3]))
            raise InputError(f"{what}: both {listed} could be its file. Remove or rename one.")
    if written:
        raise InputError(f"{what}: {written!r} is not in {inventory.folder}. Fix the name, or add the file.")
    return None


def file_named(written: str, known: Mapping[str, set[Path]], what: str, inventory: Inventory) -> Path:
    return cast(Path, _find(written, (), known, what, inventory))


def clip_length(path: Path) -> float:
    try:
        return timeline_of(path).duration_seconds
    except ClipError as error:
        raise InputError(str(error)) from None


def _check_fits(path: Path, utterance: Mapping[str, Any]) -> None:
    length = clip_length(path)
    if (
        utterance["video"]
        and path.name == PurePosixPath(utterance["video"]).name
        and (utterance["start"] or 0) >= length
    ):
        raise InputError(
            f"{utterance['dialogue']}, utterance {utterance['utterance']}: it starts at {utterance['start']:g} s, and "
            f"{path} lasts {length:g} s. Give times from the start of the clip, not of the film."
        )
