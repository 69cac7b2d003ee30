"""The workbook in which a user corrects lines, names speakers, says what each column is about, and excludes people."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.io import Column, Cue, Row, clock, parse_seconds, plain_name
from roomread.io.problems import Problems
from roomread.io.sheets import read_sheets
from roomread.lab.study.scripts import Script
from roomread.lab.study.surveys import SKIP, SurveyQuestion, Target
from roomread.lab.study.workbook_layout import HEADERS, save

_KEPT = ("", "no", "n", "0", "false", "keep", "否")


@dataclass
class Workbook:
    """The workbook's current content, and the rows that its next version will hold."""

    path: Path
    #: Each sheet's rows as they were read.
    _filled: dict[str, list[Row]] = field(default_factory=lambda: {title: [] for title in HEADERS})
    _columns: dict[tuple[str, str], Row] = field(default_factory=dict)
    #: The rows to write, by sheet and key. Rows that this import does not use are kept too.
    _rows: dict[str, dict[Any, Sequence[Any]]] = field(default_factory=lambda: {title: {} for title in HEADERS})
    #: How many rows of each sheet are still to be filled in or checked.
    open_rows: dict[str, int] = field(default_factory=lambda: dict.fromkeys(HEADERS, 0))
    _asked: set[tuple[str, str]] = field(default_factory=set)
    _is_outdated: bool = False

    @classmethod
    def at(cls, path: Path) -> "Workbook":
        book = cls(path)
        if path.exists():
            for sheet in read_sheets(path):
                for title, names in HEADERS.items():
                    if table := sheet.table(list(map(Column, names))):
                        book._filled[title] = table.rows
                        cells = ([row.text(name) for name in names] for row in table)
                        book._rows[title] = {_key(title, at, own): own for at, own in enumerate(cells)}
                        break
        book._columns = {(row.text("file"), row.text("column")): row for row in book._filled["columns"]}
        return book

    def with_speakers(self, script: Script) -> Script:
        """A script with its speakers. If any speaker is missing, they are all taken from the workbook."""
        if all(cue.speaker for cue in script.cues):
            return script
        own = [row for row in self._filled["speakers"] if row.text("dialogue") == script.dialogue]
        rows = _rows_of_cues(own, script)
        self._rows["speakers"] = {key: row for key, row in self._rows["speakers"].items() if key[0] != script.dialogue}
        cues = []
        for number, (cue, row) in enumerate(zip(script.cues, rows, strict=True), 1):
            cues.append(replace(cue, speaker=row.get("speaker") or None) if row else cue)
            self._is_outdated |= row is None
            cells = (script.dialogue, number, clock(cue.start_seconds), cue.text, cues[-1].speaker)
            self._rows["speakers"][script.dialogue, number] = cells
        self.open_rows["speakers"] += sum(not cue.speaker for cue in cues)
        return replace(script, cues=cues)

    @property
    def drafted(self) -> set[str]:
        return {row.text("dialogue") for row in self._filled["lines"]}

    def add_draft(self, script: Script) -> None:
        """Add drafted lines and save them at once, since transcribing is slow."""
        for cue in script.cues:
            cells = (script.dialogue, f"{cue.start_seconds:.2f}", f"{cue.end_seconds:.2f}", cue.text, "")
            self._rows["lines"][len(self._rows["lines"])] = cells
            self._filled["lines"].append(Row(str(self.path), dict(zip(HEADERS["lines"], cells, strict=True))))
        self._is_outdated |= bool(script.cues)
        self.write()

    def drafts(self, problems: Problems) -> list[Script]:
        """The lines as the user has corrected them. A row that was added belongs to the dialogue above it."""
        cues: dict[str, list[Cue]] = {}
        dialogue = ""
        for row in (row for row in self._filled["lines"] if row.get("text") or row.get("start")):
            with problems.noted():
                dialogue = row.text("dialogue") or dialogue or row.require("dialogue")
                start, end = (row.parse(name, parse_seconds) for name in ("start", "end"))
                cues.setdefault(dialogue, []).append(Cue(start, end, row.text("text"), row.get("speaker") or None))
                self.open_rows["lines"] += not row.get("speaker")
        return [Script(name, self.path, sorted(own, key=lambda cue: cue.start_seconds)) for name, own in cues.items()]

    def target(self, file: str, question: SurveyQuestion, suggestion: Target) -> Target | None:
        """What a column rates, or None if it is skipped or undecided. A suggestion counts once the user has seen it."""
        key = file, question.header
        # Another export of the same survey has the same questions.
        row = self._columns.get(key) or self._alike(question)
        given = Target(*(row.text(name) for name in HEADERS["columns"][3:])) if row else suggestion
        self._is_outdated |= row is None
        self._rows["columns"][key] = (*key, question.wording, *astuple(given))
        is_skipped = given.task.casefold() == SKIP
        is_whole = given.dialogue and given.utterance and given.task and (given.emotion or not question.is_numeric)
        is_done = bool(row and (is_skipped or is_whole))
        self.open_rows["columns"] += not is_done and key not in self._asked
        self._asked.add(key)
        return given if is_done and not is_skipped else None

    def _alike(self, question: SurveyQuestion) -> Row | None:
        rows = (self._columns.get((file, question.header)) for file in self._files)
        return next(
            (row for row in rows if row and question.wording and row.text("question") == question.wording), None
        )

    @functools.cached_property
    def _files(self) -> set[str]:
        return {file for file, _ in self._columns}

    @property
    def exclusions(self) -> dict[str, str]:
        rows = self._filled["participants"]
        return {
            row.text("participant"): row.text("exclude") for row in rows if row.get("exclude").casefold() not in _KEPT
        }

    def list_participants(self, people: Sequence[Mapping[str, Any]]) -> None:
        """List the participants, if anyone is flagged or the workbook already exists."""
        rows = self._rows["participants"]
        if self.path.exists() or any(each["flags"] for each in people):
            for each in people:
                before = rows.get(each["participant"])
                self._is_outdated |= before is None or before[-2] != each["flags"]
                rows[each["participant"]] = (
                    *(each[name] for name in HEADERS["participants"][:-1]),
                    before and before[-1],
                )
        self.write()

    def write(self) -> None:
        """Write the workbook if it has new rows, keeping everything that the user filled in."""
        if self._is_outdated:
            save(self.path, {title: list(rows.values()) for title, rows in self._rows.items() if rows})
            self._is_outdated = False


def _key(title: str, at: int, cells: Sequence[str]) -> Any:
    return {"lines": at, "participants": cells[0], "speakers": (cells[0], at)}.get(title, tuple(cells[:2]))


def _rows_of_cues(rows: Sequence[Row], script: Script) -> list[Row | None]:
    """Each cue's row: the one with its time and words, or else the one with its number and either of them."""
    by_content = {(row.get("start"), row.text("text")): row for row in rows}
    by_number = {row.get("cue"): row for row in rows}
    found = []
    for number, cue in enumerate(script.cues, 1):
        start, numbered = clock(cue.start_seconds), by_number.get(str(number))
        is_same = (
            numbered
            and len(rows) == len(script.cues)
            and (numbered.get("start") == start or numbered.text("text") == cue.text)
        )
        found.append(by_content.get((start, cue.text)) or (numbered if is_same else None))
    used, words = (
        {id(row) for row in found},
        {word for cue in script.cues for word in plain_name(f"{cue.speaker} {cue.text}").split("_")},
    )
    # A row whose words all still occur belongs to a cue that was split, or that only repeated another.
    for row in (row for row in rows if id(row) not in used and row.get("speaker")):
        if not set(plain_name(row.get("text")).split("_")) <= {*words, ""}:
            raise row.error(
                f"this is no longer cue {row.get('cue')} of {script.path}, which lacks {row.text('text')[:40]!r}. "
                "Put the subtitles back as they were, or remove this dialogue's rows."
            )
    return found
