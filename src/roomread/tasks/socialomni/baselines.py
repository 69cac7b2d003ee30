"""Baselines that decide when to speak without understanding the conversation."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from roomread.errors import InputError
from roomread.media import plan_audio, read_audio
from roomread.media.audio import decibels
from roomread.request import Request
from roomread.tasks.baselines import Baseline, Responder, listens
from roomread.tasks.records import DatasetRow
from roomread.tasks.settings import Config

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A run replaces the name that `asr` holds with that recogniser.
_WHISPER = "openai/whisper-small"
# Whisper hears this much at a time, and only the last sentence matters.
_WHISPER_SECONDS = 30
_SENTENCE_END = re.compile(r"(?:(?<!\.)\.|[?!。？！])[\"'”’」)]*$")


def _always_yes(rows: Sequence[DatasetRow], config: Config) -> Responder:
    return lambda request: "Yes"


def _random(rows: Sequence[DatasetRow], config: Config) -> Responder:
    return lambda request: request.random().choice(("Yes", "No"))


def _two_people(rows: Sequence[DatasetRow], config: Config) -> Responder:
    """Yes where two people are present. No model is told this count, but most gold-no items name a bystander."""
    people_by_item = {row["id"]: row["people"] for row in rows}
    return lambda request: "Yes" if people_by_item[request.items[0]] == 2 else "No"


@listens
def _pause(rows: Sequence[DatasetRow], config: Config, seconds: float = 0.5, dbfs: float = -35) -> Responder:
    """Yes where the last `seconds` before the cut are quieter than `dbfs`."""
    is_length = isinstance(seconds, int | float) and 0 < seconds < math.inf
    is_level = isinstance(dbfs, int | float) and dbfs < 0
    if not (is_length and is_level):
        raise InputError(f"A pause: give seconds above 0 and dbfs below 0, not {seconds!r} and {dbfs!r}.")

    return lambda request: "Yes" if decibels(_last_seconds(request, seconds)) < dbfs else "No"


@listens
def _whisper(rows: Sequence[DatasetRow], config: Config, asr: Any = _WHISPER) -> Responder:
    """Yes where the transcript of the sound before the cut ends a sentence. One that trails off does not."""

    def answer(request: Request) -> str:
        cues = asr.transcribe(_last_seconds(request, _WHISPER_SECONDS))
        return "Yes" if cues and _SENTENCE_END.search(cues[-1].text) else "No"

    return answer


@listens
def _whisper_pause(
    rows: Sequence[DatasetRow], config: Config, asr: Any = _WHISPER, seconds: float = 0.2, dbfs: float = -35
) -> Responder:
    """Yes where a sentence has ended and a pause has followed."""
    rules = [_pause(rows, config, seconds, dbfs), _whisper(rows, config, asr)]
    return lambda request: "Yes" if all(rule(request) == "Yes" for rule in rules) else "No"


def _last_seconds(request: Request, seconds: float) -> "NDArray[np.float32]":
    (sound,) = request.sounds
    start, end = plan_audio(sound)
    return read_audio(replace(sound, start_seconds=max(start, end - seconds)))


DECIDING: Mapping[str, Baseline] = {
    "always_yes": _always_yes,
    "pause": _pause,
    "whisper": _whisper,
    "whisper_pause": _whisper_pause,
    "two_people": _two_people,
    "random": _random,
}
