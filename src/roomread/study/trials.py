"""Ratings whose rows name utterances: a lab's own table, or the trials that jsPsych and PsychoPy export."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from roomread.errors import InputError
from roomread.io import Column, plain_name
from roomread.io.values import read_list, truth_word, whole_number
from roomread.study.answers import (
    ATTENTION,
    Participant,
    RaterAnswer,
    SheetRatings,
    Vocabulary,
    anonymous,
    number_in,
    sheet_task,
)
from roomread.study.naming import Named, UtteranceNames, media_file_in
from roomread.study.trial_table import PARTICIPANT, TrialTable, ambiguous, joined
from roomread.tasks.emotion.dialogues import EMOTION, task_in

_NOT_RATINGS = re.compile(r"(?i)^(?:total|sum|n|count|raters?|votes?|start|end|text|speaker|notes?|总计|合计|人数)$")
_INTENDED = re.compile(r"(?i)intend|target|expect|correct|corr_?ans|^choices$|^options$|预期|目标")
_RESPONSE = re.compile(r"(?i)(?<![a-z])(?:responses?|resp|answer|choice|keys|回答|反应)(?![a-z])(?![_ ]?time)")
_TIMING = re.compile(r"(?i)(?:^|[._ ])(?:rt|started|stopped|duration|time|history|corr)$")
_KIND_COLUMNS = ("task", "trial_type", "condition", "block", "phase", "type", "test_part", "trial_tag", "trial_name")
_NO_RATING = re.compile(r"(?i)practi[cs]e|instruct|fixation|consent|debrief|welcome|demograph|练习|指导语")
_STIMULUS_LIST = re.compile(r"(?i)condition|stimul|design|trials|刺激")
_MOST_VOTES = 100_000

#: Takes a stimulus that names no utterance and its task, and returns the user's decision on it, if there is one.
Lookup = Callable[[str, str], tuple[str, str, str] | None]


@dataclass
class Trials:
    table: TrialTable
    names: UtteranceNames
    words: Vocabulary
    chosen: Mapping[str, str]
    #: The columns of chosen emotions; of a number for one emotion; and of a number on a scale.
    choices: list[str] = field(default_factory=list)
    weights: dict[str, str] = field(default_factory=dict)
    scales: dict[str, str] = field(default_factory=dict)

    def read(self, look_up: Lookup) -> SheetRatings | None:
        table, sheet = self.table, self.table.sheet
        if table.tool == "jsPsych":
            table.split_responses(list(map(functools.cache(self.words.scale_within), table.cells("task"))))
        self._find_columns()
        if not (self.choices or self.weights or self.scales):
            return None
        read, skipped = SheetRatings(sheet, ""), Counter[str]()
        raters = self._raters()
        read.answers = list(self._answers(raters, look_up, skipped))
        if raters:
            read.participants = self._participants(raters)
            read.has_sliders = bool(self.weights) or self._lists_every_emotion(read.answers)
        elif self._has_a_column_for_each_rater:
            read.participants = {name: Participant() for name in self.choices}
        is_listed = (
            "stimulus" in table.roles or table.named("speaker", "text") or _STIMULUS_LIST.search(anonymous(sheet))
        )
        is_single = len({answer[1:4] for answer in read.answers}) == len(read.answers)
        read.may_be_intended = bool(is_listed and is_single and not read.participants and not self.weights)
        read.shape = self._shape(bool(raters)) + "".join(f"; {n} {why} are left out" for why, n in skipped.items())
        unused_roles = ("stimulus",) if "utterance" in table.roles else ()
        read.taken = {role: [header] for role, header in table.roles.items() if role not in unused_roles}
        read.taken |= {"emotion": self.choices, "a number for each emotion": list(self.weights)}
        for header, scale in self.scales.items():
            read.taken.setdefault(scale, []).append(header)
        read.taken = {role: headers for role, headers in read.taken.items() if headers}
        read.left = [name for name in table.columns if not any(name in own for own in read.taken.values())]
        return read

    # Which column is which

    @functools.cached_property
    def _kinds(self) -> list[str]:
        """Each row's kind: `check`, `other`, or empty for a rating."""
        table = self.table

        @functools.cache
        def kind_of(cells: tuple[str, ...]) -> str:
            return (
                "check" if any(map(ATTENTION.search, cells)) else "other" if any(map(_NO_RATING.search, cells)) else ""
            )

        columns = [cells for name in _KIND_COLUMNS if (cells := table.named(name))]
        for header, cells in table.columns.items():
            if re.search(r"(?i)attention|attn|catch|practi[cs]e", header) and not self.words.holds_emotions(cells):
                columns.append([header if truth_word(cell) in ("true", "1", "yes") else "" for cell in cells])
        prompts = functools.cache(lambda cell: "attention" if ATTENTION.search(cell) else "")
        columns.append(list(map(prompts, table.cells("stimulus"))))
        return list(map(kind_of, zip(*columns, strict=True)))

    def _find_columns(self) -> None:
        table, words = self.table, self.words
        rated = [at for at, kind in enumerate(self._kinds) if not kind]
        free = {
            header: [cells[at] for at in rated]
            for header, cells in table.columns.items()
            if header not in table.roles.values() and not (_NOT_RATINGS.match(header) or _TIMING.search(header))
        }
        numeric = [header for header, cells in free.items() if words.holds_numbers(cells)]
        for header in numeric:
            bare = _RESPONSE.sub("", re.sub(r"(?i) \(.*\)$|slider|rating", "", header))
            # In PsychoPy, a column without a component's name is one of the stimulus's own.
            if table.tool == "PsychoPy" and bare == header:
                continue
            if label := words.labels.find(bare.strip("._ ")):
                self.weights[header] = label
            elif scale := words.scale_within(header):
                self.scales[header] = scale
        named = [name for each in self.chosen.get("emotion", "").split("+") for name in free if _is_called(name, each)]
        self.weights = self.weights if len(self.weights) > 1 and not named else {}
        if self.weights and "rater" not in table.roles and not table.tool:
            for header in (each for each in numeric if each not in self.weights and each not in self.scales):
                self._refuse_unknown(header)
        elif not self.weights:
            self.choices = named or self._choice_columns(free, numeric)

    def _choice_columns(self, free: Mapping[str, Sequence[str]], numeric: Sequence[str]) -> list[str]:
        table, plain = self.table, functools.cache(_plain_cell)
        free = {name: list(map(plain, cells)) for name, cells in free.items() if not _INTENDED.search(name)}
        found = [header for header, cells in free.items() if self.words.holds_emotions(cells)]
        responses = [
            name
            for name in free
            if _RESPONSE.search(name) and name not in self.scales and self.words.sample(free[name])
        ]
        if found and responses and not set(found) & set(responses):
            raise ambiguous(table.sheet, "emotion", [found[0], responses[0]], " Answers must be words, and not codes.")
        if not found:
            if coded := [name for name in responses if name in numeric and not self.scales]:
                raise InputError(
                    f"{table.sheet.name}: the column {coded[0]!r} holds numbers, such as "
                    f"{self.words.sample(free[coded[0]])[0]}. "
                    "Export each chosen emotion as a word, or name the scale that they are on with --scale "
                    "NAME=LOW:HIGH "
                    "and put that name in the header."
                )
            # Its cells are then named one by one as unknown emotions.
            return [header] if (header := EMOTION.header_in(list(free))) and not self.scales else []
        is_by_rater = "rater" in table.roles or table.tool or EMOTION.header_in(found) or responses
        kept = found[:1]
        for header in found[1:]:
            rivals = [each for each in kept if is_by_rater and task_in(each) == task_in(header)]
            for rival in rivals:
                both = [
                    pair for pair in zip(free[rival], free[header], strict=True) if all(map(self.words.is_answer, pair))
                ]
                if both and any(self.words.labels.find(a) != self.words.labels.find(b) for a, b in both):
                    raise ambiguous(table.sheet, "emotion", [rival, header], " Join several with +.")
                if both:
                    break
            else:
                kept.append(header)
        return kept

    def _refuse_unknown(self, header: str) -> None:
        try:
            self.words.labels.parse(header)
        except ValueError as error:
            remedy = "If it holds no votes, call it `notes`."
            raise InputError(f"{self.table.sheet.name}: the column {error}. {remedy}") from None

    @property
    def _has_a_column_for_each_rater(self) -> bool:
        is_plain = "rater" not in self.table.roles and not self.table.tool
        return (
            is_plain
            and bool(self.choices)
            and not any(EMOTION.header_in([h]) or task_in(h) or _RESPONSE.search(h) for h in self.choices)
        )

    def _shape(self, has_raters: bool) -> str:
        shape = "a column for each rater" if self._has_a_column_for_each_rater else "a row for each choice"
        if self.weights:
            shape = "a weight for each emotion" if has_raters else "votes for each emotion"
        shape = f"{self.table.tool}'s trials" if self.table.tool else shape
        has_task = any(map(task_in, (*set(self.table.cells("task")), *self.choices))) or sheet_task(self.table.sheet)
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

    # The rows

    def _raters(self) -> Sequence[str]:
        """Each row's rater.

        Without a column for it, a tool's file holds one participant, or several one after another.
        """
        table = self.table
        if "rater" in table.roles:
            return list(map(functools.cache(_id), table.cells("rater")))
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
        columns = (table.cells(role) for role in ("dialogue", "utterance", "stimulus"))
        for at, (dialogue, number, stimulus) in enumerate(zip(*columns, strict=True)):
            if self.words.is_answer(number):
                yield self._utterance(dialogue.strip(), number.strip())
                continue
            file = media_file_in(stimulus) or ("" if table.tool == "jsPsych" else stimulus.strip())
            if table.tool == "jsPsych":
                last = (raters[at], "") if self._kinds[at] == "other" else (raters[at], file) if file else last
                file = last[1] if last[0] == raters[at] else ""
            yield (of_stimulus(file) or file) if file else ""

    def _utterance(self, dialogue: str, number: str) -> Named:
        if not dialogue and not number.isdecimal() and (both := re.fullmatch(r"(.+?)[-_ ](\d+)", number)):
            return both[1], both[2]
        return dialogue or ("" if "dialogue" in self.table.roles else self.names.only), number

    def _answers(self, raters: Sequence[str], look_up: Lookup, skipped: Counter[str]) -> Iterator[RaterAnswer]:
        table, is_answer = self.table, functools.cache(self.words.is_answer)
        tasks, weights, usual = table.cells("task"), table.cells("weight"), sheet_task(table.sheet) or "recognition"
        task_of, plain, look_up = functools.cache(task_in), functools.cache(_plain_cell), functools.cache(look_up)
        columns = {header: table.columns[header] for header in (*self.choices, *self.weights, *self.scales)}
        by_column, seen = self._has_a_column_for_each_rater, Counter[tuple[str, ...]]()
        for at, subject in enumerate(self._subjects(raters)):
            given = {header: plain(cells[at]) for header, cells in columns.items() if is_answer(cells[at])}
            if not given or self._kinds[at]:
                skipped["trials of practice or instruction"] += bool(given) and self._kinds[at] == "other"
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
            if self.weights and not raters:
                yield from self._votes(place, (*subject, task or usual), given)
                given = {header: cell for header, cell in given.items() if header in self.scales}
            for header, cell in given.items():
                own = (
                    *subject,
                    task_of(header) or task or usual,
                    header if by_column and header in self.choices else rater,
                )
                if name := self.weights.get(header) or self.scales.get(header):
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
        cells = {header: cell for header, cell in given.items() if header in self.weights}
        counts = [number_in(cell) for cell in cells.values()]
        whole = [int(count) for count in counts if count is not None and count >= 0 and count.is_integer()]
        if len(whole) < len(counts) or sum(whole) > _MOST_VOTES or "emotions" in self.words.declared:
            pooled = anonymous(self.table.sheet, "pooled")
            yield from (
                RaterAnswer(f"{place}, column {h!r}", *about, pooled, self.weights[h], cell)
                for h, cell in cells.items()
            )
        else:
            votes = (self.weights[header] for header, count in zip(cells, whole, strict=True) for _ in range(count))
            yield from (
                RaterAnswer(place, *about, anonymous(self.table.sheet, n), vote) for n, vote in enumerate(votes, 1)
            )

    def _participants(self, raters: Sequence[str]) -> dict[str, Participant]:
        table, people = self.table, {rater: Participant() for rater in dict.fromkeys(raters)}
        for cells in filter(None, map(table.named, PARTICIPANT.spellings)):
            for rater, alias in set(zip(raters, cells, strict=True)):
                people[rater].aliases.add(alias.strip())
        if elapsed := table.columns.get("time_elapsed"):
            for rater, cell in dict(zip(raters, elapsed, strict=True)).items():
                people[rater].seconds = (number_in(cell) or 0) / 1000 or None
        else:
            for header in (name for name in table.columns if name.endswith(".rt") or (name == "rt" and table.tool)):
                for rater, cell in zip(raters, table.columns[header], strict=True):
                    seconds = (number_in(cell.strip("[]")) or 0) / (1000 if table.tool == "jsPsych" else 1)
                    people[rater].seconds = (people[rater].seconds or 0) + seconds
        self._add_checks(people, raters)
        return people

    def _add_checks(self, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
        table, words = self.table, self.words
        rows = [at for at, kind in enumerate(self._kinds) if kind == "check"]
        responses = [
            cells
            for name, cells in table.columns.items()
            if name in self.choices or (_RESPONSE.search(name) and not (_INTENDED.search(name) or _TIMING.search(name)))
        ]
        marked, wanted = (
            table.named("correct", "passed"),
            table.named("correct_response", "correct_answer", "expected", "corrAns"),
        )
        for at in rows:
            person = people[raters[at]]
            answer = next((_plain_cell(cells[at]) for cells in responses if words.is_answer(cells[at])), None)
            if marked and truth_word(marked[at]) in ("true", "false", "1", "0"):
                person.checks.append(truth_word(marked[at]) in ("true", "1"))
            elif answer is not None and wanted and words.is_answer(wanted[at]):
                person.checks.append(plain_name(answer) == plain_name(wanted[at]))
            elif answer is not None:
                person.open_checks.append((table.cells("stimulus")[at], answer))


def _is_called(header: str, name: str) -> bool:
    return bool(name and Column(name).header_in([header, header.partition(" (")[0]]))


def _plain_cell(cell: str) -> str:
    """PsychoPy writes several choices as a list."""
    return joined(listed) if isinstance(listed := read_list(cell), list) else cell.strip()


def _id(cell: str) -> str:
    try:
        return whole_number(cell.strip())
    except ValueError:  # This is reported with its row when the ratings are read.
        return cell
