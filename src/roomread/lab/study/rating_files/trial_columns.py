"""Which columns of a table of trials hold ratings, and which rows are practice or attention checks."""

import enum
import functools
import re
from collections.abc import Mapping, Sequence

from roomread.errors import InputError
from roomread.io import Column
from roomread.io.values import read_list, truth_word
from roomread.lab.study.rating_files.attention import ATTENTION
from roomread.lab.study.rating_files.trial_table import PSYCHOPY, TrialTable, ambiguous_column, as_cell
from roomread.lab.study.vocabulary import Vocabulary
from roomread.tasks.emotion.dialogues import EMOTION, task_in

_NOT_RATINGS = re.compile(r"(?i)^(?:total|sum|n|count|raters?|votes?|start|end|text|speaker|notes?|总计|合计|人数)$")
_INTENDED = re.compile(r"(?i)intend|target|expect|correct|corr_?ans|^choices$|^options$|预期|目标")
_RESPONSE = re.compile(r"(?i)(?<![a-z])(?:responses?|resp|answer|choice|keys|回答|反应)(?![a-z])(?![_ ]?time)")
_TIMING = re.compile(r"(?i)(?:^|[._ ])(?:rt|started|stopped|duration|time|history|corr)$")
_KIND_COLUMNS = ("task", "trial_type", "condition", "block", "phase", "type", "test_part", "trial_tag", "trial_name")
_NO_RATING = re.compile(r"(?i)practi[cs]e|instruct|fixation|consent|debrief|welcome|demograph|练习|指导语")
#: The header of a column that marks the checks or the practice with "true".
_KIND_FLAG = re.compile(r"(?i)attention|attn|catch|practi[cs]e")
_WIDGET = re.compile(r"(?i) \(.*\)$|slider|rating")

#: Each column's cells, by its header.
_Columns = Mapping[str, Sequence[str]]


class RowKind(enum.Enum):
    RATING = enum.auto()
    CHECK = enum.auto()
    #: Practice, instructions and the like.
    OTHER = enum.auto()


class RatingColumns:
    def __init__(self, table: TrialTable, vocabulary: Vocabulary, chosen_columns: Mapping[str, str]) -> None:
        self.table = table
        self.vocabulary = vocabulary
        self.row_kinds = _row_kinds(table, vocabulary)
        #: The headers of chosen emotions.
        self.choices: list[str] = []
        #: The emotion of each column with a number for one.
        self.weights: dict[str, str] = {}
        #: The scale of each column with a number on one.
        self.scales: dict[str, str] = {}
        self._find_columns(chosen_columns.get("emotion", ""))

    @functools.cached_property
    def has_a_column_for_each_rater(self) -> bool:
        if self._rows_are_raters or not self.choices:
            return False
        return not any(_is_header_of_responses(header) for header in self.choices)

    def responses(self) -> list[Sequence[str]]:
        """The cells of each column that could hold the answer to an attention check."""
        columns = []
        for header, cells in self.table.columns.items():
            is_response = _RESPONSE.search(header) and not _INTENDED.search(header) and not _TIMING.search(header)
            if is_response or header in self.choices:
                columns.append(cells)
        return columns

    @property
    def _rows_are_raters(self) -> bool:
        """Whether each row is known to be one person's answer."""
        return "rater" in self.table.roles or self.table.tool is not None

    def _find_columns(self, chosen_emotion_columns: str) -> None:
        candidates = self._candidates()
        numeric_headers = [header for header, cells in candidates.items() if self.vocabulary.holds_numbers(cells)]
        for header in numeric_headers:
            self._add_numeric_column(header)

        chosen_headers = []
        for name in chosen_emotion_columns.split("+"):
            chosen_headers += [header for header in candidates if _is_called(header, name)]
        if chosen_headers or len(self.weights) < 2:
            self.weights = {}
            self.choices = chosen_headers or self._choice_columns(candidates, numeric_headers)
        elif not self._rows_are_raters:
            for header in numeric_headers:
                if header not in self.weights and header not in self.scales:
                    self._refuse_unknown_emotion(header)

    def _candidates(self) -> _Columns:
        """The columns that have no other role, without the rows of checks and practice."""
        rating_rows = [row for row, kind in enumerate(self.row_kinds) if kind is RowKind.RATING]
        candidates = {}
        for header, cells in self.table.columns.items():
            has_other_role = header in self.table.roles.values() or _NOT_RATINGS.match(header) or _TIMING.search(header)
            if not has_other_role:
                candidates[header] = [cells[row] for row in rating_rows]
        return candidates

    def _add_numeric_column(self, header: str) -> None:
        bare_header = _RESPONSE.sub("", _WIDGET.sub("", header))
        # In PsychoPy, a column without a component's name is one of the stimulus's own.
        if self.table.tool == PSYCHOPY and bare_header == header:
            return
        emotion = self.vocabulary.labels.find(bare_header.strip("._ "))
        scale = self.vocabulary.scale_within(header)
        if emotion:
            self.weights[header] = emotion
        elif scale:
            self.scales[header] = scale

    def _choice_columns(self, candidates: _Columns, numeric_headers: Sequence[str]) -> list[str]:
        plain = functools.cache(plain_cell)
        columns = {}
        for header, cells in candidates.items():
            if not _INTENDED.search(header):
                columns[header] = [plain(cell) for cell in cells]
        emotion_headers = [header for header, cells in columns.items() if self.vocabulary.holds_emotions(cells)]
        response_headers = [
            header
            for header, cells in columns.items()
            if _RESPONSE.search(header) and header not in self.scales and self.vocabulary.sample(cells)
        ]

        if not emotion_headers:
            if self.scales:
                return []
            for header in response_headers:
                if header in numeric_headers:
                    raise self._coded_choices(header, columns[header])
            # Its cells are then named one by one as unknown emotions.
            emotion_header = EMOTION.header_in(list(columns))
            return [emotion_header] if emotion_header else []
        if response_headers and set(emotion_headers).isdisjoint(response_headers):
            rivals = [emotion_headers[0], response_headers[0]]
            raise ambiguous_column(self.table.sheet, "emotion", rivals, " Answers must be words, and not codes.")
        has_one_rater_per_row = self._rows_are_raters or EMOTION.header_in(emotion_headers) or response_headers
        if has_one_rater_per_row:
            return self._without_copies(emotion_headers, columns)
        return emotion_headers

    def _without_copies(self, headers: Sequence[str], columns: _Columns) -> list[str]:
        kept: list[str] = []
        for header in headers:
            same_task = [earlier for earlier in kept if task_in(earlier) == task_in(header)]
            if not any(self._is_copy(header, earlier, columns) for earlier in same_task):
                kept.append(header)
        return kept

    def _is_copy(self, header: str, earlier_header: str, columns: _Columns) -> bool:
        """Whether two columns answer the same rows. If their answers differ, the user must choose between them."""
        find_emotion = self.vocabulary.labels.find
        overlaps = False
        for earlier_cell, cell in zip(columns[earlier_header], columns[header], strict=True):
            if not (self.vocabulary.is_answer(earlier_cell) and self.vocabulary.is_answer(cell)):
                continue
            if find_emotion(earlier_cell) != find_emotion(cell):
                raise ambiguous_column(self.table.sheet, "emotion", [earlier_header, header], " Join several with +.")
            overlaps = True
        return overlaps

    def _coded_choices(self, header: str, cells: Sequence[str]) -> InputError:
        example = self.vocabulary.sample(cells)[0]
        return InputError(
            f"{self.table.sheet.name}: the column {header!r} holds numbers, such as {example}. "
            "Export each chosen emotion as a word, or name the scale that they are on with --scale NAME=LOW:HIGH "
            "and put that name in the header."
        )

    def _refuse_unknown_emotion(self, header: str) -> None:
        try:
            self.vocabulary.labels.parse(header)
        except ValueError as error:
            remedy = "If it holds no votes, call it `notes`."
            raise InputError(f"{self.table.sheet.name}: the column {error}. {remedy}") from None


def _row_kinds(table: TrialTable, vocabulary: Vocabulary) -> list[RowKind]:
    """Each row's kind, from all the columns that may tell it."""
    hints: list[Sequence[str]] = []
    for name in _KIND_COLUMNS:
        kinds = table.named(name)
        if kinds:
            hints.append(kinds)
    for header, cells in table.columns.items():
        if _KIND_FLAG.search(header) and not vocabulary.holds_emotions(cells):
            hints.append([header if truth_word(cell) in ("true", "1", "yes") else "" for cell in cells])
    # A stimulus tells only of a check, since a clip may well be called "welcome".
    stimuli = table.cells("stimulus")
    checks = {stimulus for stimulus in set(stimuli) if ATTENTION.search(stimulus)}
    hints.append(["attention" if stimulus in checks else "" for stimulus in stimuli])

    kind_of = functools.cache(_kind_of)
    return [kind_of(row_hints) for row_hints in zip(*hints, strict=True)]


def _kind_of(hints: tuple[str, ...]) -> RowKind:
    if any(ATTENTION.search(hint) for hint in hints):
        return RowKind.CHECK
    if any(_NO_RATING.search(hint) for hint in hints):
        return RowKind.OTHER
    return RowKind.RATING


def _is_header_of_responses(header: str) -> bool:
    """Whether a header says what its answers are, and so is no rater's name."""
    return bool(EMOTION.header_in([header]) or task_in(header) or _RESPONSE.search(header))


def _is_called(header: str, name: str) -> bool:
    """A header may be named without the type of trial that `split_responses` puts after it."""
    return bool(name and Column(name).header_in([header, header.partition(" (")[0]]))


def plain_cell(cell: str) -> str:
    """PsychoPy writes several choices as a list."""
    choices = read_list(cell)
    return as_cell(choices) if isinstance(choices, list) else cell.strip()
