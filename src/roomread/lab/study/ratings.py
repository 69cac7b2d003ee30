"""All of a study's ratings, from files of any shape."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from roomread.errors import InputError
from roomread.io import Row
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet
from roomread.io.values import whole_number
from roomread.lab.study.answers import (
    EMOTIONS,
    Participant,
    RaterAnswer,
    SheetRatings,
    Vocabulary,
    scales_of,
    without_floor,
)
from roomread.lab.study.naming import UtteranceNames
from roomread.lab.study.surveys import SKIP, Survey, SurveyQuestion, Target
from roomread.lab.study.trial_table import TrialTable
from roomread.lab.study.trials import Trials
from roomread.lab.study.workbook import Workbook
from roomread.tasks.emotion.dialogues import Key, Rating, read_ratings
from roomread.tasks.emotion.rating_scales import Scale, ScaleRating, read_scale_ratings


@dataclass
class StudyRatings:
    emotions: list[Rating] = field(default_factory=list)
    on_scales: list[ScaleRating] = field(default_factory=list)
    scales: dict[str, Scale] = field(default_factory=dict)
    participants: dict[str, Participant] = field(default_factory=dict)

    def without(self, raters: Collection[str]) -> "StudyRatings":
        emotions = [rating for rating in self.emotions if rating.rater not in raters]
        return StudyRatings(emotions, [each for each in self.on_scales if each.rater not in raters], self.scales)


def read_sheet(
    sheet: Sheet, names: UtteranceNames, words: Vocabulary, chosen: Mapping[str, str], workbook: Workbook
) -> SheetRatings | None:
    """Read one sheet's ratings.

    `chosen` are the columns that the user named. Anything unclear is added to the workbook.
    """

    def of_stimulus(file: str, task: str) -> tuple[str, str, str] | None:
        dialogue, number = names.within(file.rpartition(".")[0] or file)
        suggestion = Target(task=SKIP) if "practi" in file.casefold() else Target(dialogue, number, task)
        # Every participant's file has the same stimuli, so they are asked about once.
        target = workbook.target("any file", SurveyQuestion(file, "a stimulus"), suggestion)
        return (target.dialogue, target.utterance, target.task) if target else None

    survey = Survey(sheet, names, words, chosen.get("rater"))
    table = None if survey.names_utterances else TrialTable.of(sheet, chosen)
    is_survey = table is None or (
        "rater" not in table.roles
        and table.roles.get("utterance", "").casefold() == "id"
        and not any(map(names.exactly, table.cells("utterance")[:50]))
    )
    read = None if table is None or is_survey else Trials(table, names, words, chosen).read(of_stimulus)
    if read or (table and (table.tool or "rater" in table.roles or "dialogue" in table.roles)):
        return read
    return survey.read(functools.partial(workbook.target, sheet.short_name))


def gathered(
    read: Sequence[SheetRatings], utterances: Collection[Key], words: Vocabulary, problems: Problems, remarks: list[str]
) -> StudyRatings:
    without_floor(read, words, remarks)
    _check_files_apart(read)
    is_scale = functools.cache(lambda name: bool(words.scale(name)))
    numbers = [answer for each in read for answer in each.answers if answer.value and is_scale(answer.name)]
    scales = scales_of(numbers, words, remarks)
    choices = (answer for each in read for answer in each.answers if not (answer.value and is_scale(answer.name)))
    repeats: list[str] = []
    study = StudyRatings(
        read_ratings(_rows(choices, "emotion", "weight"), utterances, words.labels, problems, repeats),
        read_scale_ratings(_rows(numbers, "scale", "value"), utterances, scales, problems),
        scales,
    )
    if repeats:
        remarks.append(
            f"{len(repeats)} choices are a rater's second of the same emotion for one utterance, as at {repeats[0]}. "
            "A rater's trials are pooled, and count as one person. If these are different people, give each their "
            "own id."
        )
    for name in words.declared.keys() - scales.keys() - {EMOTIONS}:
        remarks.append(f"No column holds ratings of {name}. Its name must be in their headers, as in 'porch-1 {name}'.")
    for each in read:
        for name, person in each.participants.items():
            _merge(study.participants, _rater(name), person)
    _decide_checks(study.participants.values(), words)
    return study


def _decide_checks(people: Iterable[Participant], words: Vocabulary) -> None:
    asked = defaultdict(list)
    for person in people:
        for question, answer in person.open_checks:
            asked[question].append((person, answer))
    for question, given in asked.items():
        for (person, _), has_passed in zip(given, words.passed([each for _, each in given], question), strict=True):
            person.checks.append(has_passed)


def _rater(name: str) -> str:
    try:
        return whole_number(name.removeprefix("'"))
    except ValueError:
        return name


def _merge(people: dict[str, Participant], name: str, person: Participant) -> None:
    """Merge a participant's records, since they may have a file for each part of a study."""
    if name and (known := people.setdefault(name, person)) is not person:
        known.aliases |= person.aliases
        known.checks += person.checks
        known.open_checks += person.open_checks
        known.seconds = (known.seconds or 0) + (person.seconds or 0) or None
        known.is_unfinished |= person.is_unfinished


def _rows(answers: Iterable[RaterAnswer], name: str, value: str) -> Iterator[Row]:
    columns = ("dialogue", "utterance", "task", "rater", name, value)
    return (Row(answer.place, dict(zip(columns, answer[1:], strict=True))) for answer in answers)


def _check_files_apart(read: Sequence[SheetRatings]) -> None:
    """Refuse two files that both number their participants from 1, which would pool different people."""
    files: dict[str, list[SheetRatings]] = {}
    for each in read:
        for name in each.participants:
            files.setdefault(name, []).append(each)
    shared = {name for name, own in files.items() if len(own) > 1}
    first: dict[tuple[str, ...], tuple[Sheet, str]] = {}
    if shared:
        for each in read:
            for answer in (answer for answer in each.answers if answer.rater in shared):
                sheet, place = first.setdefault(
                    (*answer[1:5], answer.name if answer.value else ""), (each.sheet, answer.place)
                )
                if sheet is not each.sheet:
                    raise InputError(
                        f"{answer.place}: {answer.rater!r} has rated this utterance at {place} too. If these are "
                        "different people, give them different ids, or name a column of ids with --column rater=NAME. "
                        "If both files are exports of the same answers, name the one to read with --ratings FILE."
                    )
