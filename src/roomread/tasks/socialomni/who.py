"""Who said what, in an interval."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from roomread.io import plain_name
from roomread.media.parts import Part
from roomread.request import Reply
from roomread.tasks.base import clip_parts
from roomread.tasks.choice import ChoiceTask
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.settings import Config, Setting
from roomread.tasks.socialomni import result_files
from roomread.tasks.socialomni.common import BLANK_FRAMES, FRAMES_DEPARTURE, SocialOmniTask, outside
from roomread.wrappers import without_reasoning

_PROMPT = """\
Answer a multiple-choice question about a conversation. Take care over who says what, and when.
{media}
Question: {question}
{options}
Reply with the letter of the best option, and nothing else."""

_VERB = re.compile(
    r"\b(?:sa(?:id|ys)|ask(?:ed|s)|felt|feels|hope[ds]?|explain(?:ed|s)|want(?:ed|s)|thinks|thought|told|tells|"
    r"mention(?:ed|s)|repl(?:ied|ies)|state[ds]|suggest(?:ed|s)|believe[ds])\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:he|she|him|her|his|hers|himself|herself)\b")
_ERRORS = {(False, True): "wrong speaker", (True, False): "wrong content", (False, False): "both"}


class Who(SocialOmniTask, ChoiceTask):
    name = "socialomni/who"
    title = "SocialOmni Who"
    summary = "Four-option questions about who said what"
    settings = (
        BLANK_FRAMES,
        Setting(
            "media",
            "whole",
            "the whole clip, or the clip cut at the end of the question's interval",
            choices=("whole", "cut"),
            protocol="standard",
        ),
    )
    group_order: ClassVar = {"consistency": ("consistent", "inconsistent")}

    def prompt(self, config: Config) -> str:
        return _PROMPT

    def departures(self, config: Config) -> list[str]:
        return ["The prompt is in roomread's words, and shows the question before its options.", FRAMES_DEPARTURE]

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        if config.settings.get("media") != "cut":
            return None
        if row["end_seconds"] is None:
            return f"no time can be read in {row['question']!r}, so the clip cannot be cut."
        return outside(row["end_seconds"], clip)

    def media(self, row: DatasetRow, clip: Clip, config: Config) -> Sequence[Part]:
        return clip_parts(clip, config, 0.0, row["end_seconds"] if config.settings.get("media") == "cut" else None)

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.who(file)

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        if config.protocol == "paper":
            # The paper's own result files are read as its authors read them, letters within reasoning included.
            text = replies[-1].text or ""
            return lenient_letter(text if config.imported else without_reasoning(text))
        return super().predict(row, replies, config)

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        consistent = [outcome.row["consistency"] == "consistent" for outcome in outcomes]
        return {**super().columns(outcomes, config), "consistent": consistent}

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {"labels": list("ABCD")}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        crossed = [(o, cells) for o in outcomes if o.prediction and (cells := crossed_options(o.row["options"]))]
        kinds = Counter(_error(cells["ABCD".index(o.prediction)], cells[o.row["answer"]]) for o, cells in crossed)
        rows = [
            {"outcome": kind, "items": kinds[kind], "of": len(crossed), "share": kinds[kind] / len(crossed)}
            for kind in ("correct", *_ERRORS.values())
            if crossed
        ]
        return {"errors": rows} if rows else {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        count = sum(bool(o.prediction and crossed_options(o.row["options"])) for o in outcomes)
        return [f"Errors are split on the {count} answered items whose options cross two speakers and two statements."]


def _error(chosen: tuple[str, str], correct: tuple[str, str]) -> str:
    return _ERRORS.get((chosen[0] == correct[0], chosen[1] == correct[1]), "correct")


def crossed_options(options: Sequence[str]) -> list[tuple[str, str]] | None:
    """Each option's speaker and statement, if the four options cross two speakers with two statements."""
    verbs = [_VERB.search(option) for option in options]
    if not all(verbs):
        return None
    halves = [(_words(verb.string[: verb.start()]), _words(verb.string[verb.start() :])) for verb in verbs if verb]
    speakers = {speaker for speaker, _ in halves}
    # "He asked her" and "she asked him" are one statement.
    someone = re.compile("|".join([*(rf"\b{name}\b" for name in sorted(speakers, key=len)[::-1]), _PRONOUN.pattern]))
    cells = [(speaker, someone.sub("_", statement)) for speaker, statement in halves]
    is_crossed = all(speakers) and len(speakers) == len({statement for _, statement in cells}) == 2
    return cells if is_crossed and len(set(cells)) == 4 else None


def _words(text: str) -> str:
    return plain_name(text).replace("_", " ")


def lenient_letter(reply: str) -> str | None:
    """Parse a letter by the rules behind the paper's Who scores, including their misreading of the article "a" as
    option A.
    """
    tails = (
        re.search(r"(?s).*</think>(.*)", reply),
        re.search(r"(?is).*\bassistant\b\s*[:\n](.*)", reply),
        re.search(r"(?is)(?:.*\n|^)\s*(answer.*)", reply),
    )
    for text in (next((tail[1] for tail in tails if tail), reply[-1200:]), reply[-1200:]):
        for rule in _LENIENT_RULES.values():
            if letters := re.findall(rule, text.strip().upper()):
                return str(letters[-1])
    return None


_LENIENT_RULES: Mapping[str, str] = {
    "leading": r"^([A-D])\s*(?:[.):,]|$)",
    "after an answer cue": r"ANSWER\s*(?:IS)?\s*:?\s*\(?([A-D])\b",
    "after choice or option": r"(?:CHOICE|OPTION)\s*(?:IS)?\s*:?\s*\(?([A-D])\b",
    "standing alone": r"\b([A-D])\b",
}
