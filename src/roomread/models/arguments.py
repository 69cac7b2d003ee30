"""Reading `--model-arg` and `--judge-arg`, and what of them a run folder may hold."""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields
from typing import Any, TypeVar

from roomread.errors import InputError, unknown
from roomread.models.secrets import is_secret_name
from roomread.validation import validated

T = TypeVar("T")

_IN_URL = re.compile(r"(?<=://)[^/@\s\"]+@|(?<=[?&])(?:[\w-]*(?:key|token|secret|sig))=[^&\s\"]*", re.IGNORECASE)


def parse_arguments(kind: type[T], given: Mapping[str, Any], only: tuple[str, ...] = ()) -> T:
    """A dataclass, each of whose fields takes values of its default's type.

    Numbers are above 0 unless a field's metadata has `least`, and text is one of its `choices` if it has any.
    """
    known = {each.name: each for each in fields(kind) if not only or each.name in only}  # type: ignore[arg-type]
    for name in given.keys() - known.keys():
        raise InputError(unknown("model argument", name, known))
    return kind(**{name: _checked(known[name], value) for name, value in given.items()})


def storable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments as a run folder may hold them: plain JSON, and no keys."""

    def public(record: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in record.items() if not is_secret_name(name)}

    return json.loads(_IN_URL.sub("", json.dumps(dict(arguments), default=str)), object_hook=public)


def _checked(field: Field[Any], value: Any) -> Any:
    kind = dict if field.default is MISSING else type(field.default)
    if kind not in (dict, bool, int, float):
        kind, value = str, str(value).removeprefix("torch.")
    choices = field.metadata.get("choices", ())
    return validated(field.name, value, kind, choices=choices, allows_zero="least" in field.metadata)
