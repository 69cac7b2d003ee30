"""Finding a dataset's script, and the builders in it."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING

from roomread.errors import InputError
from roomread.io.bundled import import_file, script_folder, script_names

if TYPE_CHECKING:
    from roomread.io.builder import LayoutBuilder


def dataset_names() -> list[str]:
    return script_names("dataset_scripts")


def dataset_folder(dataset: str | Path) -> Path:
    return script_folder("dataset_scripts", "dataset", dataset)


def builders_in(folder: Path) -> dict[str, type["LayoutBuilder"]]:
    """The public builders of a dataset's script, by config."""
    from roomread.io.builder import LayoutBuilder

    script = folder / f"{folder.name}.py"
    members = vars(import_file(script)) if script.is_file() else {}
    builders = {}
    for name, member in members.items():
        is_builder = inspect.isclass(member) and issubclass(member, LayoutBuilder) and member is not LayoutBuilder
        if is_builder and not name.startswith("_"):
            builders[member.CONFIG] = member
    if not builders:
        raise InputError(f"{script}: no dataset script. It must define a roomread.io.builder.LayoutBuilder.")
    return builders
