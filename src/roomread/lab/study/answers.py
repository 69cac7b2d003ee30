"""The common form of all rating files: single answers, and facts about the participants."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from roomread.errors import InputError
from roomread.io import plain_name
from roomread.io.notation import AmbiguousNumber
from roomread.io.sheets import Sheet
from roomread.tasks.emotion.dialogues import task_in
from roomread.tasks.emotion.labels import Labels
from roomread.tasks.emotion.rating_scales import USUAL, Scale, rating_number

#: What `--scale` calls the sliders on which each emotion is rated.
EMOTIONS = "emotions"
ATTENTION = re.compile(
    r"(?i)attention|(?<![a-z])(?:attn|catch|imc)(?![a-z])|注意力"
    r"|please (?:select|choose|pick) \W?\w+\W?(?: (?:for|on) this \w+| here)?\W*(?:</\w+>)?$"
)

_NO_ANSWER = frozenset(("", "na", "n/a", "nan", "-", "-99", "(空)", "(跳过)", "null", "undefined", "[]"))
_SAMPLED_CELLS = 1000


class RaterAnswer(NamedTuple):
    """A choice of emotions; or with a `value`, the number that was given to one emotion or on one scale."""

    place: str
    dialogue: str
    utterance: str
    task: str
    rater: str
    name: str
    value: str = ""


@dataclass
class Participant:
    #: Other names that they go by, such as a Prolific id.
    aliases: set[str] = field(default_factory=set)
    seconds: float | None = None
    #: As the survey tool marks them.
    is_unfinished: bool = False
    is_spam: bool = False
    #: Whether each attention check was passed.
    checks: list[bool] = field(default_factory=list)
    #: Each attention check's answer, where the file does not say what is right. That is decided from all files
    #: together.
    open_checks: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class SheetRatings:
    """The ratings that were read from one sheet."""

    sheet: Sheet
    shape: str
    answers: list[RaterAnswer] = field(default_factory=list)
    #: The headers that were read, by their role, and the headers that were ignored.
    taken: dict[str, list[str]] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)
    #: Empty where the raters are only counted.
    participants: dict[str, Participant] = field(default_factory=dict)
    #: Whether each rater gives several emotions a number on a slider.
    has_sliders: bool = False
    #: Whether it has one emotion for each stimulus and no rater, as a list of intended emotions has.
    may_be_intended: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """The emotions and the scales that a study's headers and cells can name."""

    labels: Labels
    declared: Mapping[str, Scale]

    @functools.cached_property
    def _scales(self) -> dict[str, str]:
        usual = {word: name for name, (*_, chinese) in USUAL.items() for word in (name, *chinese)}
        return usual | {name: name for name in self.declared if name != EMOTIONS}

    def scale(self, name: str) -> str | None:
        return self._scales.get(plain_name(name))

    def scale_within(self, text: str) -> str | None:
        words = f"_{plain_name(text)}_"
        found = {name for word, name in self._scales.items() if (f"_{word}_" if word.isascii() else word) in words}
        return found.pop() if len(found) == 1 else None

    def ending_emotion(self, text: str) -> str | None:
        """The emotion that ends a header or a question, as in `How much? - Anger`."""
        return self.labels.find(re.split(r"[-–—_:：\[(（\s]+", text.strip(" ])）.。'\"”"))[-1].lstrip("'\"“"))

    def is_answer(self, cell: str | None) -> bool:
        word = (cell or "").strip().casefold()
        # PsychoPy writes None for no answer, and a study may have it as a label.
        return word not in _NO_ANSWER and (word != "none" or bool(self.labels.find(word)))

    def sample(self, cells: Sequence[str]) -> list[str]:
        answers = [cell for cell in cells if cell]
        return [cell.strip() for cell in answers[:: len(answers) // _SAMPLED_CELLS + 1] if self.is_answer(cell)]

    def holds_emotions(self, cells: Sequence[str]) -> bool:
        """Whether most of a column's answers name emotions. The others are then reported as typing errors."""
        counts = Counter(self.sample(cells))
        known = sum(count for cell, count in counts.items() if self.labels.are_in(cell))
        return bool(counts) and known >= counts.total() / 2

    def holds_numbers(self, cells: Sequence[str]) -> bool:
        counts = Counter(self.sample(cells))
        numbers = sum(n for cell, n in counts.items() if is_number(cell) and not self.labels.are_in(cell))
        return bool(counts) and numbers > counts.total() / 2

    def passed(self, answers: Sequence[str], asked: str) -> list[bool]:
        """Who passed an attention check.

        The right answer is the emotion that the check names, or else the commonest answer.
        """
        words = re.split(r"(?i)select|choose|pick|click|选择|选", asked)[1:]
        named = [label for word in re.findall(r"\w+", " ".join(words[-1:])) if (label := self.labels.find(word))]
        given = [self.labels.find(answer) or plain_name(answer) for answer in answers]
        wanted = named[0] if named and any(map(self.labels.find, answers)) else Counter(given).most_common(1)[0][0]
        return [each == wanted for each in given]


@functools.lru_cache(maxsize=4096)
def number_in(cell: str) -> float | None:
    try:
        return rating_number(cell)
    except ValueError:
        return None


@functools.lru_cache(maxsize=4096)
def is_number(cell: str) -> bool:
    """Whether a cell holds a number, even one whose value only its column can tell."""
    try:
        rating_number(cell)
    except ValueError as error:
        return isinstance(error, AmbiguousNumber)
    return True


def sheet_task(sheet: Sheet) -> str | None:
    return task_in(sheet.title) or task_in(sheet.path.stem)


def anonymous(sheet: Sheet, number: object = "") -> str:
    return " ".join(filter(None, (sheet.path.stem, sheet.title, str(number))))


def without_floor(read: Sequence[SheetRatings], vocabulary: Vocabulary, remarks: list[str]) -> None:
    """Subtract a slider's lowest point from its ratings, since 1 on a slider from 1 to 7 means "not at all"."""
    declared = vocabulary.declared.get(EMOTIONS)
    weighted = [each for each in read if each.has_sliders or (declared and any(a.value for a in each.answers))]
    numbers = [a for each in weighted for a in each.answers if a.value and not vocabulary.scale(a.name)]
    if declared and not numbers:
        raise InputError(f"--scale {EMOTIONS} has no effect, since no file gives each emotion a number. Leave it out.")
    floor = declared.low if declared else _floor_of(numbers)
    if floor and not declared:
        remarks.append(
            f'The sliders are taken to start at {floor:g}, which means "not at all" and is no vote. '
            f"If they start elsewhere, give --scale {EMOTIONS}=LOW:HIGH."
        )

    def lowered(answer: RaterAnswer) -> RaterAnswer:
        if not answer.value or vocabulary.scale(answer.name) or (number := number_in(answer.value)) is None:
            return answer
        if declared and not declared.low <= number <= declared.high:
            raise InputError(
                f"{answer.place}: {answer.value} is not from {declared.low:g} to {declared.high:g}. "
                f"Fix it, or --scale {EMOTIONS}."
            )
        return answer._replace(value=f"{number - floor:g}")

    for each in weighted:
        each.answers = list(map(lowered, each.answers))


def _floor_of(answers: Sequence[RaterAnswer]) -> float:
    given: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for answer in answers:
        if (number := number_in(answer.value)) is not None:
            given[answer[1:5]].append(number)
    lowest = min((min(own) for own in given.values()), default=0)
    several = [own for own in given.values() if len(own) > 1]
    are_shares = len({round(sum(own)) for own in several} | {100}) == 1
    if lowest < 1 or are_shares:
        return 0
    if lowest == 1 and Counter(map(len, given.values())).most_common(1)[0][0] > 1:
        return 1
    raise InputError(
        f"{answers[0].place}: the emotions are rated with numbers, of which the lowest is {lowest:g}, so it is not "
        f'known which means "not at all". Give the scale, as in --scale {EMOTIONS}=1:7 or --scale {EMOTIONS}=0:100.'
    )


def scales_of(answers: Iterable[RaterAnswer], vocabulary: Vocabulary, remarks: list[str]) -> dict[str, Scale]:
    """A scale that is not declared gets the narrowest usual range that holds the ratings on all such scales."""
    written: dict[str, set[str]] = defaultdict(set)
    for answer in answers:
        written[answer.name].add(answer.value)
    values = {name: [n for n in map(number_in, own) if n is not None] or [1.0] for name, own in written.items()}
    scales = {name: vocabulary.declared[name] for name in values if name in vocabulary.declared}
    ranges = ((0, 1), (1, 5), (1, 7), (1, 9), (1, 10), (0, 4), (0, 6), (0, 8), (0, 10), (0, 100))
    ranges += tuple((-n, n) for n in (1, 2, 3, 4, 5, 10, 50, 100))  # type: ignore[assignment]
    for name in (name for name in values if name not in vocabulary.declared):
        alike = (
            own
            for other, own in values.items()
            if other not in vocabulary.declared and (min(own) < 0) == (min(values[name]) < 0)
        )
        lowest, highest = min(every := [number for own in alike for number in own]), max(every)
        low, high = next((each for each in ranges if each[0] <= lowest and highest <= each[1]), (lowest, highest + 1))
        scales[name] = Scale.of(name, low, high)
        remarks.append(
            f"{name} is taken to run from {low:g} ({scales[name].low_label}) to {high:g} ({scales[name].high_label}), "
            f"and a model is asked on that scale. If yours differs, give --scale {name}=LOW:HIGH."
        )
    return scales
