"""A table's options and answers, in the forms that benchmarks write them."""

import re
import string
from collections.abc import Callable, Mapping, Sequence

from roomread.errors import InputError
from roomread.io import Row
from roomread.io.grids import cell_text
from roomread.io.values import read_list, whole_number

LETTERS = string.ascii_uppercase

_LETTERED = re.compile(r"(?s)(?:\(([A-Za-z])\)|([A-Za-z])[.):：])\s*(.*)")
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "是", "对"), True)
_TRUTH |= dict.fromkeys(("0", "0.0", "false", "no", "否", "不是", "错"), False)
_OPTIONS_REMEDY = 'write a list such as ["glad", "sad"], or give each option a column: A, B and so on'


def options_in_cell(text: str) -> list[str]:
    """The options in one cell. Raises ValueError with the remedy."""
    value = read_list(text)
    if isinstance(value, dict):
        by_letter = {str(key).strip(" ().").upper(): each for key, each in value.items()}
        if sorted(by_letter) != list(LETTERS[: len(value)]):
            raise ValueError("name the options of a mapping A, B and so on")
        value = [by_letter[letter] for letter in sorted(by_letter)]
    if value is None:
        value = text.split("\n")
        if _without_letters(value) == value:
            raise ValueError(_OPTIONS_REMEDY)
    if any(isinstance(each, list | tuple | dict) for each in value):
        raise ValueError(_OPTIONS_REMEDY)
    return tidy_options([cell_text(each) for each in value])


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
    found = [match for option in options if (match := _LETTERED.fullmatch(option.strip())) and match[3]]
    is_lettered = len(found) == len(options) and LETTERS.startswith("".join(m[1] or m[2] for m in found).upper())
    return [match[3] for match in found] if is_lettered else options


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。")


def _by_letter(answer: str, options: Sequence[str]) -> list[int]:
    if not (match := _LETTERED.fullmatch(f"{answer}." if len(answer) == 1 else answer)):
        return []
    at = LETTERS.index((match[1] or match[2]).upper())
    return [at] if at < len(options) and _plain(match[3]) in ("", _plain(options[at])) else []


def _by_text(answer: str, options: Sequence[str]) -> list[int]:
    """Match the answer by its text. If two options have that text, both are right."""
    exact = [at for at, option in enumerate(options) if option == answer]
    return exact or [at for at, option in enumerate(options) if _plain(option) == _plain(answer)]


def _by_index(first: int) -> Callable[[str, Sequence[str]], list[int]]:
    def read(answer: str, options: Sequence[str]) -> list[int]:
        number = whole_number(answer) if re.fullmatch(r"\d{1,2}(?!,000$)(?:[.,]0*)?", answer, re.ASCII) else "-1"
        return [int(number) - first] if 0 <= int(number) - first < len(options) else []

    return read


def _by_truth(answer: str, options: Sequence[str]) -> list[int]:
    """1 or true is the option Yes, and 0 or false the option No."""
    truths = [_TRUTH.get(_plain(option)) for option in options]
    wanted = _TRUTH.get(_plain(answer))
    has_both = truths.count(True) == truths.count(False) == 1
    are_words = not any(_plain(option)[:1].isdigit() for option in options)
    return [truths.index(wanted)] if wanted is not None and has_both and are_words else []


def _by_letter_or_text(answer: str, options: Sequence[str]) -> list[int]:
    letter, text = _by_letter(answer, options), _by_text(answer, options)
    return [] if letter and text and letter[0] not in text else letter or text


#: The ways to read the answer column, which `--set answers` chooses among.
FORMS: Mapping[str, Callable[[str, Sequence[str]], list[int]]] = {
    "letter": _by_letter,
    "text": _by_text,
    "from_0": _by_index(0),
    "from_1": _by_index(1),
    "truth": _by_truth,
}
_MEANINGS = {
    "letter": "a letter",
    "text": "an option's text",
    "from_0": "an index that starts at 0",
    "from_1": "an index that starts at 1",
    "truth": "a truth value",
}


def right_options(rows: Sequence[Row], options: Sequence[Sequence[str]], form: str) -> list[list[int]]:
    """Each row's right positions, or none without an answer. One form must fit the whole column."""
    given = [at for at, row in enumerate(rows) if row.text("answer")]
    if not given:
        rows[0].require("answer")
    positions = _in_one_form([rows[at] for at in given], [options[at] for at in given], form)
    by_row = dict(zip(given, positions, strict=True))
    return [by_row.get(at, []) for at in range(len(rows))]


def _in_one_form(rows: Sequence[Row], options: Sequence[Sequence[str]], form: str) -> list[list[int]]:
    answers = [row.text("answer") for row in rows]
    loaded_runs = {name: list(map(read, answers, options)) for name, read in FORMS.items() if form in (name, "auto")}
    fitting = {name: found for name, found in loaded_runs.items() if all(found)}
    if not fitting and form == "auto" and all(mixed := list(map(_by_letter_or_text, answers, options))):
        return mixed
    if not fitting:
        raise _no_fit(rows, options, loaded_runs)
    (name, first), *others = fitting.items()
    for other, found in others:
        if (at := next((at for at, own in enumerate(first) if own[0] != found[at][0]), None)) is not None:
            raise rows[at].error(
                f"the answer {answers[at]!r} could be {_MEANINGS[name]} ({options[at][first[at][0]]!r:.60}) or "
                f"{_MEANINGS[other]} ({options[at][found[at][0]]!r:.60}), and no other row tells which. "
                f"Give --set answers={name} or --set answers={other}."
            )
    return first


def _no_fit(
    rows: Sequence[Row], options: Sequence[Sequence[str]], loaded_runs: Mapping[str, Sequence[Sequence[int]]]
) -> InputError:
    name, found = max(loaded_runs.items(), key=lambda pair: sum(map(bool, pair[1])))
    at = next(at for at, own in enumerate(found) if not own)
    listed = "; ".join(f"{letter}. {option[:40]}" for letter, option in zip(LETTERS, options[at], strict=False))
    how = f", read as {_MEANINGS[name]}" if any(found) or len(loaded_runs) == 1 else ""
    return rows[at].error(
        f"the answer {rows[at].get('answer')[:100]!r} is not among its options ({listed}){how}. Fix the row, or say "
        f"how answers are written with --set answers={'|'.join(FORMS)}, or where with --set columns=answer=THEIRS."
    )
