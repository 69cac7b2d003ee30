"""Calling the factory that `python:MODULE:FACTORY` names."""

import importlib
import inspect
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import InputError
from roomread.io.bundled import import_file
from roomread.models.arguments import Written
from roomread.models.fingerprints import argument_fingerprints, code_fingerprints, code_root
from roomread.models.secrets import harmless_error

#: By a module's name or resolved path, the module and the hashes of the code that it was imported from.
_imported: dict[str, tuple[ModuleType, dict[str, str]]] = {}
# Arguments whose value is a name, even where it looks like a number.
_NAMES_SOMETHING = re.compile(r"(?:^|_)(?:revision|version|tag|branch|commit|checkpoint|name|id|path)$")


@dataclass(frozen=True)
class Made:
    """What a factory made, and from what."""

    model: Any
    arguments: dict[str, Any]
    files: dict[str, str]


def resolved_spec(spec: str) -> str:
    """A spec with its path resolved, so that `python:m.py:f` and `python:./m.py:f` are equal."""
    file = re.fullmatch(r"python:(.+\.py)(:\w+)", spec)
    return f"python:{Path(file[1]).resolve()}{file[2]}" if file else spec


def call_factory(spec: str, arguments: Mapping[str, Any]) -> Made:
    """What `python:MODULE:FACTORY` makes. MODULE is an importable name or a file."""
    module_name, _, factory_name = spec.removeprefix("python:").rpartition(":")
    if not module_name or not factory_name:
        raise InputError(f"{spec}: write it as python:MODULE:FACTORY, such as python:my_model:load.")
    # A console script, unlike `python -m`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module, code = _import(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{spec}: cannot import {module_name} ({harmless_error(error)}). "
            "Run from its folder, install it, or give the path of its .py file."
        ) from error
    factory = getattr(module, factory_name, None)
    if not callable(factory):
        raise InputError(f"{spec}: {module_name} has no function {factory_name!r}. Check the name.")
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{spec}: {error}. The factory is called with the KEY=VALUE arguments given for it, and returns "
            "a function of one request or an object with answer(requests)."
        ) from None
    parameters = inspect.signature(factory).parameters
    arguments = {name: _as_meant(name, value, parameters.get(name)) for name, value in arguments.items()}
    files = {**code, **argument_fingerprints(arguments)}
    try:
        return Made(factory(**arguments), arguments, files)
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec}: the factory failed with {harmless_error(error, arguments)}") from error


def _as_meant(name: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """`1.10` is text for a parameter that takes text or names something, and otherwise a number."""
    if not isinstance(value, Written):
        return value
    declared = f"{parameter.annotation} {type(parameter.default)}" if parameter else ""
    if re.search(r"\b(?:float|int)\b", declared):
        return float(value)
    return value.text if re.search(r"\b(?:str|Path)\b", declared) or _NAMES_SOMETHING.search(name) else float(value)


def _import(name: str) -> tuple[ModuleType, dict[str, str]]:
    """A module and its code's hashes. Code that was edited since, as in a notebook, is imported again."""
    is_file = name.endswith(".py")
    name = str(Path(name).resolve()) if is_file else name
    earlier, hashes = _imported.get(name, (None, {}))
    if earlier and hashes and hashes != _hashes_of(earlier):
        stale = {str(code_root(Path(str(earlier.__file__))) / file) for file in hashes}
        for loaded_name, loaded in list(sys.modules.items()):
            if isinstance(loaded, ModuleType) and vars(loaded).get("__file__") in stale:
                del sys.modules[loaded_name]
        module = import_file.__wrapped__(Path(name)) if is_file else importlib.import_module(name)
    elif is_file:
        module = earlier or import_file(Path(name))
    else:
        module = importlib.import_module(name)
    _imported[name] = module, _hashes_of(module)
    return _imported[name]


def _hashes_of(module: ModuleType) -> dict[str, str]:
    file = getattr(module, "__file__", None)
    return code_fingerprints(Path(file)) if file else {}
