"""Ratings with a row for each participant and a column for each question, as survey tools export them."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from roomread.errors import InputError
from roomread.io import Column, plain_name
from roomread.io.sheets import Sheet, plain_ids
from roomread.io.values import truth_word
from roomread.lab.study.answers import (
    Participant,
    RatedItem,
    RaterAnswer,
    SheetRatings,
    SurveyQuestion,
    number_in,
    sheet_label,
)
from roomread.lab.study.rating_files.attention import ATTENTION, who_passed
from roomread.lab.study.rating_files.naming import UtteranceNames
from roomread.lab.study.rating_files.survey_table import SurveyTable, find_header
from roomread.lab.study.rating_files.survey_targets import AskAboutColumn, RatedColumn, SurveyTargets
from roomread.lab.study.vocabulary import Vocabulary
from roomread.tasks.emotion.dialogues import RATER

_PARTICIPANT = Column(
    "rater", ("ResponseId", "Respondent ID", *RATER.aliases, "subject_id", "PROLIFIC_PID", "id", "序号", "编号")
)
_DURATION = Column("Duration (in seconds)", ("duration", "seconds", "所用时间"))
_FINISHED = Column("Finished")
_STATUS = Column("Status")
_ALIAS = Column("PROLIFIC_PID", ("workerId",))
# Qualtrics writes a response's type in words or as a number.
_SPAM_STATUSES = ("spam", "imported_spam", "8", "12")


class _AnswerColumn(NamedTuple):
    """What all the answers of one column share."""

    cells: Sequence[str]
    place_suffix: str
    item: RatedItem
    #: The emotion or the scale that its numbers are for. Empty where emotions are chosen.
    measure: str


class Survey:
    def __init__(self, sheet: Sheet, names: UtteranceNames, vocabulary: Vocabulary, rater_header: str | None) -> None:
        """`rater_header` is the header of the participants' ids, if the user has named it."""
        self._sheet = sheet
        self._vocabulary = vocabulary
        self._rater_header = rater_header
        self._targets = SurveyTargets(sheet, names, vocabulary)

    def headers_name_utterances(self) -> bool:
        if not self._sheet.lines:
            return False
        _, header = self._sheet.lines[find_header(self._sheet)]
        for title in header:
            for is_numeric in (False, True):
                if self._targets.named_by_header(SurveyQuestion(title, is_numeric=is_numeric)):
                    return True
        return False

    def read(self, ask: AskAboutColumn) -> SheetRatings | None:
        if not self._sheet.lines:
            return None
        table = SurveyTable.of(self._sheet, self._vocabulary)
        checks = [column for column in table.columns if self._is_attention_check(column)]
        questions = [column for column in table.columns if column not in checks and self._targets.holds_ratings(column)]
        if not questions:
            return None
        questions += [column for column in table.columns if self._targets.holds_unknown_emotions(column)]

        shape = f"{len(table.row_numbers)} participants by {len(questions)} columns"
        if table.preview_count:
            shape += f"; previews left out: {table.preview_count}"
        ratings = SheetRatings(self._sheet, shape)
        columns_by_header = {column.header: column for column in table.columns}
        raters = self._read_raters(table, columns_by_header, ratings)

        rated_columns = []
        for question, target in self._targets.decide(questions, ask):
            if question.is_numeric:
                question = table.with_plain_numbers(question)
            rated_columns.append(RatedColumn(question, target))
        self._record_roles(rated_columns, ratings)
        _read_participants(table, columns_by_header, raters, ratings)
        self._check_raters_apart(table, raters, rated_columns)
        ratings.answers = self._answers(table, raters, rated_columns)
        for check in checks:
            self._add_check(check, raters, ratings)
        ratings.leave_the_rest(list(columns_by_header))
        return ratings

    def _is_attention_check(self, column: SurveyQuestion) -> bool:
        return bool(ATTENTION.search(column.full_text)) and self._targets.named_by_header(column) is None

    def _read_raters(
        self, table: SurveyTable, columns: Mapping[str, SurveyQuestion], ratings: SheetRatings
    ) -> list[str]:
        """Each response's rater. One without an id is named by the file and their number in it."""
        header = Column(self._rater_header).header_in(list(columns)) if self._rater_header else None
        header = header or _PARTICIPANT.header_in(list(columns))
        ids: Sequence[str] = [""] * len(table.row_numbers)
        if header:
            ids = plain_ids(self._sheet, header, columns[header].cells, table.place)
            ratings.taken["rater"] = [header]
        return [cell.strip() or sheet_label(self._sheet, number) for number, cell in enumerate(ids, 1)]

    def _record_roles(self, rated_columns: Sequence[RatedColumn], ratings: SheetRatings) -> None:
        for question, target in rated_columns:
            scale = self._vocabulary.scale(target.emotion)
            if scale:
                role = scale
            elif target.emotion:
                role = "a number for each emotion"
                ratings.has_sliders = True
            else:
                role = target.task
            ratings.taken.setdefault(role, []).append(question.header)

    def _check_raters_apart(
        self, table: SurveyTable, raters: Sequence[str], rated_columns: Sequence[RatedColumn]
    ) -> None:
        """Refuse an id on two rows that answer the same question, which would pool two people or count one twice."""
        responses_by_rater: dict[str, list[int]] = {}
        for response, rater in enumerate(raters):
            earlier_responses = responses_by_rater.setdefault(rater, [])
            for earlier in earlier_responses:
                if self._answer_the_same_question(response, earlier, rated_columns):
                    raise InputError(
                        f"{table.place(response)}: the participant {rater!r} is on row {table.row_numbers[earlier]} "
                        "too. Give each row an id of its own; --exclude can then leave out a second attempt."
                    )
            earlier_responses.append(response)

    def _answer_the_same_question(self, response: int, other: int, rated_columns: Sequence[RatedColumn]) -> bool:
        is_answer = self._vocabulary.is_answer
        questions = (column.question for column in rated_columns)
        return any(is_answer(question.cells[response]) and is_answer(question.cells[other]) for question in questions)

    def _answers(
        self, table: SurveyTable, raters: Sequence[str], rated_columns: Sequence[RatedColumn]
    ) -> list[RaterAnswer]:
        columns = []
        for question, target in rated_columns:
            measure = self._vocabulary.scale(target.emotion) or target.emotion
            columns.append(_AnswerColumn(question.cells, f", column {question.header!r}", target.item, measure))

        is_answer = functools.cache(self._vocabulary.is_answer)
        answers = []
        for response, rater in enumerate(raters):
            row_place = table.place(response)
            for cells, place_suffix, item, measure in columns:
                cell = cells[response]
                if not is_answer(cell):
                    continue
                if measure:
                    answers.append(RaterAnswer(row_place + place_suffix, item, rater, measure, cell))
                else:
                    answers.append(RaterAnswer(row_place + place_suffix, item, rater, cell))
        return answers

    def _add_check(self, check: SurveyQuestion, raters: Sequence[str], ratings: SheetRatings) -> None:
        respondents = []
        answers = []
        for rater, cell in zip(raters, check.cells, strict=True):
            if self._vocabulary.is_answer(cell):
                respondents.append(ratings.participants[rater])
                answers.append(cell)
        passes = who_passed(check.wording or check.header, answers, self._vocabulary.labels)
        for person, has_passed in zip(respondents, passes, strict=True):
            person.checks.append(has_passed)
        ratings.taken.setdefault("attention check", []).append(check.header)


def _read_participants(
    table: SurveyTable, columns: Mapping[str, SurveyQuestion], raters: Sequence[str], ratings: SheetRatings
) -> None:
    """Record what the survey tool itself noted of each participant."""

    def cells_of(wanted: Column, *, holds_numbers: bool = False) -> Sequence[str]:
        header = wanted.header_in(list(columns))
        if not header:
            return [""] * len(raters)
        ratings.taken.setdefault("screening", []).append(header)
        column = table.with_plain_numbers(columns[header]) if holds_numbers else columns[header]
        return column.cells

    durations = cells_of(_DURATION, holds_numbers=True)
    finished = cells_of(_FINISHED)
    statuses = cells_of(_STATUS)
    aliases = cells_of(_ALIAS)
    is_qualtrics = "ResponseId" in columns
    for response, rater in enumerate(raters):
        ratings.participants[rater] = Participant(
            aliases={aliases[response].strip()},
            seconds=number_in(durations[response].rstrip("秒")),
            is_unfinished=truth_word(finished[response]) in ("false", "0"),
            is_spam=is_qualtrics and plain_name(statuses[response]) in _SPAM_STATUSES,
        )
