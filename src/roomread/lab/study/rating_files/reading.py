"""Which of a study's sheets hold ratings, and in which shape."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from roomread.errors import InputError
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet
from roomread.lab.study.answers import SKIP, RatedItem, SheetRatings, SurveyQuestion, Target
from roomread.lab.study.inventory import Inventory
from roomread.lab.study.rating_files.naming import UtteranceNames
from roomread.lab.study.rating_files.surveys import Survey
from roomread.lab.study.rating_files.trial_table import TrialTable
from roomread.lab.study.rating_files.trials import Trials
from roomread.lab.study.readings import ColumnUse, Readings
from roomread.lab.study.vocabulary import Vocabulary
from roomread.lab.study.workbook import Workbook

#: So many cells of a column `id` are tried as the names of utterances.
_SAMPLED_IDS = 50


@dataclass
class RatingsReader:
    """Anything that is unclear in a sheet is added to the workbook."""

    inventory: Inventory
    workbook: Workbook
    readings: Readings
    problems: Problems
    vocabulary: Vocabulary
    names: UtteranceNames
    #: From `--column`: the header that the user named for each role.
    chosen_columns: Mapping[str, str]

    def read(self) -> list[SheetRatings]:
        """The ratings of the files that the user named, or else of all sheets that are not something else."""
        all_ratings = self._read_sheets()
        has_raters = any(ratings.participants for ratings in all_ratings)
        kept = []
        for ratings in all_ratings:
            is_intended = ratings.may_be_intended and has_raters and not self.inventory.rating_sheets
            if is_intended:
                read_as = "no ratings: it has no rater, so its emotions are taken for the intended ones"
                self.readings.add_sheet(ratings.sheet, read_as)
                continue
            self.readings.add_sheet(ratings.sheet, f"ratings, {ratings.shape}", ColumnUse(ratings.taken, ratings.left))
            kept.append(ratings)
        return kept

    def _read_sheets(self) -> list[SheetRatings]:
        all_ratings = []
        named_files_without_ratings = {sheet.path for sheet in self.inventory.rating_sheets}
        for sheet in self.inventory.rating_sheets or self.readings.unused_sheets():
            with self.problems.noted():
                ratings = self._read_sheet(sheet)
                if ratings is None:
                    if not self.readings.has_file(sheet.path):
                        self.readings.add_sheet(sheet, "nothing: it has no columns of utterances or of known emotions")
                    continue
                all_ratings.append(ratings)
            # A sheet with an error comes here too, so that its file is not reported twice.
            named_files_without_ratings.discard(sheet.path)
        for path in sorted(named_files_without_ratings):
            self.problems.add(
                InputError(
                    f"{path}: found no ratings. It needs columns for the utterance and the emotion, or a column "
                    "of emotions for each question. If your emotions are not the study's 16, list them in labels.csv."
                )
            )
        return all_ratings

    def _read_sheet(self, sheet: Sheet) -> SheetRatings | None:
        survey = Survey(sheet, self.names, self.vocabulary, self.chosen_columns.get("rater"))
        table = None if survey.headers_name_utterances() else TrialTable.of(sheet, self.chosen_columns)
        if table is not None:
            if not self._has_ids_of_participants(table):
                ratings = Trials(table, self.names, self.vocabulary, self.chosen_columns).read(self._ask_about_stimulus)
                if ratings:
                    return ratings
            cannot_be_survey = table.tool or "rater" in table.roles or "dialogue" in table.roles
            if cannot_be_survey:
                return None
        return survey.read(functools.partial(self.workbook.target, sheet.short_name))

    def _has_ids_of_participants(self, table: TrialTable) -> bool:
        """Whether the column `id`, which was taken for the utterance, is a survey's column of participants."""
        if "rater" in table.roles or table.roles.get("utterance", "").casefold() != "id":
            return False
        return not any(self.names.exactly(cell) for cell in table.cells("utterance")[:_SAMPLED_IDS])

    def _ask_about_stimulus(self, file: str, task: str) -> RatedItem | None:
        if "practi" in file.casefold():
            suggestion = Target(task=SKIP)
        else:
            guess = self.names.guess(file.rpartition(".")[0] or file)
            suggestion = Target(guess.dialogue, guess.utterance, task)
        # Every participant's file has the same stimuli, so they are asked about once.
        target = self.workbook.target("any file", SurveyQuestion(file, "a stimulus"), suggestion)
        return target.item if target else None
