"""Ratings whose rows name utterances: a lab's own table, or the trials that jsPsych and PsychoPy export."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from roomread.io.values import whole_number
from roomread.lab.study.answers import (
    Participant,
    RaterAnswer,
    SheetRatings,
    Vocabulary,
    anonymous,
    number_in,
    sheet_task,
)
from roomread.lab.study.naming import Named, UtteranceNames, media_file_in
from roomread.lab.study.trial_columns import RatingColumns, plain_cell
from roomread.lab.study.trial_participants import read_participants
from roomread.lab.study.trial_table import TrialTable
from roomread.tasks.emotion.dialogues import task_in

_STIMULUS_LIST = re.compile(r"(?i)condition|stimul|design|trials|刺激")
_MOST_VOTES = 100_000

#: Takes a stimulus that names no utterance and its task, and returns the user's decision on it, if there is one.
Lookup = Callable[[str, str], tuple[str, str, str] | None]


class Trials:
    def __init__(self, table: TrialTable, names: UtteranceNames, words: Vocabulary, chosen: Mapping[str, str]) -> None:
        if table.tool == "jsPsych":
            table.split_responses(list(map(functools.cache(words.scale_within), table.cells("task"))))
        self.table, self.names, self.words = table, names, words
        self.columns = RatingColumns(table, words, chosen)

    def read(self, look_up: Lookup) -> SheetRatings | None:
        table, sheet = self.table, self.table.sheet
        if not (self.columns.choices or self.columns.weights or self.columns.scales):
            return None
        read, skipped = SheetRatings(sheet, ""), Counter[str]()
        raters = self._raters()
        read.answers = list(self._answers(raters, look_up, skipped))
        if raters:
            read.participants = read_participants(self.columns, raters)
            read.has_sliders = bool(self.columns.weights) or self._lists_every_emotion(read.answers)
        elif self.columns.has_a_column_for_each_rater:
            read.participants = {name: Participant() for name in self.columns.choices}
        is_listed = (
            "stimulus" in table.roles or table.named("speaker", "text") or _STIMULUS_LIST.search(anonymous(sheet))
        )
        is_single = len({answer[1:4] for answer in read.answers}) == len(read.answers)
        read.may_be_intended = bool(is_listed and is_single and not read.participants and not self.columns.weights)
        read.shape = self._shape(bool(raters)) + "".join(f"; {n} {why} are left out" for why, n in skipped.items())
        unused_roles = ("stimulus",) if "utterance" in table.roles else ()
        read.taken = {role: [header] for role, header in table.roles.items() if role not in unused_roles}
        read.taken |= {"emotion": self.columns.choices, "a number for each emotion": list(self.columns.weights)}
        for header, scale in self.columns.scales.items():
            read.taken.setdefault(scale, []).append(header)
        read.taken = {role: headers for role, headers in read.taken.items() if headers}
        read.left = [name for name in table.columns if not any(name in own for own in read.taken.values())]
        return read

    def _shape(self, has_raters: bool) -> str:
        shape = "a column for each rater" if self.columns.has_a_column_for_each_rater else "a row for each choice"
        if self.columns.weights:
            shape = "a weight for each emotion" if has_raters else "votes for each emotion"
        shape = f"{self.table.tool}'s trials" if self.table.tool else shape
        task_names = (*set(self.table.cells("task")), *self.columns.choices)
        has_task = any(map(task_in, task_names)) or sheet_task(self.table.sheet)
        return shape if has_task else f"{shape}, taken for recognition"

    def _lists_every_emotion(self, answers: Sequence[RaterAnswer]) -> bool:
        """Whether each rater gives a weight to the same emotions, which means that the weights come from sliders."""
        if "weight" not in self.table.roles:
            return False
        rated = defaultdict(set)
        for answer in answers:
            rated[answer[1:5]].add(answer.name)
        sets = set(map(frozenset, rated.values()))
        return len(rated) > 1 and len(sets) == 1 and len(sets.pop()) > 2

    def _raters(self) -> Sequence[str]:
        """Each row's rater.

        Without a column for it, a tool's file holds one participant, or several one after another.
        """
        table = self.table
        if "rater" in table.roles:
            return list(map(functools.cache(_id), table.ids("rater")))
        if not table.tool:
            return []
        count, raters = 0, []
        for index in table.columns.get("trial_index") or table.cells(""):
            count += index == "0"
            raters.append(anonymous(table.sheet, count if count > 1 else ""))
        return raters

    def _subjects(self, raters: Sequence[str]) -> Iterator[Named | str]:
        """Each row's utterance, or else its stimulus file. jsPsych asks in the trial after the one that showed it."""
        table, last = self.table, ("", "")
        of_stimulus = functools.cache(self.names.of_stimulus)
        columns = (table.ids("dialogue"), table.ids("utterance"), table.cells("stimulus"))
        for at, (dialogue, number, stimulus) in enumerate(zip(*columns, strict=True)):
            if self.words.is_answer(number):
                yield self._utterance(dialogue.strip(), number.strip())
                continue
            file = media_file_in(stimulus) or ("" if table.tool == "jsPsych" else stimulus.strip())
            if table.tool == "jsPsych":
                if self.columns.row_kinds[at] == "other":
                    last = (raters[at], "")
                elif file:
                    last = (raters[at], file)
                file = last[1] if last[0] == raters[at] else ""
            yield (of_stimulus(file) or file) if file else ""

    def _utterance(self, dialogue: str, number: str) -> Named:
        if not dialogue and not number.isdecimal() and (both := re.fullmatch(r"(.+?)[-_ ](\d+)", number)):
            return both[1], both[2]
        return dialogue or ("" if "dialogue" in self.table.roles else self.names.only), number

    def _answers(self, raters: Sequence[str], look_up: Lookup, skipped: Counter[str]) -> Iterator[RaterAnswer]:
        table, is_answer = self.table, functools.cache(self.words.is_answer)
        tasks, usual = table.cells("task"), sheet_task(table.sheet) or "recognition"
        weights = table.numbers_in(table.roles["weight"]) if "weight" in table.roles else table.cells("weight")
        task_of, plain, look_up = functools.cache(task_in), functools.cache(plain_cell), functools.cache(look_up)
        ratings = {header: table.columns[header] for header in self.columns.choices}
        ratings |= {header: table.numbers_in(header) for header in (*self.columns.weights, *self.columns.scales)}
        by_column, seen = self.columns.has_a_column_for_each_rater, Counter[tuple[str, ...]]()
        for at, subject in enumerate(self._subjects(raters)):
            given = {header: plain(cells[at]) for header, cells in ratings.items() if is_answer(cells[at])}
            if not given or self.columns.row_kinds[at]:
                skipped["trials of practice or instruction"] += bool(given) and self.columns.row_kinds[at] == "other"
                continue
            place, task = (
                table.place(at),
                task_of(tasks[at]) or ("" if table.tool or self.words.scale(tasks[at]) else tasks[at].strip()),
            )
            if subject == "" and table.tool:
                skipped["answers about no utterance"] += 1
                continue
            if subject == "":
                subject = ("", "")
            elif isinstance(subject, str):
                if not (found := look_up(subject, task or usual)):
                    continue
                subject, task = found[:2], task or found[2]
            seen[(*subject, task)] += 1
            rater = raters[at] if raters else anonymous(table.sheet, seen[(*subject, task)])
            if self.columns.weights and not raters:
                yield from self._votes(place, (*subject, task or usual), given)
                given = {header: cell for header, cell in given.items() if header in self.columns.scales}
            for header, cell in given.items():
                own = (
                    *subject,
                    task_of(header) or task or usual,
                    header if by_column and header in self.columns.choices else rater,
                )
                if name := self.columns.weights.get(header) or self.columns.scales.get(header):
                    yield RaterAnswer(f"{place}, column {header!r}", *own, name, cell)
                else:
                    yield RaterAnswer(
                        f"{place}, column {header!r}" if by_column else place, *own, cell, weights[at].strip()
                    )
        for why in [why for why, count in skipped.items() if not count]:
            del skipped[why]

    def _votes(self, place: str, about: tuple[str, str, str], given: Mapping[str, str]) -> Iterator[RaterAnswer]:
        """Ratings from a column for each emotion.

        Whole numbers count raters, and other numbers are their pooled shares.
        """
        cells = {header: cell for header, cell in given.items() if header in self.columns.weights}
        counts = [number_in(cell) for cell in cells.values()]
        whole = [int(count) for count in counts if count is not None and count >= 0 and count.is_integer()]
        if len(whole) < len(counts) or sum(whole) > _MOST_VOTES or "emotions" in self.words.declared:
            pooled = anonymous(self.table.sheet, "pooled")
            yield from (
                RaterAnswer(f"{place}, column {h!r}", *about, pooled, self.columns.weights[h], cell)
                for h, cell in cells.items()
            )
        else:
            votes = (
                self.columns.weights[header] for header, count in zip(cells, whole, strict=True) for _ in range(count)
            )
            yield from (
                RaterAnswer(place, *about, anonymous(self.table.sheet, n), vote) for n, vote in enumerate(votes, 1)
            )


def _id(cell: str) -> str:
    try:
        return whole_number(cell.strip())
    except ValueError:  # This is reported with its row when the ratings are read.
        return cell
