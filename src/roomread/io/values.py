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
    if match := re.fullmatch(r"(\d)(?:[.,](\d{1,30}))?[eE]\+(\d{1,3})", text, re.ASCII):
        if len(match[2] or "") < int(match[3]):
            raise ValueError(f"a spreadsheet has rounded it; {_AS_TEXT}")
        text = f"{Decimal(text.replace(',', '.')):f}"
    match = re.fullmatch(r"(\d+)[.,]0*", text, re.ASCII)
    return match[1] if match else text


def parse_count(text: str, remedy: str) -> int:
    if not re.fullmatch(r"\d{1,9}", digits := whole_number(text)):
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
    return text.lstrip("0") or "0" if text.isdecimal() else text.casefold()


def find_id(written: str, known: Collection[str]) -> str | None:
    """The id that a cell means, whatever a spreadsheet did to its zeros or its case. Raises ValueError if unclear.

    To look up many cells, give the same `KnownIds` each time.
    """
    # An apostrophe is how a spreadsheet keeps an id such as -35BPX from becoming a formula.
    for spelling in (written, written.removeprefix("'")):
        if spelling in known:
            return spelling
    if re.fullmatch(r"\d{4}-\d\d-\d\d 00:00:00|\d\d?[-. ][A-Z][a-z]{2}|[A-Z][a-z]{2}[-. ]\d\d?", written):
        raise ValueError(f"a spreadsheet has turned it into a date; {_AS_TEXT}")
    if written in ("#NAME?", "#REF!", "#VALUE!"):
        raise ValueError(f"a spreadsheet has taken it for a formula; {_AS_TEXT}")
    # `1,000` may be the id 1 or 1000.
    spellings = readings(written).values() if _WITH_THOUSANDS.fullmatch(written) else [written]
    numbers = set(map(whole_number, spellings))
    indexed = known if isinstance(known, KnownIds) else KnownIds(known)
    found = sorted({item for number in numbers for item in ([number] if number in known else indexed.like(number))})
    if len(found) > 1:
        raise ValueError(f"it could be {found[0]!r} or {found[1]!r}; {_AS_TEXT}")
    return found[0] if found else None


def truth_word(text: str) -> str:
    """A truth value in lower-case English: `WAHR` becomes `true`, and `1,0` becomes `1`."""
    word = re.sub(r"(?<=\d)[.,]0{1,30}(?:e\+00)?$", "", text.strip().casefold())
    return _TRUTH.get(word, word)


def parse_number(text: str) -> float:
    """Read `2`, `-0.5`, `0,5`, `1,250.5` or `50%`. Raises ValueError otherwise, and for `1,250`.

    Given to `Row.parse`, it reads `1,250` and `1.250` as the rest of the table tells.
    """
    number = r"[+-]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][+-]?\d{1,3})?"
    if not (match := re.fullmatch(rf"({number})\s*(%?)", plain_number(text).strip().replace("−", "-"))):
        raise ValueError("give a number, such as 2 or 0.5")
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


def parse_list(text: str) -> list[Any]:
    """The JSON list in a cell, or an empty list for any other text. Raises ValueError for broken JSON."""
    return list(json.loads(text)) if text.startswith("[") and not is_nested_beyond(text, MOST_NESTING) else []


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
