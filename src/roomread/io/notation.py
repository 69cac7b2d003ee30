"""Whether `1,250` or `1.250` is a little over 1 or over a thousand, which only its table can tell."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from roomread.errors import InputError

#: The decimal mark that goes with a delimiter. A spreadsheet writes semicolons where its decimal mark is a comma.
_USUAL_MARKS = {",": ".", ";": ","}
_OTHER_MARK = {".": ",", ",": "."}
_LONGEST_NUMBER = 100
_NUMBER = re.compile(r"('?[+−-]?)([\d.,](?:[\d.,'’ ]*[\d.,])?)(\s*+(?:%|s|secs?|seconds?|秒)?)")
#: By its decimal mark, a number whose thousands may be set apart by the other mark, a space or an apostrophe.
_DIGITS = {
    mark: re.compile(rf"(?P<whole>\d*|[1-9]\d?\d?(?:[{other}'’ ]\d{{3}})+)(?P<rest>[{mark}]\d*)?")
    for mark, other in _OTHER_MARK.items()
}

Cells = Iterable[str | None]


class AmbiguousNumber(ValueError):
    """Nothing tells whether a number's mark is a decimal one."""


class StoredNumber(str):
    """The text of what a workbook or JSON holds as a number. Its point is ours, and says nothing of other cells."""


def readings(text: str) -> dict[str, str]:
    """By each decimal mark that a number could have, that number with a point and nothing between its thousands."""
    if len(text) > _LONGEST_NUMBER:
        return {}
    number = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not number:
        return {}
    sign, digits, unit = number.groups()
    by_mark = {}
    for mark, pattern in _DIGITS.items():
        match = pattern.fullmatch(digits)
        if match:
            whole = re.sub(r"\D", "", match["whole"])
            fraction = (match["rest"] or "").replace(",", ".")
            by_mark[mark] = sign + whole + fraction + unit
    return by_mark


def plain_number(text: str) -> str:
    """A number that stands alone, with a decimal point. Other text is left as it is. Refuses `1,250`."""
    by_mark = readings(text)
    if _is_ambiguous(by_mark) and _mark_of(text) == ",":
        raise AmbiguousNumber(_question(by_mark))
    return by_mark.get(".") or by_mark.get(",") or text


class Notation:
    """How a table writes its numbers. Its cells are looked at only when a number could mean two things."""

    def __init__(self, delimiter: str, cells: Callable[[], Cells]) -> None:
        """A workbook's `delimiter` is empty."""
        self.usual_mark = _USUAL_MARKS.get(delimiter)
        self._cells = cells

    @functools.cached_property
    def marks(self) -> set[str]:
        """The decimal marks that any of its cells show."""
        return _marks_in(self._cells())

    def of(self, cells: Callable[[], Cells]) -> "ColumnNotation":
        """The notation of one of the table's columns."""
        return ColumnNotation(self, cells)

    def plain_column(self, header: str, cells: Sequence[str], place: Callable[[int], str]) -> list[str]:
        """A column of numbers, each with a decimal point. `place` names the row at a position."""
        column = self.of(lambda: cells)
        known: dict[str, str] = {}
        plain: list[str] = []
        for position, cell in enumerate(cells):
            if isinstance(cell, StoredNumber):
                plain.append(cell)
                continue
            if cell not in known:
                try:
                    known[cell] = column.plain(cell)
                except AmbiguousNumber as error:
                    raise InputError(f"{place(position)}, column {header!r}: cannot read {cell!r}: {error}.") from None
            plain.append(known[cell])
        return plain


@dataclass
class ColumnNotation:
    """How one column writes its numbers. Where its own cells do not tell, the rest of the table may."""

    table: Notation
    cells: Callable[[], Cells]
    _splits: dict[object, "ColumnNotation"] = field(default_factory=dict)

    def plain(self, cell: str) -> str:
        """A number with a decimal point. Other text is left as it is. Raises AmbiguousNumber."""
        by_mark = readings(cell)
        if not _is_ambiguous(by_mark):
            return by_mark.get(".") or by_mark.get(",") or cell
        if isinstance(cell, StoredNumber):
            return cell
        mark = self._decimal_mark(_mark_of(cell))
        if mark is None:
            raise AmbiguousNumber(_question(by_mark))
        return by_mark[mark]

    def split(self, parts_of: Callable[[str], Cells]) -> "ColumnNotation":
        """The notation of a column whose cells each hold several numbers."""
        if parts_of not in self._splits:
            cells = self.cells

            def all_parts() -> Cells:
                for cell in cells():
                    yield from parts_of(cell or "")

            self._splits[parts_of] = self.table.of(all_parts)
        return self._splits[parts_of]

    def _decimal_mark(self, written: str) -> str | None:
        """The decimal mark, for a number in which `written` stands before three digits. None if it is not known."""
        if self._marks:
            return next(iter(self._marks)) if len(self._marks) == 1 else None
        usual = self.table.usual_mark
        elsewhere = self.table.marks
        if usual == written:
            return written if written in elsewhere or not elsewhere else None
        # The delimiter alone does not make it a thousand: Google Sheets writes decimal commas between commas.
        if usual:
            return usual if elsewhere == {usual} else None
        if elsewhere:
            return written if elsewhere == {written} else None
        # A program that writes three decimals writes them in every row.
        return written if written == "." and not self._has_whole_numbers else None

    @functools.cached_property
    def _marks(self) -> set[str]:
        return _marks_in(self.cells())

    @functools.cached_property
    def _has_whole_numbers(self) -> bool:
        return any(cell and cell.strip().isdecimal() and cell.strip() != "0" for cell in self.cells())


def _is_ambiguous(by_mark: dict[str, str]) -> bool:
    return len(set(by_mark.values())) > 1


def _mark_of(ambiguous: str) -> str:
    return "." if "." in unicodedata.normalize("NFKC", ambiguous) else ","


def _marks_in(cells: Cells) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    written = {cell for cell in cells if cell and ("." in cell or "," in cell) and not isinstance(cell, StoredNumber)}
    marks: set[str] = set()
    for cell in written:
        by_mark = readings(cell)
        if len(by_mark) == 1:
            marks.update(by_mark)
    return marks


def _question(by_mark: dict[str, str]) -> str:
    thousands, decimal = sorted(by_mark.values(), key=len)
    # With a fourth decimal, it cannot be thousands.
    longer = re.sub(r"(\.\d+)", r"\g<1>0", decimal)
    return (
        f"it could be {thousands} or {decimal}. Write {thousands} or {longer}; in a spreadsheet, format the column "
        "without a separator of thousands, or save the file as .xlsx"
    )
