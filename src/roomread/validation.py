"""Checking the value of a setting or a model argument against the type of its default."""

import math
from collections.abc import Collection
from typing import Annotated, Any

from roomread.errors import InputError, unknown
from roomread.io import plain_name

# This bound also keeps out infinity and NaN.
_LARGEST = 2**63


def validated(
    name: str,
    value: Any,
    kind: type,
    *,
    flag: str = "",
    choices: Collection[str] = (),
    allows_zero: bool = False,
    below: float | None = None,
) -> Any:
    """The value as a `kind`, which is `str`, `bool`, `int`, `float` or `dict`. Text is parsed.

    Numbers must be above 0, unless `allows_zero`, and less than `below`. Text must be one of the `choices`, if there
    are any, in any case. An error quotes the value after `flag`, as it was typed on the command line.
    """
    if kind is str:
        text = str(value).strip()
        choice = next((choice for choice in choices if plain_name(choice) == plain_name(text)), None)
        if choices and choice is None:
            raise InputError(unknown(name, text, choices))
        return choice or text

    from pydantic import Field, TypeAdapter, ValidationError

    expected: Any = kind
    if kind is dict:
        remedy = f"""a JSON object, such as {name}='{{"top_p": 0.9}}'"""
    elif kind is bool:
        remedy = "true or false"
    else:
        limit = below or _LARGEST
        least = Field(ge=0) if allows_zero else Field(gt=0)
        expected = Annotated[kind, least, Field(lt=math.ceil(limit) if kind is int else limit)]
        remedy = f"a {'whole ' if kind is int else ''}number {'of 0 or more' if allows_zero else 'above 0'}"
        if below:
            remedy += f", below {below}"
    try:
        # Scalars are read from their text, so that True is no number.
        return TypeAdapter(expected).validate_python(value if kind is dict else str(value).strip())
    except ValidationError:
        # What was meant for a JSON object may hold an API key, so it is not quoted.
        given = name if kind is dict else f"{name}={value}"
        raise InputError(f"{flag} {given}: give {remedy}.".lstrip()) from None
