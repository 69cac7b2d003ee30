"""Where a study's sliders and scales start and end, when its files do not say."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from roomread.errors import InputError
from roomread.lab.study.answers import RatedItem, RaterAnswer, SheetRatings, number_in
from roomread.lab.study.vocabulary import SLIDERS, Vocabulary
from roomread.tasks.emotion.rating_scales import Scale


class _Range(NamedTuple):
    low: float
    high: float


#: The first that holds all the ratings is taken.
_USUAL_RANGES = (
    _Range(0, 1),
    *(_Range(1, high) for high in (5, 7, 9, 10)),
    *(_Range(0, high) for high in (4, 6, 8, 10, 100)),
    *(_Range(-high, high) for high in (1, 2, 3, 4, 5, 10, 50, 100)),
)


def subtract_slider_floor(sheets: Sequence[SheetRatings], vocabulary: Vocabulary, remarks: list[str]) -> None:
    """Subtract a slider's lowest point from its ratings, since 1 on a slider from 1 to 7 means "not at all"."""

    def is_on_slider(answer: RaterAnswer) -> bool:
        return bool(answer.value) and not vocabulary.scale(answer.name)

    declared = vocabulary.declared_scales.get(SLIDERS)
    # Once the user has declared sliders, every number for an emotion is from one.
    slider_sheets = [sheet for sheet in sheets if sheet.has_sliders or declared]
    slider_answers = []
    for sheet in slider_sheets:
        slider_answers += [answer for answer in sheet.answers if is_on_slider(answer)]
    if declared and not slider_answers:
        raise InputError(f"--scale {SLIDERS} has no effect, since no file gives each emotion a number. Leave it out.")

    floor = declared.low if declared else _likely_floor(slider_answers)
    if floor and not declared:
        remarks.append(
            f'The sliders are taken to start at {floor:g}, which means "not at all" and is no vote. '
            f"If they start elsewhere, give --scale {SLIDERS}=LOW:HIGH."
        )
    for sheet in slider_sheets:
        for index, answer in enumerate(sheet.answers):
            if is_on_slider(answer):
                sheet.answers[index] = _above_floor(answer, floor, declared)


def _above_floor(answer: RaterAnswer, floor: float, declared: Scale | None) -> RaterAnswer:
    number = number_in(answer.value)
    if number is None:  # This is reported with its row when the ratings are read.
        return answer
    if declared and not declared.low <= number <= declared.high:
        raise InputError(
            f"{answer.place}: {answer.value} is not from {declared.low:g} to {declared.high:g}. "
            f"Fix it, or --scale {SLIDERS}."
        )
    return answer._replace(value=f"{number - floor:g}")


def _likely_floor(answers: Sequence[RaterAnswer]) -> float:
    numbers_by_trial: dict[tuple[RatedItem, str], list[float]] = defaultdict(list)
    for answer in answers:
        number = number_in(answer.value)
        if number is not None:
            numbers_by_trial[answer.item, answer.rater].append(number)
    trials = numbers_by_trial.values()

    lowest = min((min(numbers) for numbers in trials), default=0)
    are_percentages = all(round(sum(numbers)) == 100 for numbers in trials if len(numbers) > 1)
    if lowest < 1 or are_percentages:
        return 0
    usual_slider_count, _ = Counter(len(numbers) for numbers in trials).most_common(1)[0]
    if lowest == 1 and usual_slider_count > 1:
        return 1
    raise InputError(
        f"{answers[0].place}: the emotions are rated with numbers, of which the lowest is {lowest:g}, so it is not "
        f'known which means "not at all". Give the scale, as in --scale {SLIDERS}=1:7 or --scale {SLIDERS}=0:100.'
    )


def scales_of(answers: Iterable[RaterAnswer], vocabulary: Vocabulary, remarks: list[str]) -> dict[str, Scale]:
    """A scale that is not declared gets the narrowest usual range that holds the ratings on all such scales.

    Scales with negative ratings and scales without are taken apart.
    """
    cells_by_scale: dict[str, set[str]] = defaultdict(set)
    for answer in answers:
        cells_by_scale[answer.name].add(answer.value)
    scales = {}
    rated_ranges = {}
    for name, cells in cells_by_scale.items():
        if name in vocabulary.declared_scales:
            scales[name] = vocabulary.declared_scales[name]
        else:
            rated_ranges[name] = _range_of(cells)

    for name, rated_range in rated_ranges.items():
        is_signed = rated_range.low < 0
        alike = [other for other in rated_ranges.values() if (other.low < 0) == is_signed]
        low, high = _usual_range_around(min(other.low for other in alike), max(other.high for other in alike))
        scale = Scale.of(name, low, high)
        scales[name] = scale
        remarks.append(
            f"{name} is taken to run from {low:g} ({scale.low_label}) to {high:g} ({scale.high_label}), "
            f"and a model is asked on that scale. If yours differs, give --scale {name}=LOW:HIGH."
        )
    return scales


def _range_of(cells: Iterable[str]) -> _Range:
    numbers = [number_in(cell) for cell in cells]
    readable = [number for number in numbers if number is not None]
    return _Range(min(readable, default=1.0), max(readable, default=1.0))


def _usual_range_around(lowest: float, highest: float) -> _Range:
    for usual in _USUAL_RANGES:
        if usual.low <= lowest and highest <= usual.high:
            return usual
    return _Range(lowest, highest + 1)
