"""Which participants may have answered carelessly. They are flagged, and only the user leaves anyone out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roomread.errors import InputError, unknown
from roomread.io.values import KnownIds, find_id
from roomread.lab.study.answers import Participant
from roomread.tasks.emotion.dialogues import Rating
from roomread.tasks.emotion.rating_scales import ScaleRating

# A flag compares someone with the median participant, which needs this many participants and answers.
_LEAST_PARTICIPANTS = 5
_LEAST_ANSWERS = 10
_UNFINISHED_SHARE = 0.8
_FAST_SHARE = 1 / 3
_SAME_SHARE = 0.8
_AGREEING_SHARE = 0.5
_OUTLYING_DEVIATIONS = 3 * 1.4826  # in median absolute deviations, scaled to match standard deviations
#: What a user may write to exclude someone without giving a reason.
_BARE_MARKS = ("", "x", "yes", "y", "1", "true", "exclude", "是")

#: A dialogue, an utterance's number and a task.
_Item = tuple[str, int, str]
#: One rater's choices of emotions.
_Choices = dict[_Item, list[Rating]]


@dataclass
class Screening:
    """A row of participants.csv."""

    participant: str
    answers: int
    #: The answers as a share of the median participant's, and at most 1.
    completion: float
    seconds: float | None
    checks_passed: int
    checks: int
    #: The share of their commonest answer.
    same_answer: float | None
    #: Their correlation with the other raters.
    agreement: float | None
    flags: str = ""
    #: Why the user left them out.
    excluded: str = ""


class _Centre(NamedTuple):
    median: float
    #: The median absolute deviation.
    deviation: float


class _Norms(NamedTuple):
    """What is typical of the participants. None where too few of them have a value."""

    seconds: _Centre | None
    same_answer: _Centre | None
    agreement: _Centre | None


def screen(
    people: Mapping[str, Participant], ratings: Sequence[Rating], scale_ratings: Sequence[ScaleRating]
) -> list[Screening]:
    choices: dict[str, _Choices] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        choices[rating.rater][rating.dialogue, rating.utterance, rating.task].append(rating)
    scale_values: dict[str, list[float]] = defaultdict(list)
    for scale_rating in scale_ratings:
        scale_values[scale_rating.rater].append(scale_rating.value)

    agreements = _agreement_with_the_rest(choices)
    answers_by_rater = choices if ratings else scale_values
    answer_counts = {name: len(answers_by_rater[name]) for name in people}
    usual_count = median([count for count in answer_counts.values() if count] or [1])
    screenings = []
    for name, person in people.items():
        screening = Screening(
            participant=name,
            answers=answer_counts[name],
            completion=round(min(1, answer_counts[name] / usual_count), 3),
            seconds=None if person.seconds is None else round(person.seconds, 1),
            checks_passed=sum(person.checks),
            checks=len(person.checks),
            same_answer=_same_answer_share(choices[name], scale_values[name]),
            agreement=agreements.get(name),
        )
        screenings.append(screening)

    norms = _Norms(
        seconds=_centre(screening.seconds for screening in screenings),
        same_answer=_centre(screening.same_answer for screening in screenings),
        agreement=_centre(screening.agreement for screening in screenings),
    )
    for screening in screenings:
        screening.flags = "; ".join(_flags(screening, people[screening.participant], norms))
    return screenings


def _same_answer_share(choices: _Choices, scale_values: Sequence[float]) -> float | None:
    """The commonest answer's share, among the choices or among the numbers, whichever is higher."""
    chosen_sets = []
    for ratings in choices.values():
        chosen_sets.append(frozenset((rating.emotion, rating.weight) for rating in ratings))
    kinds_of_answers: list[Sequence[Hashable]] = [chosen_sets, scale_values]
    shares = []
    for answers in kinds_of_answers:
        if len(answers) >= _LEAST_ANSWERS:
            commonest_count = max(Counter(answers).values())
            shares.append(round(commonest_count / len(answers), 3))
    return max(shares, default=None) or None


def _centre(values: Iterable[float | None]) -> _Centre | None:
    known = [value for value in values if value is not None]
    if len(known) < _LEAST_PARTICIPANTS:
        return None
    middle = median(known)
    return _Centre(middle, median(abs(value - middle) for value in known))


def _flags(screening: Screening, person: Participant, norms: _Norms) -> list[str]:
    flags = []
    if person.is_unfinished or screening.completion < _UNFINISHED_SHARE:
        flags.append("did not finish")
    elif _is_very_fast(screening, norms.seconds):
        flags.append("very fast")
    failed_checks = screening.checks - screening.checks_passed
    if failed_checks:
        flags.append(f"failed {failed_checks} of {screening.checks} attention checks")
    if _is_straight_lining(screening, norms.same_answer):
        flags.append("straight-lining")
    if _agrees_little(screening, norms.agreement):
        flags.append("low agreement with the rest")
    if person.is_spam:
        flags.append("marked as spam")
    return flags


def _is_very_fast(screening: Screening, norm: _Centre | None) -> bool:
    if norm is None or not screening.seconds:
        return False
    return screening.seconds < _FAST_SHARE * norm.median


def _is_straight_lining(screening: Screening, norm: _Centre | None) -> bool:
    most_people_do_it = norm is not None and norm.median >= _SAME_SHARE
    return (screening.same_answer or 0) >= _SAME_SHARE and not most_people_do_it


def _agrees_little(screening: Screening, norm: _Centre | None) -> bool:
    if norm is None or screening.agreement is None or screening.answers < _LEAST_ANSWERS:
        return False
    outlier_bound = norm.median - _OUTLYING_DEVIATIONS * norm.deviation
    return screening.agreement < min(_AGREEING_SHARE * norm.median, outlier_bound)


class _Weights(NamedTuple):
    """One rater's weights, with an entry for each emotion that they chose for an item."""

    item_indexes: NDArray[np.int_]
    emotion_indexes: NDArray[np.int_]
    weights: NDArray[np.float64]

    def shares(self, emotion_count: int) -> tuple[NDArray[np.int_], NDArray[np.float64]]:
        """The items that they rated, and for each a row of shares that sum to 1."""
        items, rows = np.unique(self.item_indexes, return_inverse=True)
        weights = np.zeros((len(items), emotion_count))
        np.add.at(weights, (rows, self.emotion_indexes), self.weights)
        return items, weights / weights.sum(axis=1, keepdims=True)


def _agreement_with_the_rest(choices_by_rater: Mapping[str, _Choices]) -> dict[str, float]:
    """Pearson's r between someone's shares and the mean of the others', over all utterances and chosen emotions."""
    item_indexes: dict[_Item, int] = {}
    emotion_indexes: dict[str, int] = {}
    weights_by_rater = {}
    for rater, choices in choices_by_rater.items():
        entries = []
        for item, ratings in choices.items():
            item_index = item_indexes.setdefault(item, len(item_indexes))
            for rating in ratings:
                emotion_index = emotion_indexes.setdefault(rating.emotion, len(emotion_indexes))
                entries.append((item_index, emotion_index, rating.weight))
        columns = np.array(entries).T
        weights_by_rater[rater] = _Weights(columns[0].astype(int), columns[1].astype(int), columns[2])

    # The shares are worked out twice, so that only one rater's are in memory at a time.
    totals = np.zeros((len(item_indexes), len(emotion_indexes)))
    for weights in weights_by_rater.values():
        items, shares = weights.shares(len(emotion_indexes))
        totals[items] += shares
    correlations = {}
    for rater, weights in weights_by_rater.items():
        items, shares = weights.shares(len(emotion_indexes))
        correlation = _correlation_with_mean(shares, others_total=totals[items] - shares)
        if correlation is not None:
            correlations[rater] = correlation
    return correlations


def _correlation_with_mean(shares: NDArray[np.float64], others_total: NDArray[np.float64]) -> float | None:
    other_raters = others_total.sum(axis=1, keepdims=True)
    is_rated_by_others = other_raters[:, 0] > 0.5
    if is_rated_by_others.sum() < 2:
        return None
    theirs = shares[is_rated_by_others].ravel()
    others_mean = (others_total[is_rated_by_others] / other_raters[is_rated_by_others]).ravel()
    both_vary = np.ptp(theirs) > 1e-9 and np.ptp(others_mean) > 1e-9
    if not both_vary:
        return None
    return round(float(np.corrcoef(theirs, others_mean)[0, 1]), 3)


def exclusions(
    named: Sequence[str], marked: Mapping[str, str], people: Mapping[str, Participant], flags: Mapping[str, str]
) -> dict[str, str]:
    """Who is left out, and why. `named` are from `--exclude`, as ID or ID=REASON; `marked` is the workbook's column."""
    finder = _ParticipantFinder(people, flags)
    written_reasons = dict(marked)
    for entry in named:
        ids, _, reason = entry.partition("=")
        for name in finder.find_all(ids):
            written_reasons[name] = reason.strip()

    reasons = {}
    for name, reason in written_reasons.items():
        if name not in people:
            continue
        if reason.casefold() in _BARE_MARKS:
            reason = flags.get(name) or "the researcher's decision"
        reasons[name] = reason
    return reasons


class _ParticipantFinder:
    """Finds whom `--exclude` means, by their ids or their aliases."""

    def __init__(self, people: Mapping[str, Participant], flags: Mapping[str, str]) -> None:
        self._flagged = [name for name, flag_text in flags.items() if flag_text]
        self._names_by_alias: dict[str, str] = {}
        for name, person in people.items():
            self._names_by_alias.update(dict.fromkeys(person.aliases, name))
        # Someone's own id wins over another's alias.
        self._names_by_alias.update({name: name for name in people})
        self._aliases = KnownIds(self._names_by_alias)

    def find_all(self, ids: str) -> list[str]:
        """`ids` are separated by commas, unless a comma is a part of one."""
        pieces = [ids] if ids in self._names_by_alias else ids.split(",")
        names: list[str] = []
        for piece in pieces:
            if piece.strip():
                names += self._find(piece.strip())
        return names

    def _find(self, written: str) -> Collection[str]:
        if written == "flagged" and written not in self._names_by_alias:
            return self._flagged
        try:
            alias = find_id(written, self._aliases)
        except ValueError as error:
            raise InputError(f"--exclude {written}: {error}.") from None
        if alias is None:
            names = list(dict.fromkeys(self._names_by_alias.values()))
            raise InputError(f"--exclude: {unknown('participant', written, names[:300])}")
        return [self._names_by_alias[alias]]
