"""Calling the factory that `python:MODULE:FACTORY` names."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from roomread.errors import InputError
from roomread.io.bundled import import_file
from roomread.models.arguments import Written
from roomread.models.fingerprints import argument_fingerprints, code_fingerprints, code_root
from roomread.models.secrets import harmless_error

# Arguments whose value is a name, even where it looks like a number.
_NAMES_SOMETHING = re.compile(r"(?:^|_)(?:revision|version|tag|branch|commit|checkpoint|name|id|path)$")


class _ImportedModule(NamedTuple):
    module: ModuleType
    #: The hashes of the code that it was imported from.
    code_hashes: dict[str, str]


#: By a module's name or resolved path.
_imported: dict[str, _ImportedModule] = {}


@dataclass(frozen=True)
class FactoryResult:
    """What a factory made, and from what."""

    model: Any
    arguments: dict[str, Any]
    files: dict[str, str]


def resolved_spec(spec: str) -> str:
    """A spec with its path resolved, so that `python:m.py:f` and `python:./m.py:f` are equal."""
    match = re.fullmatch(r"python:(?P<file>.+\.py):(?P<factory>\w+)", spec)
    if match is None:
        return spec
    return f"python:{Path(match['file']).resolve()}:{match['factory']}"


def call_factory(spec: str, arguments: Mapping[str, Any]) -> FactoryResult:
    """What `python:MODULE:FACTORY` makes. MODULE is an importable name or a file."""
    factory, code_hashes = _find_factory(spec)
    try:
        signature = inspect.signature(factory)
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{spec}: {error}. The factory is called with the KEY=VALUE arguments given for it, and returns "
            "a function of one request or an object with answer(requests)."
        ) from None
    arguments = {name: _as_meant(name, value, signature.parameters.get(name)) for name, value in arguments.items()}
    files = {**code_hashes, **argument_fingerprints(arguments)}
    try:
        model = factory(**arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec}: the factory failed with {harmless_error(error, arguments)}") from error
    return FactoryResult(model, arguments, files)


def _find_factory(spec: str) -> tuple[Callable[..., Any], dict[str, str]]:
    """The factory, and the hashes of its code."""
    module_name, _, factory_name = spec.removeprefix("python:").rpartition(":")
    if not module_name or not factory_name:
        raise InputError(f"{spec}: write it as python:MODULE:FACTORY, such as python:my_model:load.")
    # A console script, unlike `python -m`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        imported = _import(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{spec}: cannot import {module_name} ({harmless_error(error)}). "
            "Run from its folder, install it, or give the path of its .py file."
        ) from error
    factory = getattr(imported.module, factory_name, None)
    if not callable(factory):
        raise InputError(f"{spec}: {module_name} has no function {factory_name!r}. Check the name.")
    return factory, imported.code_hashes


def _as_meant(name: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """`1.10` is text for a parameter that takes text or names something, and otherwise a number."""
    if not isinstance(value, Written):
        return value
    declared_types = f"{parameter.annotation} {type(parameter.default)}" if parameter else ""
    if re.search(r"\b(?:float|int)\b", declared_types):
        return float(value)
    if re.search(r"\b(?:str|Path)\b", declared_types) or _NAMES_SOMETHING.search(name):
        return value.text
    return float(value)


def _import(name: str) -> _ImportedModule:
    """Import a module. Code that was edited since its last import, as in a notebook, is imported again."""
    is_file = name.endswith(".py")
    if is_file:
        name = str(Path(name).resolve())
    earlier = _imported.get(name)
    was_edited = False
    if earlier and earlier.code_hashes and earlier.code_hashes != _code_hashes(earlier.module):
        was_edited = True
        _unload(earlier)

    if not is_file:
        module = importlib.import_module(name)
    elif was_edited:
        module = import_file.__wrapped__(Path(name))
    elif earlier:
        module = earlier.module
    else:
        module = import_file(Path(name))
    _imported[name] = _ImportedModule(module, _code_hashes(module))
    return _imported[name]


def _unload(imported: _ImportedModule) -> None:
    """Make Python forget a module and the user's other modules that it imports."""
    root = code_root(Path(str(imported.module.__file__)))
    stale_files = {str(root / file) for file in imported.code_hashes}
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and vars(module).get("__file__") in stale_files:
            del sys.modules[name]


def _code_hashes(module: ModuleType) -> dict[str, str]:
    file = getattr(module, "__file__", None)
    return code_fingerprints(Path(file)) if file else {}
