"""The values of `--model-arg` and `--judge-arg`, and what of them a run folder may hold."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from roomread.io import digest
from roomread.models.secrets import is_credential_name, is_secret_name, without_url_credentials

T = TypeVar("T")

_HASH_PREFIX = "hash:"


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


def parse_arguments(kind: type[T], given: Mapping[str, Any]) -> T:
    """Fill in a dataclass of scalars. Numbers are above 0, unless a field's metadata has `least`."""
    from pydantic import create_model

    from roomread.models import argument_types as types

    above_zero = {bool: types.Boolean, str: types.String, int: types.PositiveInt, float: types.PositiveFloat}
    from_zero = {int: types.NonNegativeInt, float: types.NonNegativeFloat}
    declared: dict[str, Any] = {}
    for field in fields(kind):  # type: ignore[arg-type]
        by_type: Mapping[Any, Any] = from_zero if "least" in field.metadata else above_zero
        declared[field.name] = (by_type[type(field.default)], field.default)
    model = create_model(kind.__name__, __base__=types.Arguments, **declared)
    return kind(**model.parse(given).model_dump())


def storable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments as a run folder may hold them: plain JSON without credentials, and a hash of what may be one."""
    text = json.dumps(dict(arguments), default=str)
    return json.loads(without_url_credentials(text), object_hook=_without_secrets)


def is_hashed(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_HASH_PREFIX)


def without_hashed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored arguments without those that may be secrets, at any depth."""

    def unhashed_members(members: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in members.items() if not is_hashed(value)}

    return json.loads(json.dumps(stored), object_hook=unhashed_members)


def _without_secrets(members: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in members.items():
        if is_credential_name(name):
            continue
        if is_secret_name(name) and not is_hashed(value):
            kept[name] = _HASH_PREFIX + digest(value)
        else:
            kept[name] = value
    return kept
