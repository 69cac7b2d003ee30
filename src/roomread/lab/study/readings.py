"""How each of a study's files was read, for the import's report."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from roomread.io import Row, Table
from roomread.io.sheets import Sheet
from roomread.lab.study.inventory import Inventory


class FileReading(TypedDict):
    """An entry of the report's `files`."""

    file: str
    read_as: str
    taken: NotRequired[dict[str, list[str]]]
    left: NotRequired[list[str]]


class ColumnUse(NamedTuple):
    #: The headers that were read, by their role.
    taken: dict[str, list[str]]
    #: The headers that were ignored.
    left: list[str]

    @classmethod
    def of_table(cls, table: Table, rows: Sequence[Row]) -> "ColumnUse":
        taken = {role: [header] for role, header in table.headers.items()}
        return cls(taken, left=list(rows[0].others) if rows else [])


class Readings:
    """What an import has read so far, and so which sheets are still free to be something else."""

    def __init__(self, inventory: Inventory) -> None:
        self.files: list[FileReading] = []
        self._inventory = inventory
        # By identity, since a sheet cannot be hashed.
        self._used_sheets: set[int] = set()

    def add_file(self, path: Path, read_as: str) -> None:
        self.files.append(FileReading(file=self._inventory.name(path), read_as=read_as))

    def add_sheet(self, sheet: Sheet, read_as: str, columns: ColumnUse | None = None, *, uses_up: bool = True) -> None:
        name = self._inventory.name(sheet.path)
        if sheet.title:
            name += f" [{sheet.title}]"
        reading = FileReading(file=name, read_as=read_as)
        if columns:
            reading["taken"] = columns.taken
            reading["left"] = columns.left
        self.files.append(reading)
        if uses_up:
            self._used_sheets.add(id(sheet))

    def has_file(self, path: Path) -> bool:
        name = self._inventory.name(path)
        return any(reading["file"] == name for reading in self.files)

    def unused_sheets(self) -> list[Sheet]:
        return [sheet for sheet in self._inventory.sheets if id(sheet) not in self._used_sheets]
