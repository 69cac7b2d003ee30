"""Ratings whose rows name utterances: a lab's own table, or the trials that jsPsych and PsychoPy export."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from roomread.io.values import whole_number
from roomread.lab.study.answers import (
    DEFAULT_TASK,
    Participant,
    RatedItem,
    RaterAnswer,
    SheetRatings,
    number_in,
    sheet_label,
    sheet_task,
)
from roomread.lab.study.rating_files.naming import UtteranceName, UtteranceNames, media_file_in
from roomread.lab.study.rating_files.trial_columns import RatingColumns, RowKind, plain_cell
from roomread.lab.study.rating_files.trial_participants import read_participants
from roomread.lab.study.rating_files.trial_table import JSPSYCH, TrialTable
from roomread.lab.study.vocabulary import SLIDERS, Vocabulary
from roomread.tasks.emotion.dialogues import task_in

_STIMULUS_LIST = re.compile(r"(?i)condition|stimul|design|trials|刺激")
_DIALOGUE_AND_NUMBER = re.compile(r"(.+?)[-_ ](\d+)")
_MOST_VOTES = 100_000

#: Takes a stimulus that names no utterance and its task, and returns the user's decision on it, if there is one.
AskAboutStimulus = Callable[[str, str], RatedItem | None]


class _Trial(NamedTuple):
    """A row that rates an utterance."""

    place: str
    name: UtteranceName
    task: str
    rater: str
    #: The ratings that it gives, by header.
    cells: dict[str, str]
    #: The weight of its chosen emotions, if the table has a column for that.
    weight: str


class Trials:
    def __init__(
        self, table: TrialTable, names: UtteranceNames, vocabulary: Vocabulary, chosen_columns: Mapping[str, str]
    ) -> None:
        if table.tool == JSPSYCH:
            scale_within = functools.cache(vocabulary.scale_within)
            table.split_responses([scale_within(task) for task in table.cells("task")])
        self._table = table
        self._names = names
        self._vocabulary = vocabulary
        self._columns = RatingColumns(table, vocabulary, chosen_columns)
        self._usual_task = sheet_task(table.sheet) or DEFAULT_TASK
        self._task_in = functools.cache(task_in)
        #: How many rows are left out, by what they are.
        self._left_out: Counter[str] = Counter()

    def read(self, ask: AskAboutStimulus) -> SheetRatings | None:
        columns = self._columns
        if not (columns.choices or columns.weights or columns.scales):
            return None
        raters = self._raters()
        answers: list[RaterAnswer] = []
        for trial in self._trials(raters, functools.cache(ask)):
            answers += self._answers(trial, has_raters=bool(raters))

        ratings = SheetRatings(self._table.sheet, self._shape(has_raters=bool(raters)), answers, self._taken())
        ratings.leave_the_rest(list(self._table.columns))
        if raters:
            ratings.participants = read_participants(columns, raters)
            ratings.has_sliders = bool(columns.weights) or self._lists_every_emotion(answers)
        elif columns.has_a_column_for_each_rater:
            ratings.participants = {header: Participant() for header in columns.choices}
        elif not columns.weights:
            ratings.may_be_intended = self._looks_like_stimulus_list(answers)
        return ratings

    def _raters(self) -> list[str]:
        """Each row's rater, or none at all where the raters are only counted.

        Without a column for it, a tool's file holds one participant, or several one after another.
        """
        table = self._table
        if "rater" in table.roles:
            rater_id = functools.cache(_rater_id)
            return [rater_id(cell) for cell in table.ids("rater")]
        if not table.tool:
            return []
        participant_count = 0
        raters = []
        for trial_index in table.columns.get("trial_index") or table.empty_column():
            if trial_index == "0":
                participant_count += 1
            raters.append(sheet_label(table.sheet, participant_count if participant_count > 1 else ""))
        return raters

    def _trials(self, raters: Sequence[str], ask: AskAboutStimulus) -> Iterator[_Trial]:
        table = self._table
        tasks = table.cells("task")
        task_of = functools.cache(self._task_of)
        weights = table.numbers_in(table.roles["weight"]) if "weight" in table.roles else table.empty_column()
        row_counts: Counter[tuple[UtteranceName, str]] = Counter()
        for row, (cells, shown) in enumerate(zip(self._rating_cells(), self._shown(raters), strict=True)):
            kind = self._columns.row_kinds[row]
            if not cells or kind is not RowKind.RATING:
                self._left_out["trials of practice or instruction"] += bool(cells) and kind is RowKind.OTHER
                continue

            task = task_of(tasks[row])
            if isinstance(shown, UtteranceName):
                name = shown
            elif shown:
                item = ask(shown, task or self._usual_task)
                if item is None:
                    continue
                name = UtteranceName(item.dialogue, item.utterance)
                task = task or item.task
            elif table.tool:
                self._left_out["answers about no utterance"] += 1
                continue
            else:
                name = UtteranceName("", "")  # This is reported with its row when the ratings are read.

            if raters:
                rater = raters[row]
            else:
                row_counts[name, task] += 1
                rater = sheet_label(table.sheet, row_counts[name, task])
            yield _Trial(table.place(row), name, task or self._usual_task, rater, cells, weights[row].strip())

    def _rating_cells(self) -> Iterator[dict[str, str]]:
        """Each row's ratings, by header."""
        columns = {header: self._table.columns[header] for header in self._columns.choices}
        for header in (*self._columns.weights, *self._columns.scales):
            columns[header] = self._table.numbers_in(header)
        is_answer = functools.cache(self._vocabulary.is_answer)
        plain = functools.cache(plain_cell)
        for row in range(len(self._table.row_numbers)):
            yield {header: plain(cells[row]) for header, cells in columns.items() if is_answer(cells[row])}

    def _shown(self, raters: Sequence[str]) -> Iterator[UtteranceName | str]:
        """Each row's utterance; or else its stimulus, which is empty if it has none."""
        table = self._table
        utterance_of_stimulus = functools.cache(self._names.of_stimulus)
        is_answer = functools.cache(self._vocabulary.is_answer)
        last_rater = ""
        last_file = ""
        rows = zip(table.ids("dialogue"), table.ids("utterance"), table.cells("stimulus"), strict=True)
        for row, (dialogue, number, stimulus) in enumerate(rows):
            if is_answer(number):
                yield self._written_utterance(dialogue.strip(), number.strip())
                continue
            file = media_file_in(stimulus)
            if table.tool == JSPSYCH:  # It asks in the trial after the one that showed the clip.
                is_practice = self._columns.row_kinds[row] is RowKind.OTHER
                if is_practice or file:
                    last_rater = raters[row]
                    last_file = "" if is_practice else file
                file = last_file if raters[row] == last_rater else ""
            elif not file:
                file = stimulus.strip()
            name = utterance_of_stimulus(file) if file else None
            yield name or file

    def _written_utterance(self, dialogue: str, number: str) -> UtteranceName:
        if dialogue:
            return UtteranceName(dialogue, number)
        both = _DIALOGUE_AND_NUMBER.fullmatch(number)
        if both:
            return UtteranceName(both[1], both[2])
        return UtteranceName("" if "dialogue" in self._table.roles else self._names.only_dialogue, number)

    def _task_of(self, cell: str) -> str:
        """In a lab's own table, a word that is no task or scale is kept, so that it is reported."""
        task = self._task_in(cell)
        if task:
            return task
        if self._table.tool or self._vocabulary.scale(cell):
            return ""
        return cell.strip()

    def _answers(self, trial: _Trial, *, has_raters: bool) -> Iterator[RaterAnswer]:
        columns = self._columns
        counts_votes = bool(columns.weights) and not has_raters
        if counts_votes:
            yield from self._votes(trial)
        for header, cell in trial.cells.items():
            if counts_votes and header not in columns.scales:
                continue
            item = RatedItem(*trial.name, self._task_in(header) or trial.task)
            measure = columns.weights.get(header) or columns.scales.get(header)
            if measure:
                yield RaterAnswer(f"{trial.place}, column {header!r}", item, trial.rater, measure, cell)
            elif columns.has_a_column_for_each_rater:
                yield RaterAnswer(f"{trial.place}, column {header!r}", item, header, cell, trial.weight)
            else:
                yield RaterAnswer(trial.place, item, trial.rater, cell, trial.weight)

    def _votes(self, trial: _Trial) -> Iterator[RaterAnswer]:
        """Ratings from a column for each emotion.

        Whole numbers count raters, and other numbers are their pooled shares.
        """
        emotions = self._columns.weights
        item = RatedItem(*trial.name, trial.task)
        cells = {header: cell for header, cell in trial.cells.items() if header in emotions}
        counts = _vote_counts(cells)
        if counts is None or SLIDERS in self._vocabulary.declared_scales:
            rater = sheet_label(self._table.sheet, "pooled")
            for header, cell in cells.items():
                yield RaterAnswer(f"{trial.place}, column {header!r}", item, rater, emotions[header], cell)
            return
        votes = []
        for header, count in counts.items():
            votes += [emotions[header]] * count
        for number, emotion in enumerate(votes, 1):
            yield RaterAnswer(trial.place, item, sheet_label(self._table.sheet, number), emotion)

    def _shape(self, *, has_raters: bool) -> str:
        if self._table.tool:
            shape = f"{self._table.tool}'s trials"
        elif self._columns.weights:
            shape = "a weight for each emotion" if has_raters else "votes for each emotion"
        elif self._columns.has_a_column_for_each_rater:
            shape = "a column for each rater"
        else:
            shape = "a row for each choice"

        texts = {*self._table.cells("task"), *self._columns.choices}
        names_a_task = any(task_in(text) for text in texts) or sheet_task(self._table.sheet)
        if not names_a_task:
            shape += f", taken for {DEFAULT_TASK}"
        for what, count in self._left_out.items():
            if count:
                shape += f"; {count} {what} are left out"
        return shape

    def _taken(self) -> dict[str, list[str]]:
        taken = {role: [header] for role, header in self._table.roles.items()}
        if "utterance" in taken:
            taken.pop("stimulus", None)
        taken["emotion"] = self._columns.choices
        taken["a number for each emotion"] = list(self._columns.weights)
        for header, scale in self._columns.scales.items():
            taken.setdefault(scale, []).append(header)
        return {role: headers for role, headers in taken.items() if headers}

    def _lists_every_emotion(self, answers: Sequence[RaterAnswer]) -> bool:
        """Whether each rater gives a weight to the same emotions, which means that the weights come from sliders."""
        if "weight" not in self._table.roles:
            return False
        emotions_by_trial = defaultdict(set)
        for answer in answers:
            emotions_by_trial[answer.item, answer.rater].add(answer.name)
        emotion_sets = {frozenset(emotions) for emotions in emotions_by_trial.values()}
        return len(emotions_by_trial) > 1 and len(emotion_sets) == 1 and len(emotion_sets.pop()) > 2

    def _looks_like_stimulus_list(self, answers: Sequence[RaterAnswer]) -> bool:
        table = self._table
        describes_stimuli = "stimulus" in table.roles or table.named("speaker", "text")
        is_called_so = _STIMULUS_LIST.search(sheet_label(table.sheet))
        has_one_answer_each = len({answer.item for answer in answers}) == len(answers)
        return bool(describes_stimuli or is_called_so) and has_one_answer_each


def _vote_counts(cells: Mapping[str, str]) -> dict[str, int] | None:
    """The cells as numbers of raters, or None if they cannot be."""
    counts = {}
    for header, cell in cells.items():
        number = number_in(cell)
        if number is None or number < 0 or not number.is_integer():
            return None
        counts[header] = int(number)
    return counts if sum(counts.values()) <= _MOST_VOTES else None


def _rater_id(cell: str) -> str:
    try:
        return whole_number(cell.strip())
    except ValueError:  # This is reported with its row when the ratings are read.
        return cell
