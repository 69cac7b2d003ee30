"""Columns of text."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

Document = Mapping[str, Any]


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are aligned to the left, and the others to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        padded = ((cell, " " * (width - _width(cell))) for cell, width in zip(row, widths, strict=True))
        return "  ".join(cell + pad if at < left else pad + cell for at, (cell, pad) in enumerate(padded)).rstrip()

    return list(map(line, rows))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
