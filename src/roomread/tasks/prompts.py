"""Prompt templates, and the files that replace them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomread.errors import InputError, unknown
from roomread.io import read_text
from roomread.media.parts import Part, Text

JUDGE, SYSTEM = "judge", "system"

_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}")
# A mistyped file name must not become the message.
_FILE_NAME = re.compile(r"\S+\.(?:txt|md)|[~.]*/\S+")
_SECTION = re.compile(r"^[ \t]*+\[ ?([\w/.-]+) ?\][ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Template:
    """A prompt with `{fields}`. Any other braces are text, so that a prompt can show JSON."""

    text: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def check(self, replacement: str, where: str) -> None:
        used, known = _FIELD.findall(replacement), [f"{{{name}}}" for name in self.required + self.optional]
        for name in used:
            if f"{{{name}}}" not in known:
                raise InputError(f"{where}: {unknown('placeholder', f'{{{name}}}', known)}")
        for name in self.required:
            if name not in used:
                raise InputError(f"{where}: {{{name}}} is missing, so the model would never see it. Add it.")
        if used.count("media") > 1:
            raise InputError(f"{where}: {{media}} appears twice. Keep one.")


def render(template: str, media: Sequence[Part] = (), **fields: str | Sequence[Part]) -> tuple[Part, ...]:
    """Fill in a template, and return the prompt's parts. Braces within a field's value stay text.

    Args:
        template: The text, usually from `config.templates`.
        media: The parts that replace `{media}`. Without that field, they come first.
        fields: The text for each of the other fields.

    Example:
        >>> render("{media}Question: {question}", question="Who waves?")
        (Text(text='Question: Who waves?'),)
    """
    template = template if "{media}" in template else "{media}" + template
    fields["media"] = media
    # A field that has a line to itself takes the line with it when it is empty.
    for name in (name for name, value in fields.items() if not value):
        template = re.sub(rf"(?m)^\{{{name}\}}\n+|\n\{{{name}\}}\Z", "", template)
    merged: list[Part] = []
    for at, piece in enumerate(_FIELD.split(template)):
        value = fields[piece] if at % 2 else piece
        for part in [Text(value)] if isinstance(value, str) else value:
            if isinstance(part, Text) and merged and isinstance(merged[-1], Text):
                merged[-1] = Text(merged[-1].text + part.text)
            elif part != Text(""):
                merged.append(part)
    return tuple(merged)


def system_message(given: str | Path | None, prompt: str | Path | None) -> str | None:
    """From `--system`, which is a text or a file's name, or from the `[system]` of a `--prompt` file."""
    section = _apart_from_system(Path(prompt))[1] if prompt else None
    if given is None:
        return section
    if section is not None:
        raise InputError(f"--system is given, and {prompt} has a [{SYSTEM}] too. Keep one.")
    if isinstance(given, Path) or _FILE_NAME.fullmatch(given) or os.path.isfile(given):  # noqa: PTH113
        return read_text(Path(given).expanduser()).strip()
    return given.strip()


def _apart_from_system(path: Path) -> tuple[str | None, str | None]:
    """A file's templates, or None if it has only a system message; and that message."""
    text = read_text(path).strip()
    headings = list(_SECTION.finditer(text))
    own = [at for at, heading in enumerate(headings) if heading[1].casefold() == SYSTEM]
    if not own:
        return text, None
    if len(own) > 1:
        raise InputError(f"{path}: [{SYSTEM}] appears twice. Keep one.")
    heading, end = headings[own[0]], next((each.start() for each in headings[own[0] + 1 :]), len(text))
    if field := _FIELD.search(message := text[heading.end() : end].strip()):
        raise InputError(f"{path}: [{SYSTEM}] cannot hold {field[0]}. Start the task's template with its [name] line.")
    rest = (text[: heading.start()] + text[end:]).strip()
    return (rest if _SECTION.search(rest) or _FIELD.search(rest) else None), message


def read_prompts(path: Path, *of_tasks: Mapping[str, Template]) -> dict[str, str]:
    """A file's replacements, by template name. Each must suit every task that has a template of that name.

    A `[name]` line starts each one. A file without any replaces the one template that it can be meant for.
    """
    text, templates = _apart_from_system(path)[0], dict.fromkeys(name for each in of_tasks for name in each)
    if text is None:
        return {}
    above, *pieces = _SECTION.split(text)
    spelt = {name.casefold(): name for name in templates}
    names = [spelt.get(name.casefold(), name) for name in pieces[::2]]
    if names and (not above or names[0] in templates):
        if field := _FIELD.search(above):  # any other text there is a title
            raise InputError(
                f"{path}: {field[0]} stands above [{names[0]}]. Start its template with a [name] line too."
            )
        bodies = [body.strip() for body in pieces[1::2]]
    else:
        names, bodies = [name for name in templates if (name == JUDGE) == ("{candidate}" in text)], [text]
        names = names or list(templates)
        if len(names) != 1:
            headings = ", ".join(f"[{name}]" for name in names) or "none here"
            raise InputError(f"{path}: start it with a line that names the template to replace: {headings}.")
    for name, body in zip(names, bodies, strict=True):
        if name not in templates:
            raise InputError(f"{path}: {unknown('template', name, templates)}")
        if names.count(name) > 1:
            raise InputError(f"{path}: [{name}] appears twice. Keep one.")
        for template in (each[name] for each in of_tasks if name in each):
            template.check(body, f"{path}, [{name}]")
    return dict(zip(names, bodies, strict=True))
