"""Write docs/reference.md from the docstrings of the public names. `make reference` runs it."""

import dataclasses
import importlib
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
#: The public modules, with what each is for. A module's public names are those in its `__all__`.
MODULES = {
    "roomread": "Running, scoring and reporting, and what a model of your own is given",
    "roomread.tasks": "A task of your own",
    "roomread.wrappers": "Taking an answer out of a reply",
    "roomread.io": "Reading files in a dataset script",
    "roomread.io.builder": "A dataset script's class",
}
_OPENING = """\
# Python reference

These names are public. They keep working from release to release, or else the [changelog](../CHANGELOG.md) gives the step to
upgrade. All other modules and names are private. `make reference` writes this page from the docstrings.
"""


def page() -> str:
    blocks = [_OPENING, _contents()]
    described: list[Any] = []
    for module_name in MODULES:
        blocks.append(f"## `{module_name}`\n")
        module = importlib.import_module(module_name)
        for name in module.__all__:
            thing = getattr(module, name)
            if thing not in described:
                described.append(thing)
                blocks.append(_entry(name, thing))
    return "\n".join(blocks)


def _contents() -> str:
    rows = ["| Module | For | Names |", "|---|---|---|"]
    for module_name, purpose in MODULES.items():
        names = importlib.import_module(module_name).__all__
        links = ", ".join(f"[`{name}`](#{_anchor(name)})" for name in names)
        rows.append(f"| `{module_name}` | {purpose} | {links} |")
    return "\n".join(rows) + "\n"


def _anchor(name: str) -> str:
    return ("class-" if name[0].isupper() else "") + name.lower()


def _entry(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return f"### {name}\n\n```text\n{_call(name, thing)}\n```\n\n{_markdown(thing.__doc__)}"
    blocks = [f"### class {name}\n"]
    if dataclasses.is_dataclass(thing) or "__init__" in vars(thing):
        blocks.append(f"```text\n{_call(name, thing)}\n```\n")
    blocks.append(_markdown(_own_docstring(thing)))
    members = [*_attribute_rows(thing), *_method_rows(thing)]
    if members:
        blocks.append("\n".join(["| Member | Meaning |", "|---|---|", *members, ""]))
    return "\n".join(block for block in blocks if block)


def _own_docstring(cls: type) -> str | None:
    """A dataclass without a docstring is given its signature as one."""
    text = vars(cls).get("__doc__")
    return None if text and text.startswith(f"{cls.__name__}(") else text


def _call(name: str, function: Any) -> str:
    """A signature without its annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    call = re.sub(r"=[A-Z]\w*\([^()]*\)|=<factory>", "=...", f"{name}{inspect.Signature(parameters)}")
    return textwrap.fill(call, 110, subsequent_indent="    ")


def _markdown(docstring: str | None) -> str:
    """A docstring's text, with its `Args` as a list and its `Example` as code."""
    blocks = []
    for paragraph in re.split(r"\n\n(?! )", inspect.cleandoc(docstring or "")):
        title, _, body = paragraph.partition("\n")
        if title == "Args:":
            arguments = re.split(r"\n(?=\S)", textwrap.dedent(body))
            blocks.append("\n".join(_argument(argument) for argument in arguments))
        elif title == "Example:":
            blocks.append(f"```python\n{textwrap.dedent(body)}\n```")
        elif paragraph:
            blocks.append(re.sub(r"\n    (?=\w[\w, ]*: )", "\n- ", paragraph))
    return "\n\n".join(blocks) + "\n" if blocks else ""


def _argument(text: str) -> str:
    names, _, meaning = " ".join(text.split()).partition(": ")
    return f"- `{names}`: {meaning}"


def _attribute_rows(cls: type) -> list[str]:
    """The attributes that a `#:` comment explains. A comment covers those that follow it, up to a blank line."""
    rows = []
    for comment, code in re.findall(r"(?m)((?:^    #: .*\n)+)((?:^    \w+(?::| =).*\n)+)", inspect.getsource(cls)):
        names = ", ".join(f"`{name}`" for name in re.findall(r"(?m)^    ([a-zA-Z]\w*)", code))
        if names:
            rows.append(_row(names, comment.replace("#:", "")))
    return rows


def _method_rows(cls: type) -> list[str]:
    """The public methods and properties that have a docstring, with its first paragraph."""
    rows = []
    for name, member in vars(cls).items():
        is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        if name.startswith("_") or not (is_method or isinstance(member, property)) or not member.__doc__:
            continue
        shown = _call(name, getattr(cls, name)) if is_method else name
        rows.append(_row(f"`{shown}`", member.__doc__.partition("\n\n")[0]))
    return rows


def _row(member: str, meaning: str) -> str:
    cells = [" ".join(cell.split()).replace("|", r"\|") for cell in (member, meaning)]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
