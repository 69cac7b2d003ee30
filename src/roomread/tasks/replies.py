"""Separating a reply's answer from the reasoning around it."""

import json
import re
from collections.abc import Sequence

from roomread.io import plain_name

_MAX_CHARACTERS = 20_000
_TAGS = r"think|thinking|thought|reasoning|analysis|scratchpad"
_OPEN = re.compile(rf"<(?:{_TAGS})>|◁think▷|\[THINK\]", re.IGNORECASE)
_CLOSE = re.compile(rf"</(?:{_TAGS})>|◁/think▷|\[/THINK\]", re.IGNORECASE)


def without_reasoning(reply: str) -> str:
    """What stands outside reasoning tags. Reasoning that was cut off is no answer either."""
    *closed, last = _CLOSE.split(reply)
    # Some chat templates write the opening tag themselves, so a reply may hold only the closing one.
    kept = [piece[: opening.start()] for piece in closed if (opening := _OPEN.search(piece))]
    return "\n".join([*kept, _OPEN.split(last)[0]]).strip()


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
