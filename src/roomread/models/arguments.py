"""Reading `--model-arg` and `--judge-arg`, and what of them a run folder may hold."""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields
from typing import Any, TypeVar

from roomread.errors import InputError, unknown
from roomread.io import digest
from roomread.models.secrets import is_credential_name, is_secret_name
from roomread.validation import validated

T = TypeVar("T")

_IN_URL = re.compile(r"(?<=://)[^/@\s\"]+@|(?<=[?&])(?:[\w-]*(?:key|token|secret|sig))=[^&\s\"]*", re.IGNORECASE)
_HASH = "hash:"


class Written(float):
    """A number from the command line that reads otherwise than it was written, such as `1.10`. It may be a name."""

    text: str

    def __new__(cls, text: str) -> "Written":
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.text,)

    def __str__(self) -> str:
        return self.text


def parse_arguments(kind: type[T], given: Mapping[str, Any], only: tuple[str, ...] = ()) -> T:
    """A dataclass, each of whose fields takes values of its default's type.

    Numbers are above 0 unless a field's metadata has `least`, and text is one of its `choices` if it has any.
    """
    known = {each.name: each for each in fields(kind) if not only or each.name in only}  # type: ignore[arg-type]
    for name in given.keys() - known.keys():
        raise InputError(unknown("model argument", name, known))
    return kind(**{name: _checked(known[name], value) for name, value in given.items()})


def storable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments as a run folder may hold them: plain JSON without credentials, and a hash of what may be one."""

    def public(record: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in record.items() if not is_credential_name(name)}
        for name, value in kept.items():
            if is_secret_name(name) and not is_hashed(value):
                kept[name] = _HASH + digest(value)
        return kept

    return json.loads(_IN_URL.sub("", json.dumps(dict(arguments), default=str)), object_hook=public)


def is_hashed(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_HASH)


def without_hashed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored arguments without those that may be secrets."""
    return json.loads(
        json.dumps(stored),
        object_hook=lambda record: {name: value for name, value in record.items() if not is_hashed(value)},
    )


def _checked(field: Field[Any], value: Any) -> Any:
    kind = dict if field.default is MISSING else type(field.default)
    if kind not in (dict, bool, int, float):
        kind, value = str, str(value).removeprefix("torch.")
    choices = field.metadata.get("choices", ())
    return validated(field.name, value, kind, choices=choices, allows_zero="least" in field.metadata)
