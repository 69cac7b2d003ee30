"""Each dialogue's timed lines: from subtitles, from ELAN or Praat, or drafted from its sound."""

import contextlib
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError, unknown
from roomread.io import Cue, read_subtitles
from roomread.io.problems import Problems
from roomread.lab.study.annotations import Annotation, read_annotation
from roomread.lab.study.cues import one_after_another, with_one_speaker_each
from roomread.lab.study.inventory import Inventory
from roomread.media import read_audio
from roomread.media.parts import Audio, Track
from roomread.media.tracks import FLAG, heard_streams
from roomread.models.asr import Recogniser

log = logging.getLogger(__name__)

_LANGUAGE = re.compile(r"[._](?:[a-z]{2}(?:-\w+)?|ch[sti]|eng|zho)$", re.IGNORECASE)


@dataclass(frozen=True)
class Script:
    """One dialogue's cues."""

    dialogue: str
    path: Path
    cues: Sequence[Cue]
    #: Which of an annotation's tiers were read, and which were left.
    tiers: str = ""


def read_scripts(inventory: Inventory, problems: Problems, tiers: Sequence[str] = ()) -> list[Script]:
    """Read each dialogue's lines. Subtitles are preferred to an annotation file, and that to an export of it."""
    scripts: dict[str, Script] = {}
    stems = {video.stem for video in inventory.videos}
    for path in inventory.subtitles:
        with problems.noted():
            dialogue = path.stem if path.stem in stems else _LANGUAGE.sub("", path.stem)
            if dialogue in scripts:
                raise InputError(f"{path} and {scripts[dialogue].path} are both for {dialogue!r}. Keep or rename one.")
            scripts[dialogue] = Script(dialogue, path, _subtitles(path, inventory))
    annotations = [*_annotation_files(inventory, problems), *inventory.exports]
    known = dict.fromkeys(tier.name for each in annotations for tier in each.tiers)
    for name in (name for name in tiers if name not in known):
        raise InputError(f"--tiers: {unknown('tier', name, known)}")
    for each in annotations:
        names = [each.path.stem, each.media, *(stems if len(stems) == 1 else ())]
        dialogue = next((name for name in names if name and name in stems), each.path.stem)
        if dialogue in scripts:
            used = inventory.name(scripts[dialogue].path)
            inventory.remarks.append(f"{inventory.name(each.path)} is not used, since {used} gives {dialogue!r}.")
            continue
        with problems.noted():
            cues, taken = each.speech(tiers)
            left = ", ".join(tier.name for tier in each.tiers if tier.spans and tier not in taken)
            read = f"tiers {', '.join(tier.name for tier in taken)}" + (f" (left: {left})" if left else "")
            scripts[dialogue] = Script(dialogue, each.path, cues, read)
    return list(scripts.values())


def drafted(videos: Sequence[Path], asr: Any, track: Track = None) -> Iterator[Script]:
    """The lines that a recogniser hears, without their speakers."""
    for video in videos:
        with contextlib.suppress(ClipError):  # This is reported below, with its remedy.
            heard_streams(video, track, FLAG)
    recogniser = Recogniser(asr)
    try:
        for video in videos:
            log.info("Transcribing %s", video.name)
            try:
                cues = recogniser.transcribe(read_audio(Audio(video, track=track)))
            except ClipError as error:
                raise InputError(f"{error} --asr needs its sound; give it subtitles instead.") from None
            yield Script(video.stem, video, cues)
    finally:
        recogniser.close()


def _subtitles(path: Path, inventory: Inventory) -> list[Cue]:
    cues = sorted(read_subtitles(path), key=lambda cue: cue.start_seconds)
    if not cues:
        raise InputError(f"{path}: holds no subtitle text. Remove it, or add its cues.")
    cues, shared = one_after_another(with_one_speaker_each(cues))
    if shared:
        inventory.remarks.append(
            f"{inventory.name(path)}: {shared} cues hold several speakers, whose times are estimated from their words."
        )
    return cues


def _annotation_files(inventory: Inventory, problems: Problems) -> list[Annotation]:
    found = []
    for path in inventory.annotations:
        with problems.noted():
            found.append(read_annotation(path))
    return found
