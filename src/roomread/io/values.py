"""Numbers, ids, lists and paths, as spreadsheets and other systems write them."""

import ast
import functools
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any

from roomread.io.notation import plain_number, readings
from roomread.io.text import MOST_NESTING, is_nested_beyond

_QUOTED = re.compile(r"""(?s)'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
#: A whole number with three decimals, or with a separator of thousands.
ONE_OR_A_THOUSAND = re.compile(r"[1-9]\d?\d?[.,]000", re.ASCII)
_WITH_THOUSANDS = re.compile(r"[1-9]\d?\d?([.,])\d{3}(?:\1\d{3}){0,6}", re.ASCII)
_SCIENTIFIC = re.compile(r"\d(?:[.,](?P<decimals>\d{1,30}))?[eE]\+(?P<exponent>\d{1,3})", re.ASCII)
_NUMBER = re.compile(r"(?P<number>[+-]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][+-]?\d{1,3})?)\s*(?P<percent>%?)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00|\d\d?[-. ][A-Z][a-z]{2}|[A-Z][a-z]{2}[-. ]\d\d?")
_FORMULA_ERRORS = ("#NAME?", "#REF!", "#VALUE!")
_AS_TEXT = "format the column as text and enter it again"
# Excel writes a truth value in the language of its menus.
_TRUTH = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина"), "true"),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar", "ложь"), "false"),
}


def clip_path(written: str) -> PurePosixPath:
    """A clip's path as an annotation gives it, from any system."""
    return PurePosixPath(written.replace("\\", "/"))


def whole_number(text: str) -> str:
    """An id that may have been written as `12.0`, `12,0` or `1.20e+01`. Any other text is left as it is.

    Raises ValueError for one whose last digits are lost, as in `6.1E+09`, and for `1,000`.
    """
    if ONE_OR_A_THOUSAND.fullmatch(text):
        text = plain_number(text)
    scientific = _SCIENTIFIC.fullmatch(text)
    if scientific:
        if len(scientific["decimals"] or "") < int(scientific["exponent"]):
            raise ValueError(f"a spreadsheet has rounded it; {_AS_TEXT}")
        text = f"{Decimal(text.replace(',', '.')):f}"
    match = re.fullmatch(r"(\d+)[.,]0*", text, re.ASCII)
    return match[1] if match else text


def parse_count(text: str, remedy: str) -> int:
    """A whole number from 0. Raises ValueError with `remedy` for any other text."""
    digits = whole_number(text)
    if not re.fullmatch(r"\d{1,9}", digits):
        raise ValueError(remedy)
    return int(digits)


class KnownIds(Collection[str]):
    """Ids with an index for `find_id`, so that a table's rows do not each go through them all."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = dict.fromkeys(ids)

    def __contains__(self, item: object) -> bool:
        return item in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def like(self, written: str) -> list[str]:
        """The ids that differ from this one only in their case or their leading zeros."""
        return sorted(self._index.get(_loosely(written), ()))

    @functools.cached_property
    def _index(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for item in self._ids:
            index[_loosely(item)].append(item)
        return index


def _loosely(text: str) -> str:
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return text.casefold()


def find_id(written: str, known: Collection[str]) -> str | None:
    """The id that a cell means, whatever a spreadsheet did to its zeros or its case. Raises ValueError if unclear.

    To look up many cells, give the same `KnownIds` each time.
    """
    # An apostrophe is how a spreadsheet keeps an id such as -35BPX from becoming a formula.
    for spelling in (written, written.removeprefix("'")):
        if spelling in known:
            return spelling
    if _DATE.fullmatch(written):
        raise ValueError(f"a spreadsheet has turned it into a date; {_AS_TEXT}")
    if written in _FORMULA_ERRORS:
        raise ValueError(f"a spreadsheet has taken it for a formula; {_AS_TEXT}")
    # `1,000` may be the id 1 or 1000.
    spellings = readings(written).values() if _WITH_THOUSANDS.fullmatch(written) else [written]
    numbers = set(map(whole_number, spellings))
    indexed = known if isinstance(known, KnownIds) else KnownIds(known)
    matches: set[str] = set()
    for number in numbers:
        if number in known:
            matches.add(number)
        else:
            matches.update(indexed.like(number))
    if len(matches) > 1:
        first, second = sorted(matches)[:2]
        raise ValueError(f"it could be {first!r} or {second!r}; {_AS_TEXT}")
    return matches.pop() if matches else None


def truth_word(text: str) -> str:
    """A truth value in lower-case English: `WAHR` becomes `true`, and `1,0` becomes `1`."""
    word = re.sub(r"(?<=\d)[.,]0{1,30}(?:e\+00)?$", "", text.strip().casefold())
    return _TRUTH.get(word, word)


def parse_number(text: str) -> float:
    """Read `2`, `-0.5`, `0,5`, `1,250.5` or `50%`. Raises ValueError otherwise, and for `1,250`.

    Given to `Row.parse`, it reads `1,250` and `1.250` as the rest of the table tells.
    """
    match = _NUMBER.fullmatch(plain_number(text).strip().replace("−", "-"))
    if not match:
        raise ValueError("give a number, such as 2 or 0.5")
    number = float(match["number"].replace(",", "."))
    return number / 100 if match["percent"] else number


def parse_list(text: str) -> list[Any]:
    """The JSON list in a cell, or an empty list for any other text. Raises ValueError for broken JSON."""
    if not text.startswith("[") or is_nested_beyond(text, MOST_NESTING):
        return []
    return list(json.loads(text))


def read_list(text: str) -> Any:
    """A list or a mapping as JSON, Python or numpy writes it, or None for any other text."""
    if not text.startswith(("[", "{", "(")):
        return None
    # numpy prints no commas, and Python would concatenate the adjacent strings.
    if re.fullmatch(r"\[\s*(?:_\s+)+_\s*\]", _QUOTED.sub("_", text)):
        text = f"[{','.join(_QUOTED.findall(text))}]"
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | tuple | dict) else None
    return None
