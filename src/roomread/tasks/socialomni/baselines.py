"""Deciding when to speak without understanding, which shows what a score is worth."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from roomread.errors import InputError
from roomread.media import plan_audio, read_audio
from roomread.media.audio import decibels
from roomread.request import Request
from roomread.tasks.base import Baseline, Config, Row

Answer = Callable[[Request], str]


def always_yes(rows: Sequence[Row], config: Config) -> Answer:
    return lambda request: "Yes"


def random(rows: Sequence[Row], config: Config) -> Answer:
    return lambda request: request.random().choice(("Yes", "No"))


def two_people(rows: Sequence[Row], config: Config) -> Answer:
    """It reads the head count, which no model is given: most gold-no items name a bystander."""
    people = {row["id"]: row["people"] for row in rows}
    return lambda request: "Yes" if people[request.items[0]] == 2 else "No"


def pause(rows: Sequence[Row], config: Config, seconds: float = 0.5, dbfs: float = -35) -> Answer:
    """Yes where the last `seconds` before the cut are quieter than `dbfs`."""
    if not (isinstance(seconds, int | float) and 0 < seconds < math.inf and isinstance(dbfs, int | float) and dbfs < 0):
        raise InputError(f"baseline:pause: give seconds above 0 and dbfs below 0, not {seconds!r} and {dbfs!r}.")

    def answer(request: Request) -> str:
        (sound,) = request.sounds
        start, end = plan_audio(sound)
        return "Yes" if decibels(read_audio(replace(sound, start_seconds=max(start, end - seconds)))) < dbfs else "No"

    return answer


DECIDING: Mapping[str, Baseline] = {each.__name__: each for each in (always_yes, pause, two_people, random)}
