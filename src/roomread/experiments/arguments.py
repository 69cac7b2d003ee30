"""Checking the arguments that an experiment has beside the options of a run."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import ParamSpec, TypeVar

from roomread.errors import InputError, unknown
from roomread.options import declared_options

_P = ParamSpec("_P")
_T = TypeVar("_T")


def refuses_unknown_options(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Answer an unknown keyword with the nearest known one. `**options` stands for the options of a run."""
    known: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is inspect.Parameter.VAR_KEYWORD:
            known += declared_options()
        else:
            known.append(parameter.name)

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        for name in kwargs:
            if name not in known:
                raise InputError(unknown("option", name, known))
        return function(*args, **kwargs)

    return call


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def checked_path(flag: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{flag} {value!r}: give a path.")
    return Path(value).expanduser()


def as_list(value: object) -> list[object]:
    """The members of a list, a range or an array. Any other value, text included, is the only member."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]
