"""Whether a wrong answer about who said what mistook the speaker, the statement, or both."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from roomread.io import plain_name
from roomread.tasks.records import Outcome

_VERB = re.compile(
    r"\b(?:sa(?:id|ys)|ask(?:ed|s)|felt|feels|hope[ds]?|explain(?:ed|s)|want(?:ed|s)|thinks|thought|told|tells|"
    r"mention(?:ed|s)|repl(?:ied|ies)|state[ds]|suggest(?:ed|s)|believe[ds])\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:he|she|him|her|his|hers|himself|herself)\b")
_KINDS = ("correct", "wrong speaker", "wrong content", "both")


class Attribution(NamedTuple):
    """What an option claims."""

    speaker: str
    statement: str


def error_kinds(outcomes: Sequence[Outcome]) -> list[str]:
    """The kind of error, or `correct`, of each answered item whose options are crossed."""
    kinds = []
    for outcome in outcomes:
        attributions = crossed_options(outcome.row["options"]) if outcome.prediction else None
        if attributions:
            chosen = attributions["ABCD".index(outcome.prediction)]
            correct = attributions[outcome.row["answer"]]
            kinds.append(_error_kind(chosen, correct))
    return kinds


def error_table(kinds: Sequence[str]) -> list[dict[str, Any]]:
    counts = Counter(kinds)
    total = len(kinds)
    return [{"outcome": kind, "items": counts[kind], "of": total, "share": counts[kind] / total} for kind in _KINDS]


def crossed_options(options: Sequence[str]) -> list[Attribution] | None:
    """Each option's speaker and statement, if the four options cross two speakers with two statements."""
    attributions = []
    for option in options:
        verb = _VERB.search(option)
        if verb is None:
            return None
        attributions.append(Attribution(_words(option[: verb.start()]), _words(option[verb.start() :])))

    speakers = {attribution.speaker for attribution in attributions}
    # "He asked her" and "she asked him" are one statement.
    someone = _any_person(speakers)
    attributions = [Attribution(speaker, someone.sub("_", statement)) for speaker, statement in attributions]
    statements = {attribution.statement for attribution in attributions}
    is_crossed = all(speakers) and len(speakers) == len(statements) == 2 and len(set(attributions)) == 4
    return attributions if is_crossed else None


def _error_kind(chosen: Attribution, correct: Attribution) -> str:
    if chosen.speaker == correct.speaker:
        return "correct" if chosen.statement == correct.statement else "wrong content"
    return "wrong speaker" if chosen.statement == correct.statement else "both"


def _any_person(speakers: set[str]) -> re.Pattern[str]:
    names = [rf"\b{name}\b" for name in sorted(speakers, key=len, reverse=True)]
    return re.compile("|".join([*names, _PRONOUN.pattern]))


def _words(text: str) -> str:
    return plain_name(text).replace("_", " ")
