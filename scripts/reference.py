"""Write docs/reference.md from the docstrings of the public names. `make reference` runs it."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import roomread
import roomread.tasks

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


class PublicModule(NamedTuple):
    name: str
    purpose: str
    public_names: Sequence[str]


MODULES = (
    PublicModule("roomread", "Running, scoring and reporting; a model of your own", roomread.__all__),
    PublicModule("roomread.tasks", "A task of your own", roomread.tasks.__all__),
    PublicModule("roomread.wrappers", "Reading an open answer", ["open_answer"]),
    PublicModule("roomread.io.builder", "A dataset script", ["LayoutBuilder", "option_index", "unique_id"]),
    PublicModule("roomread.io", "Its files", ["Column", "Row", "parse_seconds", "read_table", "table_names"]),
    PublicModule("roomread.io.values", "Its numbers", ["parse_number", "whole_number"]),
    PublicModule("roomread.analysis.metrics", "A metric for `evaluate.load`", ["metric_folder"]),
    PublicModule("roomread.demo.turns", "Generated data", ["write_conversation"]),
)
#: Members of public classes that are for roomread's own use.
_PRIVATE_MEMBERS = {
    "Column": ("header_in",),
    "Config": ("released", "default_prompts", "to_json", "from_json"),
    "Decoding": ("may_extend", "recorded"),
    "LayoutBuilder": ("read_split",),
    "Row": ("notations", "id_among"),
    "ScoreCallback": ("on_train_begin", "on_evaluate"),
    "Setting": ("convert",),
    "Template": ("check",),
}
_OPENING = """\
# Python reference

These names are public. They keep working from release to release, or else the [changelog](../CHANGELOG.md)
gives the step to upgrade. All other modules and names are private.
`make reference` writes this page from the docstrings.
"""


def page() -> str:
    blocks = [_OPENING, _contents()]
    described: list[Any] = []
    for module in MODULES:
        blocks.append(f"## `{module.name}`\n")
        for name in module.public_names:
            thing = getattr(importlib.import_module(module.name), name)
            if thing not in described:
                described.append(thing)
                blocks.append(_entry(name, thing))
    return "\n".join(blocks)


def _contents() -> str:
    rows = ["| Module | For | Names |", "|---|---|---|"]
    for module in MODULES:
        links = ", ".join(f"[`{name}`](#{_anchor(name)})" for name in module.public_names)
        rows.append(f"| `{module.name}` | {module.purpose} | {links} |")
    return "\n".join(rows) + "\n"


def _anchor(name: str) -> str:
    return ("class-" if name[0].isupper() else "") + name.lower()


def _entry(name: str, thing: Any) -> str:
    if not _own_docstring(thing):
        raise SystemExit(f"{name} is public, so it needs a docstring.")
    if not inspect.isclass(thing):
        return f"### {name}\n\n```text\n{_call(name, thing)}\n```\n\n{_markdown(thing.__doc__)}"
    blocks = [f"### class {name}\n"]
    if "__init__" in vars(thing) and Protocol not in thing.__bases__:
        blocks.append(f"```text\n{_call(name, thing)}\n```\n")
    blocks.append(_markdown(_own_docstring(thing)))
    members = [*_attribute_rows(thing), *_method_rows(thing)]
    if members:
        blocks.append("\n".join(["| Member | Meaning |", "|---|---|", *members, ""]))
    return "\n".join(block for block in blocks if block)


def _own_docstring(thing: Any) -> str | None:
    """A dataclass without a docstring is given its signature as one."""
    text = thing.__doc__
    return None if text and text.startswith(f"{thing.__name__}(") else text


def _is_public(cls: type, member: str) -> bool:
    return not member.startswith("_") and member not in _PRIVATE_MEMBERS.get(cls.__name__, ())


def _call(name: str, function: Any) -> str:
    """A signature without its annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    call = re.sub(r"=[A-Z]\w*\([^()]*\)|=<factory>", "=...", f"{name}{inspect.Signature(parameters)}")
    return textwrap.fill(call, 110, subsequent_indent="    ", break_on_hyphens=False)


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
    """The attributes that a `#:` comment explains."""
    explained = re.findall(r"(?m)((?:^    #: .*\n)+)^    ([a-zA-Z]\w*)", inspect.getsource(cls))
    return [_row(f"`{name}`", comment.replace("#:", "")) for comment, name in explained if _is_public(cls, name)]


def _method_rows(cls: type) -> list[str]:
    """The public methods and properties that have a docstring, with its first paragraph."""
    rows = []
    for name, member in vars(cls).items():
        is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        if not _is_public(cls, name) or not (is_method or isinstance(member, property)) or not member.__doc__:
            continue
        shown = _call(name, getattr(cls, name)) if is_method else name
        rows.append(_row(f"`{shown}`", member.__doc__.partition("\n\n")[0]))
    return rows


def _row(member: str, meaning: str) -> str:
    cells = [" ".join(cell.split()).replace("|", r"\|") for cell in (member, meaning)]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
