"""A study's utterances, from its own table or from subtitles."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import ClipError, InputError
from roomread.io import Cue, Row, Table, plain_name, read_subtitles
from roomread.io.dialogues import DETAILS, DIALOGUE, SPEAKER, TEXT, UTTERANCE, Key, read_utterances
from roomread.io.problems import Problems
from roomread.io.values import clip_path
from roomread.media import timeline_of
from roomread.study.inventory import Inventory

#: What a user writes in place of a speaker, to leave a cue out.
LEAVE_OUT = "-"
TABLE_COLUMNS = (replace(DIALOGUE, required=False), replace(UTTERANCE, required=False), SPEAKER, TEXT, *DETAILS)

Utterances = dict[Key, dict[str, Any]]

_NAMED = re.compile(r"(?:- ?)?([^\W\d][\w .'’-]{0,24}?) ?[:：] ?(?!\d\d)(.+)")
_LANGUAGE = re.compile(r"[._](?:[a-z]{2}(?:-\w+)?|ch[sti]|eng|zho)$", re.IGNORECASE)
_AFTER_CHINESE_MARK = re.compile(r"(?<=[，。？！；：]) ")


@dataclass(frozen=True)
class Script:
    """One dialogue's cues."""

    dialogue: str
    path: Path
    cues: Sequence[Cue]


def read_scripts(inventory: Inventory, problems: Problems) -> list[Script]:
    scripts: dict[str, Script] = {}
    stems = {video.stem for video in inventory.videos}
    for path in inventory.subtitles:
        with problems.noted():
            dialogue = path.stem if path.stem in stems else _LANGUAGE.sub("", path.stem)
            if dialogue in scripts:
                raise InputError(f"{path} and {scripts[dialogue].path} are both for {dialogue!r}. Keep or rename one.")
            cues = sorted(read_subtitles(path), key=lambda cue: cue.start_seconds)
            if not cues:
                raise InputError(f"{path}: holds no subtitle text. Remove it, or add its cues.")
            scripts[dialogue] = Script(dialogue, path, _with_written_names(cues))
    return list(scripts.values())


def _with_written_names(cues: list[Cue]) -> list[Cue]:
    """`Ann: Hello` names its speaker, in a file where that is the habit. In "Look: a bird" it is not."""
    matches = [None if cue.speaker else _NAMED.fullmatch(cue.text) for cue in cues]
    if sum(map(bool, matches)) < max(2, len(cues) / 2):
        return cues
    return [replace(cue, speaker=m[1].strip(), text=m[2]) if m else cue for cue, m in zip(cues, matches, strict=True)]


def rows_of_script(script: Script) -> Iterator[Row]:
    """Consecutive cues of one speaker are one utterance."""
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


def rows_of_table(table: Table, default_dialogue: str) -> Iterator[Row]:
    """A dialogue's name need be only on its first row. Without numbers, the rows are numbered in their order."""
    dialogue, counts = default_dialogue, dict[str, int]()
    for row in table:
        named = next(filter(None, (row.get("dialogue"), row.get("film"))), "")
        if "dialogue" not in table.columns and row.get("video") and (row.get("start") or row.get("end")):
            named = named or clip_path(row.get("video")).stem
        dialogue = named or dialogue
        counts[dialogue] = counts.get(dialogue, 0) + 1
        number = row.get("utterance") if "utterance" in table.columns else str(counts[dialogue])
        yield replace(row, cells={**row.cells, "dialogue": dialogue, "utterance": number})


def with_media(rows: Sequence[Row], inventory: Inventory, problems: Problems) -> tuple[Utterances, dict[str, Path]]:
    """The utterances, each with its clip or still where one is found; and those files, by their new paths."""
    utterances, files = read_utterances(rows, problems), {}
    dialogues = {dialogue for dialogue, _ in utterances}
    index = {"video": _by_name(inventory.videos, inventory), "image": _by_name(inventory.stills, inventory)}
    for (dialogue, number), utterance in utterances.items():
        with problems.noted():
            for kind, known in index.items():
                names = [f"{dialogue}_{number}", *[str(number)] * (len(dialogues) == 1)]
                if kind == "video" and utterance.get("end") is not None:
                    names += [dialogue, *["*"] * (len(dialogues) == 1)]
                if path := _find(utterance.get(kind), names, known, f"{dialogue}, utterance {number}", inventory):
                    utterance[kind] = f"media/{inventory.name(path).removeprefix('media/')}"
                    files[utterance[kind]] = path
                    _check_fits(path, utterance)
    return utterances, files


def _by_name(paths: Sequence[Path], inventory: Inventory) -> dict[str, set[Path]]:
    """`scene/01.jpg` goes by that path, by `scene_1` and by `1`. Any file goes by `*`."""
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
        raise InputError(f"{what}: {written!r} is not in {inventory.folder}. Mend the name, or add the file.")
    return None


def _check_fits(path: Path, utterance: Mapping[str, Any]) -> None:
    try:
        length = timeline_of(path).duration_seconds
    except ClipError as error:
        raise InputError(str(error)) from None
    if (
        utterance["video"]
        and path.name == PurePosixPath(utterance["video"]).name
        and (utterance["start"] or 0) >= length
    ):
        raise InputError(
            f"{utterance['dialogue']}, utterance {utterance['utterance']}: it starts at {utterance['start']:g} s, and "
            f"{path} lasts {length:g} s. Give times from the start of the clip, not of the film."
        )
