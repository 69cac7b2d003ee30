"""Numbers, ids and paths, as spreadsheets and other systems write them."""

import re
from pathlib import PurePosixPath


def clip_path(written: str) -> PurePosixPath:
    """A clip's path as an annotation gives it, from any system."""
    return PurePosixPath(written.replace("\\", "/"))


def whole_number(text: str) -> str:
    """An id that a spreadsheet may have written as `12.0`. One rounded to `6.1E+09` cannot be mended."""
    digits, _, fraction = text.replace(",", ".").partition(".")
    if digits.isdigit() and "E+" in fraction.upper():
        raise ValueError("a spreadsheet has rounded it; format the column as text and enter it again")
    return digits if digits.isdigit() and not fraction.strip("0") else text


def parse_number(text: str) -> float:
    """Read `2`, `-0.5`, `0,5` or `50%`. Raises ValueError otherwise."""
    match = re.fullmatch(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?)\s*(%?)", text.strip().replace("−", "-"))
    if not match:
        raise ValueError("give a number, such as 2 or 0.5")
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)
