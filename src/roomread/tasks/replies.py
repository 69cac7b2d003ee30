"""What the parsers of replies share."""

import json
import re
from collections.abc import Sequence

from roomread.io import plain_name
from roomread.tasks.option_words import CLAUSE_START, DENIED, SUPPOSED
from roomread.wrappers import without_reasoning

__all__ = ["clause_before", "is_disowned", "json_answer", "shortened", "with_json_stated", "without_reasoning"]

_MAX_CHARACTERS = 20_000
_LOOK_BACK = 80
_SPOKEN = re.compile(r"answer|response", re.IGNORECASE)


def shortened(reply: str) -> str:
    """A very long reply is read at both ends only, which is where answers stand."""
    half = _MAX_CHARACTERS // 2
    return reply if len(reply) <= _MAX_CHARACTERS else f"{reply[:half]}\n{reply[-half:]}"


def json_answer(reply: str, keys: Sequence[str]) -> str | None:
    """What a JSON object in a reply gives for the first of these keys that it has."""
    try:
        record = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        return None
    fields = {plain_name(key): value for key, value in record.items()}
    value = next((fields[key] for key in keys if key in fields), None)
    return None if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def with_json_stated(reply: str, keys: Sequence[str]) -> str:
    """The reply with its JSON object put as a stated answer, which is then weighed against the words around it."""
    answer = json_answer(reply, keys)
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


def clause_before(text: str, position: int) -> str:
    return CLAUSE_START.split(text[max(0, position - _LOOK_BACK) : position])[-1]


def is_disowned(text: str, position: int) -> bool:
    """Whether the words before a statement deny it, suppose it or give it to someone in the clip."""
    clause = clause_before(text, position)
    if re.search(r"(?i)\b(?:his|her|their) $", clause) and _SPOKEN.match(text, position):
        return True
    return bool(DENIED.search(clause) or SUPPOSED.search(text, max(0, position - _LOOK_BACK), position))
