"""The signature and the docstring of `roomread.run`, made from the options' declarations."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from roomread.options import RunOptions, declared_options

_Function = TypeVar("_Function", bound=Callable[..., Any])


def documents_options(function: _Function) -> _Function:
    """Show every option in the signature of a function that takes `**options`, and at its docstring's `{options}`."""
    signature = inspect.signature(function)
    parameters = [p for p in signature.parameters.values() if p.kind is not inspect.Parameter.VAR_KEYWORD]
    lines = []
    for name, option in declared_options().items():
        default = RunOptions.model_fields[name].default
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
        sentence = option.help[0].upper() + option.help[1:]
        text = f"{name}: {sentence}. {option.python_help}".strip()
        lines += textwrap.wrap(text, 112, subsequent_indent="    ")
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    # Python 3.13 removes a docstring's indentation, and earlier versions keep it.
    documented = inspect.cleandoc(function.__doc__ or "")
    fixed = ", ".join(f"`{name}`" for name, option in declared_options().items() if option.changes_replies)
    resuming = textwrap.fill(f"These can change a reply, so a run resumes only while they mean the same: {fixed}.", 116)
    function.__doc__ = documented.replace("{options}", "\n    ".join(lines) + f"\n\n{resuming}")
    return function
