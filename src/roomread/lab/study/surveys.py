"""Ratings with a row for each participant and a column for each question, as survey tools export them."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from roomread.errors import InputError
from roomread.io import Column, plain_name
from roomread.io.grids import Line
from roomread.io.sheets import Sheet, plain_ids
from roomread.io.values import truth_word
from roomread.lab.study.answers import (
    ATTENTION,
    Participant,
    RaterAnswer,
    SheetRatings,
    Vocabulary,
    anonymous,
    is_number,
    number_in,
    sheet_task,
)
from roomread.lab.study.naming import UtteranceNames
from roomread.tasks.emotion.dialogues import RATER, task_in

SKIP = "skip"

_PARTICIPANT = Column(
    "rater", ("ResponseId", "Respondent ID", *RATER.aliases, "subject_id", "PROLIFIC_PID", "id", "序号", "编号")
)
_DURATION = Column("Duration (in seconds)", ("duration", "seconds", "所用时间"))
_QUESTION_CODE = re.compile(r"(?:\d+_)?Q(?:ID)?\d+(?:[._#]\d+)*", re.IGNORECASE)
_TASK_WORD = re.compile(r"recog\w*?(?=_|$)|predict\w*?(?=_|$)|识别|预测")
_HEADER_WITHIN_ROWS = 10
# Qualtrics writes a response's type in words or as a number.
_TRIALS_BY_AUTHOR = (
    "survey_preview",
    "survey_test",
    "survey_preview_spam",
    "offline_survey_preview",
    "1",
    "2",
    "9",
    "17",
)
_SPAM = ("spam", "imported_spam", "8", "12")


@dataclass(frozen=True)
class Target:
    """What a column's answers are about. With an `emotion`, they are numbers for it, or on the scale of that name."""

    dialogue: str = ""
    utterance: str = ""
    task: str = ""
    emotion: str = ""


@dataclass(frozen=True)
class SurveyQuestion:
    header: str
    #: What the rows under the header say of it.
    wording: str = ""
    is_numeric: bool = False
    cells: Sequence[str] = field(default=(), compare=False)


@dataclass
class Survey:
    sheet: Sheet
    names: UtteranceNames
    words: Vocabulary
    #: The header of the participants' ids, if the user has named it.
    rater_header: str | None = None

    @property
    def names_utterances(self) -> bool:
        """Whether the survey's headers name utterances."""
        top = self.sheet.lines[:_HEADER_WITHIN_ROWS]
        header = top[_header_at(top)][1] if top else []
        return any(
            self._named_target(SurveyQuestion(title, "", is_numeric))
            for title in header
            for is_numeric in (False, True)
        )

    def read(self, look_up: Callable[[SurveyQuestion, Target], Target | None]) -> SheetRatings | None:
        """Read the ratings. `look_up` takes a suggestion for a column, and returns the user's decision on it."""
        if not self.sheet.lines:
            return None
        numbers, columns, previews = self._columns()

        def place(at: int) -> str:
            return f"{self.sheet.place} {numbers[at]}"

        checks = [
            each
            for each in columns
            if ATTENTION.search(f"{each.header} {each.wording}") and not self._named_target(each)
        ]
        questions = [each for each in columns if each not in checks and self._is_question(each)]
        if not questions:
            return None
        # A column that names an utterance holds ratings, however few of its words are known.
        questions += [
            each
            for each in columns
            if not each.is_numeric
            and self.words.sample(each.cells)
            and not self.words.holds_emotions(each.cells)
            and self._named_target(each)
        ]
        by_header = {each.header: each for each in columns}
        header = Column(self.rater_header or "").header_in(list(by_header)) if self.rater_header else None
        header = header or _PARTICIPANT.header_in(list(by_header))
        written = plain_ids(self.sheet, header, by_header[header].cells, place) if header else [""] * len(numbers)
        raters = [cell.strip() or anonymous(self.sheet, count) for count, cell in enumerate(written, 1)]
        targets = [
            (self._with_plain_numbers(question, place) if question.is_numeric else question, target)
            for question, target in self._targets(questions, look_up)
        ]
        if duration := _DURATION.header_in(list(by_header)):
            by_header[duration] = self._with_plain_numbers(by_header[duration], place)
        read = SheetRatings(self.sheet, f"{len(raters)} participants by {len(questions)} columns")
        read.shape += f"; previews left out: {previews}" if previews else ""
        read.taken = {"rater": [header]} if header else {}
        for question, target in targets:
            name = self.words.scale(target.emotion) or target.emotion
            role = name if self.words.scale(name) else "a number for each emotion" if name else target.task
            read.taken.setdefault(role, []).append(question.header)
            read.has_sliders |= bool(name) and not self.words.scale(name)
        self._check_apart(numbers, raters, [question for question, _ in targets])
        read.answers = self._answers(numbers, raters, targets)
        read.participants = self._participants(raters, by_header, checks, read.taken)
        used = {header for own in read.taken.values() for header in own}
        read.left = [header for header in by_header if header not in used]
        return read

    def _with_plain_numbers(self, column: SurveyQuestion, place: Callable[[int], str]) -> SurveyQuestion:
        return replace(column, cells=self.sheet.notation.plain_column(column.header, column.cells, place))

    def _columns(self) -> tuple[list[int], list[SurveyQuestion], int]:
        """The rows of responses, the columns, and the number of responses that are the researcher's own previews."""
        lines = self.sheet.lines
        start = _header_at(lines[:_HEADER_WITHIN_ROWS])
        header = [cell.strip() for cell in lines[start][1]]
        body = [(number, cells + [""] * (len(header) - len(cells))) for number, cells in lines[start + 1 :]]
        wordings = body[: self._wording_rows(header, body)]
        repeated = [header, *(cells for _, cells in wordings)]  # as in exports that were joined together
        given = [line for line in body[len(wordings) :] if line[1] not in repeated]
        responses = [line for line in given if not _is_preview(dict(zip(header[:30], line[1], strict=False)))]
        columns = []
        for at, title in enumerate(header):
            cells = [cells[at] for _, cells in responses]
            wording = " ".join(" ".join(row[at] for _, row in wordings if not row[at].startswith("{")).split())
            columns.append(SurveyQuestion(title or f"column {at + 1}", wording, self.words.holds_numbers(cells), cells))
        return [number for number, _ in responses], columns, len(given) - len(responses)

    def _wording_rows(self, header: list[str], body: list[Line]) -> int:
        """The rows under the header that hold each question's wording and, in Qualtrics, its internal id."""
        for at, (_, cells) in enumerate(body[:2]):
            if any(cell.startswith('{"ImportId"') for cell in cells):
                return at + 1
        coded = (
            [cell for title, cell in zip(header, body[0][1], strict=False) if title and cell.strip()] if body else []
        )
        is_response = any(self.words.labels.are_in(c) or is_number(c) for c in coded[1:] or coded)
        return int(len(body) > 1 and len(coded) > sum(map(bool, header)) / 2 and not is_response)

    def _is_question(self, column: SurveyQuestion) -> bool:
        if not column.is_numeric:
            return self.words.holds_emotions(column.cells)
        is_coded = _QUESTION_CODE.fullmatch(column.header)
        if not is_coded and self._named_target(replace(column, is_numeric=False)) and not self._measure(column.header):
            raise InputError(
                f"{self.sheet.name}: the column {column.header!r} holds numbers, such as "
                f"{self.words.sample(column.cells)[0]}. "
                "Export the survey with its choices as text, or add the scale's name to the header, as in "
                f"'{column.header} valence'."
            )
        is_timer = re.search(r"(?i)(?:first|last) click|page submit|click count", f"{column.header} {column.wording}")
        return bool(not is_timer and (is_coded or self._measure(f"{column.header} {column.wording}")))

    def _measure(self, text: str) -> str:
        """The emotion or the scale that a column of numbers rates. A file may be named after its one scale."""
        words = self.words
        own = (
            words.ending_emotion(_TASK_WORD.sub("", text))
            or words.scale(text.rpartition(" - ")[2])
            or words.scale_within(text)
        )
        return own or (words.scale_within(anonymous(self.sheet)) or "" if re.search(r"\d", text) else "")

    def _named_target(self, question: SurveyQuestion) -> Target | None:
        """What a header such as `bridge-3`, `bridge_3_prediction` or `bridge-3 anger` says by itself."""
        measure = self._measure(question.header) if question.is_numeric else ""
        if (question.is_numeric and not measure) or _QUESTION_CODE.fullmatch(question.header):
            return None
        name = plain_name(_TASK_WORD.sub("", plain_name(question.header)))
        names = [name, name.removesuffix("_emotion")]
        if measure:
            names = [plain_name(f"_{name}_".replace(f"_{plain_name(measure)}_", "_")), name.rpartition("_")[0]]
        found = next(filter(None, map(self.names.exactly, names)), None)
        return found and Target(*found, task_in(question.header) or sheet_task(self.sheet) or "recognition", measure)

    def _likely_target(self, question: SurveyQuestion) -> Target:
        text = (
            question.wording if _QUESTION_CODE.fullmatch(question.header) else f"{question.header} {question.wording}"
        )
        task = task_in(text) or ("prediction" if re.search(r"(?i)\bnext\b|下一|接下来", text) else None)
        measure = self._measure(text) if question.is_numeric else ""
        return Target(*self.names.within(text), task or sheet_task(self.sheet) or "recognition", measure)

    def _targets(
        self, questions: Sequence[SurveyQuestion], look_up: Callable[[SurveyQuestion, Target], Target | None]
    ) -> list[tuple[SurveyQuestion, Target]]:
        named = [self._named_target(question) for question in questions]
        likely = [own or self._likely_target(question) for question, own in zip(questions, named, strict=True)]
        # If most columns name an utterance, a column that does not is a question about the participant.
        is_telling = sum(bool(each.utterance) for each in likely) > len(likely) / 2
        targets = []
        for question, own, guess in zip(questions, named, likely, strict=True):
            is_aside = is_telling and not guess.utterance and (self.names.only or not guess.dialogue)
            is_code = bool(_QUESTION_CODE.fullmatch(question.header))
            is_aside = is_aside and (is_code or not re.search(r"\d", question.header))
            if target := own or look_up(question, Target(task=SKIP) if is_aside else guess):
                targets.append((question, target))
        return targets

    def _check_apart(self, numbers: Sequence[int], raters: Sequence[str], questions: Sequence[SurveyQuestion]) -> None:
        """Refuse an id on two rows that answer the same question, which would pool two people or count one twice."""
        rows: dict[str, list[int]] = {}
        for at, rater in enumerate(raters):
            for other in rows.setdefault(rater, []):
                if any(all(self.words.is_answer(each.cells[row]) for row in (at, other)) for each in questions):
                    raise InputError(
                        f"{self.sheet.place} {numbers[at]}: the participant {rater!r} is on row {numbers[other]} too. "
                        "Give each row an id of its own; --exclude can then leave out a second attempt."
                    )
            rows[rater].append(at)

    def _answers(
        self, numbers: Sequence[int], raters: Sequence[str], targets: Sequence[tuple[SurveyQuestion, Target]]
    ) -> list[RaterAnswer]:
        answers, known = [], dict[str, bool]()
        about = [(q.cells, f", column {q.header!r}", t, self.words.scale(t.emotion) or t.emotion) for q, t in targets]
        for at, (number, rater) in enumerate(zip(numbers, raters, strict=True)):
            row = f"{self.sheet.place} {number}"
            for cells, column, target, name in about:
                if (cell := cells[at]) not in known:
                    known[cell] = self.words.is_answer(cell)
                if known[cell]:
                    given = (name, cell) if name else (cell, "")
                    answers.append(
                        RaterAnswer(row + column, target.dialogue, target.utterance, target.task, rater, *given)
                    )
        return answers

    def _participants(
        self,
        raters: Sequence[str],
        columns: dict[str, SurveyQuestion],
        checks: Sequence[SurveyQuestion],
        taken: dict[str, list[str]],
    ) -> dict[str, Participant]:
        def cells(role: str, *names: str) -> Sequence[str]:
            if not (header := Column(names[0], names[1:]).header_in(list(columns))):
                return [""] * len(raters)
            taken.setdefault(role, []).append(header)
            return columns[header].cells

        people = {rater: Participant() for rater in raters}
        facts = (
            cells("screening", *_DURATION.spellings),
            cells("screening", "Finished"),
            cells("screening", "Status"),
            cells("screening", "PROLIFIC_PID", "workerId"),
        )
        for rater, seconds, finished, status, alias in zip(raters, *facts, strict=True):
            own = Participant({alias.strip()}, number_in(seconds.rstrip("秒")))
            people[rater] = replace(own, is_unfinished=truth_word(finished) in ("false", "0"))
            people[rater].is_spam = "ResponseId" in columns and plain_name(status) in _SPAM
        for check in checks:
            given = [pair for pair in zip(raters, check.cells, strict=True) if self.words.is_answer(pair[1])]
            passed = self.words.passed([cell for _, cell in given], check.wording or check.header) if given else []
            taken.setdefault("attention check", []).append(check.header)
            for (rater, _), has_passed in zip(given, passed, strict=True):
                people[rater].checks.append(has_passed)
        return people


def _is_preview(cells: dict[str, str]) -> bool:
    is_qualtrics = cells.keys() & {"ResponseId", "DistributionChannel", "StartDate"}
    status, channel = (plain_name(cells.get(name, "")) for name in ("Status", "DistributionChannel"))
    is_marked = is_qualtrics and (status.removesuffix("_0") in _TRIALS_BY_AUTHOR or channel in ("preview", "test"))
    return bool(is_marked) or "Survey Preview" in cells.values()


def _header_at(top: list[Line]) -> int:
    """The header is the first row that is mostly filled. A title row is shorter than the row under it."""
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in top]
    most = max(map(len, filled))
    full = [at for at, own in enumerate(filled) if len(own) > most / 2]
    titles = {
        at for at, below in itertools.pairwise(full) if len(filled[at]) <= 3 and filled[at][-1] < filled[below][-1]
    }
    return next(at for at in full if at not in titles)
