"""A table with a row for each trial, by its columns. jsPsych's answers in JSON get a column for each question."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from roomread.errors import InputError, unknown
from roomread.io import Column, plain_name
from roomread.io.grids import cell_text
from roomread.io.sheets import Sheet, plain_ids
from roomread.io.tables import HEADER_WITHIN_ROWS, whole_lines
from roomread.io.values import read_list
from roomread.tasks.emotion.dialogues import DIALOGUE, RATER, TASK, UTTERANCE, WEIGHT

#: What `--column` can name.
ROLES = ("emotion", "rater", "dialogue", "utterance", "stimulus", "task")
PARTICIPANT = replace(
    RATER,
    aliases=(*RATER.aliases, "subject_id", "subj", "subject_nr", "PROLIFIC_PID", "worker_id", "ResponseId", "run_id"),
)
ITEM = Column("item", ("id", "item_id"))
STIMULUS = Column(
    "stimulus", ("stim", "video", "movie", "video_file", "movie_file", "stimulus_file", "file", "filename", "image")
)

_FOUND_BY = {"rater": PARTICIPANT, "dialogue": DIALOGUE, "utterance": UTTERANCE, "stimulus": STIMULUS, "task": TASK}


@dataclass
class TrialTable:
    sheet: Sheet
    #: Each row's number in the file.
    numbers: list[int]
    columns: dict[str, Sequence[str]]
    #: The header of each role that a column has been found for.
    roles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, sheet: Sheet, chosen: Mapping[str, str]) -> "TrialTable | None":
        """A sheet as a table of trials, or None if no column names an utterance."""
        naming = [
            UTTERANCE,
            ITEM,
            STIMULUS,
            *(Column(chosen[role]) for role in ("utterance", "stimulus") if role in chosen),
        ]
        top = sheet.lines[:HEADER_WITHIN_ROWS]
        start = next((at for at, (_, cells) in enumerate(top) if any(each.header_in(cells) for each in naming)), None)
        if start is None or not (lines := list(whole_lines(sheet.place, top[start][1], sheet.lines[start + 1 :]))):
            return None
        header = [title.strip() for title in top[start][1]]
        for title in (title for title in header if title and header.count(title) > 1):
            raise InputError(f"{sheet.place} {top[start][0]}: the column {title!r} appears twice. Rename one.")
        cells = zip(*(cells for _, cells in lines), strict=False)
        table = cls(sheet, [number for number, _ in lines], {k: v for k, v in zip(header, cells, strict=False) if k})
        table._find_roles(chosen)
        return table

    @functools.cached_property
    def tool(self) -> str | None:
        if "trial_type" in self.columns and "trial_index" in self.columns:
            return "jsPsych"
        is_psychopy = any(name == "expName" or name.endswith((".thisN", ".rt")) for name in self.columns)
        return "PsychoPy" if is_psychopy else None

    def cells(self, role: str) -> Sequence[str]:
        return self.columns[self.roles[role]] if role in self.roles else [""] * len(self.numbers)

    def named(self, *names: str) -> Sequence[str] | None:
        header = Column(names[0], names[1:]).header_in(list(self.columns))
        return self.columns[header] if header else None

    def numbers_in(self, header: str) -> Sequence[str]:
        """A column of numbers, each with a decimal point."""
        return self.sheet.notation.plain_column(header, self.columns[header], self.place)

    def ids(self, role: str) -> Sequence[str]:
        return plain_ids(self.sheet, self.roles.get(role, role), self.cells(role), self.place)

    def place(self, at: int) -> str:
        return f"{self.sheet.place} {self.numbers[at]}"

    def _find_roles(self, chosen: Mapping[str, str]) -> None:
        headers = list(self.columns)
        for role, column in _FOUND_BY.items():
            named = Column(chosen[role]).header_in(headers) if role in chosen else None
            found = (
                [named] if named else [each for name in column.spellings if (each := Column(name).header_in(headers))]
            )
            found = [each for each in found if any(map(str.strip, self.columns[each]))] or found
            if role in ("rater", "dialogue", "utterance") and plain_name(next(iter(found), role)) != role:
                self._check_alike(role, found)
            if found:
                self.roles[role] = found[0]
        if "utterance" not in self.roles and "stimulus" not in self.roles and (item := ITEM.header_in(headers)):
            self.roles["utterance"] = item
        if weight := WEIGHT.header_in(headers):
            self.roles["weight"] = weight

    def _check_alike(self, role: str, headers: Sequence[str]) -> None:
        """Refuse two id columns that group the rows differently. Two that identify the same people are fine."""
        for other in headers[1:]:
            pairs = set(zip(self.columns[headers[0]], self.columns[other], strict=True))
            if not len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs}):
                raise ambiguous(self.sheet, role, [headers[0], other])

    def split_responses(self, scale_of_row: Sequence[str | None]) -> None:
        """Split jsPsych's response column, which holds a word, a button's number or JSON depending on the trial."""
        count, buttons = len(self.numbers), self.columns.get("choices")
        kinds, parsed = self.columns.get("trial_type") or [""] * count, functools.cache(_answers_in)
        for header in [name for name in self.columns if plain_name(name) in ("response", "responses")]:
            made: dict[str, list[str]] = {}
            for at, cell in enumerate(self.columns.pop(header)):
                for key, text in parsed(cell, buttons[at] if buttons else ""):
                    name = ".".join(filter(None, (header, key, scale_of_row[at] if scale_of_row[at] != key else None)))
                    if (name := f"{name} ({kinds[at]})") not in made:
                        made[name] = [""] * count
                    made[name][at] = text
            self.columns |= made


def ambiguous(sheet: Sheet, role: str, headers: Sequence[str], more: str = "") -> InputError:
    first, second, *_ = (header.partition(" (")[0] if header.partition(" (")[0] else header for header in headers)
    listed = " or ".join(map(repr, headers[:6]))
    return InputError(
        f"{sheet.name}: the {role} could be in the column {listed}. "
        f"Say which, with --column {role}={second} or --column {role}={first}.{more}"
    )


def check_roles(chosen: Mapping[str, str], sheets: Sequence[Sheet]) -> None:
    """Refuse a `--column` header that no file has."""
    headers = dict.fromkeys(
        cell.strip() for sheet in sheets for _, cells in sheet.lines[:HEADER_WITHIN_ROWS] for cell in cells
    )
    for role, written in chosen.items():
        if role not in ROLES:
            raise InputError(f"--column: {unknown('role', role, ROLES)}")
        for name in written.split("+"):
            if not (Column(name).header_in(list(headers)) or name.partition(".")[0] in ("response", "responses")):
                raise InputError(f"--column {role}={written}: no file of ratings has a column {name!r}.")


def joined(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else cell_text(value) or ""


def _answers_in(cell: str, buttons: str) -> list[tuple[str, str]]:
    value, labels = read_list(cell), read_list(buttons)
    if isinstance(value, dict):
        return [(str(key), joined(each)) for key, each in value.items()]
    if isinstance(labels, list) and cell.isdecimal() and int(cell) < len(labels):
        return [("", str(labels[int(cell)]))]
    return [("", cell if value is None else joined(value))] if cell.strip() else []
