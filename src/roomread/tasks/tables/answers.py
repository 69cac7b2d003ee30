"""A table's options and answers, in the forms that benchmarks write them."""

import functools
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from roomread.errors import InputError
from roomread.io import Row
from roomread.io.grids import cell_text
from roomread.io.values import read_list, whole_number

LETTERS = string.ascii_uppercase

_LETTERED = re.compile(r"(?s)(?:\(([A-Za-z])\)|([A-Za-z])[.):：])\s*(.*)")
# "1,000" is a thousand, and no index.
_INDEX = re.compile(r"\d{1,2}(?!,000$)(?:[.,]0*)?", re.ASCII)
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "是", "对"), True)
_TRUTH |= dict.fromkeys(("0", "0.0", "false", "no", "否", "不是", "错"), False)
_OPTIONS_REMEDY = 'write a list such as ["glad", "sad"], or give each option a column: A, B and so on'


class Question(NamedTuple):
    """A table's row, with the options that were read from it."""

    row: Row
    options: Sequence[str]


#: The positions of a question's right options. Empty where its answer cannot be read.
_Positions = list[int]


def options_in_cell(text: str) -> list[str]:
    """The options in one cell. Raises ValueError with the remedy."""
    options = read_list(text)
    if isinstance(options, dict):
        by_letter = {str(key).strip(" ().").upper(): option for key, option in options.items()}
        if sorted(by_letter) != list(LETTERS[: len(options)]):
            raise ValueError("name the options of a mapping A, B and so on")
        options = [by_letter[letter] for letter in sorted(by_letter)]
    if options is None:
        options = text.split("\n")
        if _without_letters(options) == options:
            raise ValueError(_OPTIONS_REMEDY)
    if any(isinstance(option, list | tuple | dict) for option in options):
        raise ValueError(_OPTIONS_REMEDY)
    return tidy_options([cell_text(option) for option in options])


def tidy_options(cells: Sequence[str | None]) -> list[str]:
    """Remove empty options at the end, and letters at the start of each option. Raises ValueError."""
    options = [(cell or "").strip() for cell in cells]
    while options and not options[-1]:
        options.pop()
    if "" in options[: len(LETTERS)]:
        raise ValueError(f"option {LETTERS[options.index('')]} is empty; fill it in")
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"give from 2 to {len(LETTERS)} options")
    return _without_letters(options)


def _without_letters(options: list[str]) -> list[str]:
    """The options without their letters, if they start with A, B, C and so on. Otherwise they stay as they are."""
    letters = ""
    texts = []
    for option in options:
        match = _LETTERED.fullmatch(option.strip())
        if match is None or not match[3]:
            return options
        letters += match[1] or match[2]
        texts.append(match[3])
    return texts if LETTERS.startswith(letters.upper()) else options


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。")


def _by_letter(answer: str, options: Sequence[str]) -> _Positions:
    """A letter, which its option's text may follow."""
    if len(answer) == 1:
        answer += "."
    match = _LETTERED.fullmatch(answer)
    if match is None:
        return []
    letter = match[1] or match[2]
    position = LETTERS.index(letter.upper())
    if position >= len(options):
        return []
    text = _plain(match[3])
    return [position] if text in ("", _plain(options[position])) else []


def _by_text(answer: str, options: Sequence[str]) -> _Positions:
    """Match the answer by its text. If two options have that text, both are right."""
    exact = [position for position, option in enumerate(options) if option == answer]
    return exact or [position for position, option in enumerate(options) if _plain(option) == _plain(answer)]


def _by_index(answer: str, options: Sequence[str], *, first: int) -> _Positions:
    if not _INDEX.fullmatch(answer):
        return []
    position = int(whole_number(answer)) - first
    return [position] if 0 <= position < len(options) else []


def _by_truth(answer: str, options: Sequence[str]) -> _Positions:
    """1 or true is the option Yes, and 0 or false the option No."""
    truths = [_TRUTH.get(_plain(option)) for option in options]
    wanted = _TRUTH.get(_plain(answer))
    has_both = truths.count(True) == truths.count(False) == 1
    has_numbers = any(_plain(option)[:1].isdigit() for option in options)
    if wanted is None or has_numbers or not has_both:
        return []
    return [truths.index(wanted)]


def _by_letter_or_text(answer: str, options: Sequence[str]) -> _Positions:
    by_letter = _by_letter(answer, options)
    by_text = _by_text(answer, options)
    if by_letter and by_text and by_letter[0] not in by_text:
        return []
    return by_letter or by_text


_ReadAnswer = Callable[[str, Sequence[str]], _Positions]


class _Form(NamedTuple):
    read: _ReadAnswer
    meaning: str


#: The ways to read the answer column, which `--set answers` chooses among.
FORMS: Mapping[str, _Form] = {
    "letter": _Form(_by_letter, "a letter"),
    "text": _Form(_by_text, "an option's text"),
    "from_0": _Form(functools.partial(_by_index, first=0), "an index that starts at 0"),
    "from_1": _Form(functools.partial(_by_index, first=1), "an index that starts at 1"),
    "truth": _Form(_by_truth, "a truth value"),
}


def right_options(questions: Sequence[Question], form: str) -> list[_Positions]:
    """Each question's right positions, or none without an answer. One form must fit the whole column."""
    answered = {index: question for index, question in enumerate(questions) if question.row.text("answer")}
    if not answered:
        questions[0].row.require("answer")
    positions = _read_in_one_form(list(answered.values()), form)
    positions_by_index = dict(zip(answered, positions, strict=True))
    return [positions_by_index.get(index, []) for index in range(len(questions))]


def _read_in_one_form(questions: Sequence[Question], form: str) -> list[_Positions]:
    answers = [question.row.text("answer") for question in questions]

    def read_all(read: _ReadAnswer) -> list[_Positions]:
        return [read(answer, question.options) for answer, question in zip(answers, questions, strict=True)]

    readings = {name: read_all(FORMS[name].read) for name in FORMS if form in (name, "auto")}
    fitting_forms = [name for name, reading in readings.items() if all(reading)]
    if fitting_forms:
        first_form, *other_forms = fitting_forms
        for other_form in other_forms:
            _check_forms_agree(questions, readings, first_form, other_form)
        return readings[first_form]
    if form == "auto":
        mixed_reading = read_all(_by_letter_or_text)
        if all(mixed_reading):
            return mixed_reading
    raise _no_form_fits(questions, readings)


def _check_forms_agree(
    questions: Sequence[Question], readings: Mapping[str, Sequence[_Positions]], form: str, other_form: str
) -> None:
    for question, positions, other_positions in zip(questions, readings[form], readings[other_form], strict=True):
        if positions[0] == other_positions[0]:
            continue
        option = question.options[positions[0]]
        other_option = question.options[other_positions[0]]
        raise question.row.error(
            f"the answer {question.row.text('answer')!r} could be {FORMS[form].meaning} ({option!r:.60}) or "
            f"{FORMS[other_form].meaning} ({other_option!r:.60}), and no other row tells which. "
            f"Give --set answers={form} or --set answers={other_form}."
        )


def _no_form_fits(questions: Sequence[Question], readings: Mapping[str, list[_Positions]]) -> InputError:
    """An error for the first answer that the best form cannot read."""
    best_form = min(readings, key=lambda name: readings[name].count([]))
    reading = readings[best_form]
    row, options = questions[reading.index([])]
    listed = "; ".join(f"{letter}. {option[:40]}" for letter, option in zip(LETTERS, options, strict=False))
    is_form_known = any(reading) or len(readings) == 1
    read_as = f", read as {FORMS[best_form].meaning}" if is_form_known else ""
    return row.error(
        f"the answer {row.get('answer')[:100]!r} is not among its options ({listed}){read_as}. Fix the row, or say "
        f"how answers are written with --set answers={'|'.join(FORMS)}, or where with --set columns=answer=THEIRS."
    )
