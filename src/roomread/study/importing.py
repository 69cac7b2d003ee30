"""`roomread.import_emotion`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.hub.sources import FORMAT
from roomread.io import Row
from roomread.io.dialogues import BACKGROUND, DETAILS, read_ratings
from roomread.io.emotions import LABEL_COLUMNS, Labels
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet
from roomread.study import output, ratings, utterances
from roomread.study.inventory import WORKBOOK, Inventory
from roomread.study.surveys import Question, Survey, Target
from roomread.study.workbook import Workbook


def import_emotion(
    folder: str | Path, *, out: str | Path, ratings: Sequence[str | Path] | None = None
) -> dict[str, Any]:
    """Turn a folder of clips or stills, subtitles or an utterance table, and ratings into a dataset in `out`.

    Returns what was understood, with the raters' agreement. Where speakers or a survey's columns are not known,
    `complete` is False, no dataset is written, and `workbook` names a file to fill in before calling again.
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    output.check_destination(folder, out)
    named = [ratings] if isinstance(ratings, str | Path) else ratings or ()
    inventory = Inventory.of(folder, out, [Path(path).expanduser() for path in named])
    return _Import(inventory, Workbook.at(folder / WORKBOOK)).to(out)


@dataclass
class _Import:
    inventory: Inventory
    workbook: Workbook
    problems: Problems = field(default_factory=Problems)
    #: What was made of each file.
    understood: list[dict[str, str]] = field(default_factory=list)
    _used: list[Sheet] = field(default_factory=list)

    def to(self, out: Path) -> dict[str, Any]:
        labels = self._labels()
        rows, dialogues = self._utterance_rows(labels)
        spoken, files = utterances.with_media(self._with_background(rows), self.inventory, self.problems)
        choices = self._choices(spoken, dialogues, labels)
        waiting = {sheet: count for sheet, count in self.workbook.open_rows.items() if count}
        # Until every speaker is known the utterances have no numbers, so ratings cannot be checked against them.
        rated = [] if "speakers" in waiting else read_ratings(choices, spoken, labels, self.problems)
        self.problems.raise_any()
        report = {"format": FORMAT, "complete": not waiting, "files": self.understood, "notes": self.inventory.remarks}
        if waiting:
            self.workbook.write()
            return {**report, "workbook": str(self.workbook.path), "to_complete": waiting}
        output.write(out, spoken, rated, labels, files)
        return {**report, "out": str(out), **output.summary(spoken, rated, labels, self.inventory.remarks)}

    def _note(self, source: Sheet | Path, meaning: str) -> None:
        if isinstance(source, Sheet):
            self._used.append(source)
        self.understood.append({"file": self._name(source), "read_as": meaning})

    def _name(self, source: Sheet | Path) -> str:
        if isinstance(source, Path):
            return self.inventory.name(source)
        return self.inventory.name(source.path) + (f" [{source.title}]" if source.title else "")

    def _unused(self) -> list[Sheet]:
        return [sheet for sheet in self.inventory.sheets if sheet not in self._used]

    def _labels(self) -> Labels:
        named = [s for s in self.inventory.sheets if {s.path.stem.casefold(), s.title.casefold()} & {"labels", "标签"}]
        if not named:
            return Labels.read(None)
        sheet = next((each for each in named if each.table(LABEL_COLUMNS)), named[0])
        if not (table := sheet.require(LABEL_COLUMNS)).rows:
            raise InputError(f"{sheet.name}: there is a header but no labels. List two or more, or remove it.")
        labels = Labels.read(table)
        self._note(sheet, f"{len(labels.names)} labels")
        return labels

    def _utterance_rows(self, labels: Labels) -> tuple[list[Row], list[str]]:
        """The rows of the dialogues whose speakers are all known, and the names of all dialogues."""
        rows: list[Row] = []
        tables = [(sheet, table) for sheet in self._unused() if (table := sheet.table(utterances.TABLE_COLUMNS))]
        # A sheet of ratings may repeat each utterance's speaker and text.
        plain = [
            (sheet, table) for sheet, table in tables if not ratings.read_by_utterance(sheet, (), labels, Problems())
        ]
        for sheet, table in plain or ([] if self.inventory.subtitles else tables):
            own = list(
                utterances.rows_of_table(table, sheet.title if len(tables) > 1 and sheet.title else sheet.path.stem)
            )
            own = own if plain else list({(row.get("dialogue"), row.get("utterance")): row for row in own}.values())
            rows += own
            self._note(sheet, f"{len(own)} utterances")
            self._used = self._used if plain else self._used[:-1]
        dialogues = list(dict.fromkeys(row.get("dialogue") for row in rows))
        if rows:
            self.inventory.remarks += ["The table gives the utterances, so the subtitles are not used."] * bool(
                self.inventory.subtitles
            )
            return rows, dialogues
        for script in utterances.read_scripts(self.inventory, self.problems):
            dialogues.append(script.dialogue)
            with self.problems.noted():
                script = self.workbook.with_speakers(script)
                own = list(utterances.rows_of_script(script)) if all(cue.speaker for cue in script.cues) else []
                rows += own
                self._note(script.path, f"{len(script.cues)} cues" + (f", in {len(own)} utterances" if own else ""))
        if not dialogues:
            self.problems.raise_any()
            raise InputError(
                f"{self.inventory.folder}: found no utterances. Add subtitles (SRT, WebVTT or ASS) named as their "
                "videos are, or a table with the columns dialogue, speaker and text."
            )
        return rows, dialogues

    def _with_background(self, rows: list[Row]) -> list[Row]:
        for sheet in self._unused():
            if known := ratings.background_of(sheet, [column for column in DETAILS if column.name in BACKGROUND]):
                self._note(sheet, "what is known of each dialogue")
                given, names = {}, {row.get("dialogue") for row in rows}
                for row in known:
                    with self.problems.noted():
                        given[row.id_among("dialogue", names)] = {k: v for k in BACKGROUND if (v := row.get(k))}
                rows = [replace(row, cells={**row.cells, **given.get(row.get("dialogue"), {})}) for row in rows]
        return rows

    def _choices(self, spoken: utterances.Utterances, dialogues: list[str], labels: Labels) -> list[Row]:
        keys = {*spoken, *((dialogue, 0) for dialogue in dialogues)}
        rows: list[Row] = []
        unread = {sheet.path for sheet in self.inventory.rating_sheets or ()}
        for sheet in self.inventory.rating_sheets or self._unused():
            with self.problems.noted():
                if reading := ratings.read_by_utterance(sheet, keys, labels, self.problems):
                    rows += reading.rows
                    self._note(sheet, f"ratings, {reading.shape}" + ", taken for recognition" * reading.assumes_task)
                elif survey := Survey.read(sheet, keys, labels):
                    rows += self._survey_choices(survey, spoken, keys, labels)
                else:
                    if sheet not in self._used:
                        self._note(sheet, "nothing: it has no columns of utterances or of known emotions")
                    continue
            unread.discard(sheet.path)
        for path in sorted(unread):
            self.problems.add(
                InputError(
                    f"{path}: found no ratings. It needs columns for the utterance and the emotion, or a column "
                    "of emotions for each question. If your emotions are not the study's 16, list them in labels.csv."
                )
            )
        return rows

    def _survey_choices(
        self, survey: Survey, spoken: utterances.Utterances, keys: set[Any], labels: Labels
    ) -> list[Row]:
        targets: dict[Question, Target] = {}
        names = {dialogue for dialogue, _ in keys}
        for question in survey.questions:
            target = survey.named_target(question, keys, labels)
            if target is None:
                suggestion = survey.likely_target(question, spoken, labels)
                suggestion = replace(suggestion, dialogue=next(iter(names))) if len(names) == 1 else suggestion
                target = self.workbook.target(survey.sheet.short_name, question, suggestion)
            targets |= {question: target} if target else {}
        previews = f"; {survey.previews} previews are left out" * bool(survey.previews)
        self._note(
            survey.sheet, f"ratings, {len(survey.responses)} participants by {len(survey.questions)} columns{previews}"
        )
        return list(survey.choices(targets))
