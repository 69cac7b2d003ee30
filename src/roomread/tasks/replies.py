"""What the parsers of replies share."""

import json
import re
from collections.abc import Sequence, Set

from roomread.io import plain_name
from roomread.tasks.phrases import CLAUSE_START, DENIED, REFUSAL, SUPPOSED

_MAX_CHARACTERS = 20_000
_LOOK_BACK = 80
# "Her answer is no" is about someone in the clip.
_POSSESSIVE = re.compile(r"(?i)\b(?:his|her|their) $")
_SPOKEN = re.compile(r"answer|response", re.IGNORECASE)


def shortened(reply: str) -> str:
    """A very long reply is read at both ends only, which is where answers stand."""
    if len(reply) <= _MAX_CHARACTERS:
        return reply
    half = _MAX_CHARACTERS // 2
    return f"{reply[:half]}\n{reply[-half:]}"


def sole(candidates: Set[str]) -> str | None:
    """The one candidate, or None if there are none or several."""
    return next(iter(candidates)) if len(candidates) == 1 else None


def with_json_stated(reply: str, keys: Sequence[str]) -> str:
    """The reply with its JSON object put as a stated answer, which is then weighed against the words around it."""
    answer = _json_answer(reply, keys)
    if answer is None:
        return reply
    before = re.sub(r"```\w*", "", reply[: reply.index("{")])
    after = reply[reply.rindex("}") + 1 :].replace("```", "")
    if not re.search(r"\w", before + after):
        return answer
    lead_in = before.rstrip().removesuffix(":")
    # An object within a sentence stays there, since the sentence may disown it.
    is_within_sentence = re.match(r" *\w", after) or is_disowned(lead_in, len(lead_in))
    separator = " " if is_within_sentence else "\n"
    return f"{lead_in}{separator}answer: {answer}\n{after}"


def _json_answer(reply: str, keys: Sequence[str]) -> str | None:
    """What a JSON object in a reply gives for the first of these keys that it has."""
    try:
        record = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        return None
    fields = {plain_name(key): value for key, value in record.items()}
    values = [fields[key] for key in keys if key in fields]
    if not values or values[0] is None:
        return None
    if isinstance(values[0], list):
        return ", ".join(str(entry) for entry in values[0])
    return str(values[0])


def clause_before(text: str, position: int) -> str:
    before = text[max(0, position - _LOOK_BACK) : position]
    return CLAUSE_START.split(before)[-1]


def is_disowned(text: str, position: int) -> bool:
    """Whether the words before a statement deny it, suppose it or give it to someone in the clip."""
    clause = clause_before(text, position)
    if _POSSESSIVE.search(clause) and _SPOKEN.match(text, position):
        return True
    if DENIED.search(clause):
        return True
    return bool(SUPPOSED.search(text, max(0, position - _LOOK_BACK), position))


def is_refusal(lower_case_text: str) -> bool:
    """Whether a text says that the answer cannot be told."""
    words = re.sub(r"\W+", " ", lower_case_text)
    return bool(REFUSAL.search(words))
