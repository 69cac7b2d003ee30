"""All of a study's ratings, from the answers in its sheets."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from roomread.errors import InputError
from roomread.io import Row
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet
from roomread.io.values import whole_number
from roomread.lab.study.answers import Participant, RatedItem, RaterAnswer, SheetRatings
from roomread.lab.study.rating_files.attention import who_passed
from roomread.lab.study.rating_files.ranges import scales_of, subtract_slider_floor
from roomread.lab.study.vocabulary import SLIDERS, Vocabulary
from roomread.tasks.emotion.dialogues import Key, Rating, read_ratings
from roomread.tasks.emotion.labels import Labels
from roomread.tasks.emotion.rating_scales import Scale, ScaleRating, read_scale_ratings


@dataclass
class StudyRatings:
    emotions: list[Rating] = field(default_factory=list)
    on_scales: list[ScaleRating] = field(default_factory=list)
    scales: dict[str, Scale] = field(default_factory=dict)
    participants: dict[str, Participant] = field(default_factory=dict)

    def without(self, raters: Collection[str]) -> "StudyRatings":
        return StudyRatings(
            emotions=[rating for rating in self.emotions if rating.rater not in raters],
            on_scales=[rating for rating in self.on_scales if rating.rater not in raters],
            scales=self.scales,
            participants={name: person for name, person in self.participants.items() if name not in raters},
        )


def gather(
    sheets: Sequence[SheetRatings],
    utterances: Collection[Key],
    vocabulary: Vocabulary,
    problems: Problems,
    remarks: list[str],
) -> StudyRatings:
    subtract_slider_floor(sheets, vocabulary, remarks)
    _check_raters_apart(sheets)

    scale_named = functools.cache(vocabulary.scale)
    emotion_answers = []
    scale_answers = []
    for sheet in sheets:
        for answer in sheet.answers:
            if answer.value and scale_named(answer.name):
                scale_answers.append(answer)
            else:
                emotion_answers.append(answer)

    scales = scales_of(scale_answers, vocabulary, remarks)
    repeats: list[str] = []
    emotion_rows = _as_rows(emotion_answers, name_column="emotion", value_column="weight")
    emotions = read_ratings(emotion_rows, utterances, vocabulary.labels, problems, repeats)
    scale_rows = _as_rows(scale_answers, name_column="scale", value_column="value")
    on_scales = read_scale_ratings(scale_rows, utterances, scales, problems)

    if repeats:
        remarks.append(
            f"{len(repeats)} choices are a rater's second of the same emotion for one utterance, as at {repeats[0]}. "
            "A rater's trials are pooled, and count as one person. If these are different people, give each their "
            "own id."
        )
    for name in vocabulary.declared_scales:
        if name not in scales and name != SLIDERS:
            remarks.append(
                f"No column holds ratings of {name}. Its name must be in their headers, as in 'porch-1 {name}'."
            )
    participants = _merged_participants(sheets)
    _decide_checks(participants.values(), vocabulary.labels)
    return StudyRatings(emotions, on_scales, scales, participants)


def _as_rows(answers: Iterable[RaterAnswer], *, name_column: str, value_column: str) -> Iterator[Row]:
    """The answers as the rows of a dataset's own file, so that the same reader checks them."""
    for answer in answers:
        cells = {
            "dialogue": answer.item.dialogue,
            "utterance": answer.item.utterance,
            "task": answer.item.task,
            "rater": answer.rater,
            name_column: answer.name,
            value_column: answer.value,
        }
        yield Row(answer.place, cells)


def _check_raters_apart(sheets: Sequence[SheetRatings]) -> None:
    """Refuse two files that both number their participants from 1, which would pool different people."""
    sheet_counts: Counter[str] = Counter()
    for sheet in sheets:
        sheet_counts.update(sheet.participants.keys())
    in_several_sheets = {rater for rater, count in sheet_counts.items() if count > 1}
    if not in_several_sheets:
        return

    first_answers: dict[tuple[RatedItem, str, str], tuple[Sheet, str]] = {}
    for ratings in sheets:
        for answer in ratings.answers:
            if answer.rater not in in_several_sheets:
                continue
            measure = answer.name if answer.value else ""
            question = (answer.item, answer.rater, measure)
            first_sheet, first_place = first_answers.setdefault(question, (ratings.sheet, answer.place))
            if first_sheet is not ratings.sheet:
                raise InputError(
                    f"{answer.place}: {answer.rater!r} has rated this utterance at {first_place} too. If these are "
                    "different people, give them different ids, or name a column of ids with --column rater=NAME. "
                    "If both files are exports of the same answers, name the one to read with --ratings FILE."
                )


def _merged_participants(sheets: Sequence[SheetRatings]) -> dict[str, Participant]:
    """One record for each participant, who may have a file for each part of a study."""
    people: dict[str, Participant] = {}
    for sheet in sheets:
        for written_id, person in sheet.participants.items():
            name = _rater_id(written_id)
            if name in people:
                _merge_into(people[name], person)
            elif name:
                people[name] = person
    return people


def _rater_id(written: str) -> str:
    try:
        return whole_number(written.removeprefix("'"))
    except ValueError:
        return written


def _merge_into(person: Participant, other: Participant) -> None:
    person.aliases |= other.aliases
    person.checks += other.checks
    person.undecided_checks += other.undecided_checks
    seconds = (person.seconds or 0) + (other.seconds or 0)
    person.seconds = seconds or None
    person.is_unfinished |= other.is_unfinished
    person.is_spam |= other.is_spam


def _decide_checks(people: Iterable[Participant], labels: Labels) -> None:
    respondents: dict[str, list[Participant]] = defaultdict(list)
    answers: dict[str, list[str]] = defaultdict(list)
    for person in people:
        for check in person.undecided_checks:
            respondents[check.question].append(person)
            answers[check.question].append(check.answer)
    for question in respondents:
        passes = who_passed(question, answers[question], labels)
        for person, has_passed in zip(respondents[question], passes, strict=True):
            person.checks.append(has_passed)
