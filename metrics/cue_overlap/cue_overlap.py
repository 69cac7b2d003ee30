"""How many of the two correct visual cues were chosen."""

import re
from typing import Any

import datasets
import evaluate

from .formula import POSITIONS, compute

_INPUTS = """
Args:
    predictions: each item's one or two chosen option positions, such as ["B", "D"] or "BD"; None for none.
    references: each item's two correct positions. They are positions, A to E, and never cue codes.
    options: optional; each item's five cues, in the order in which they were shown.
    cue: optional; score this one of those cues alone.
Returns:
    score and full_credit, as fractions; with options, by_cue too.
"""
_LETTER_BY_NUMBER = dict(zip("01234", POSITIONS, strict=True))


class CueOverlap(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Half a point for each of two correct cues.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": text, "options": datasets.List(text)}),
        )

    def compute(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> Any:
        """Compute the metric. `options` is optional."""
        return super().compute(predictions=predictions, references=references, **{"options": None, **kwargs})

    def add(self, *, prediction: Any = None, reference: Any = None, options: Any = ()) -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], references=[reference], options=[options])

    def add_batch(self, *, predictions: Any, references: Any, options: Any = None) -> None:
        """Add several items."""
        options = [()] * len(predictions) if options is None else options
        if not len(predictions) == len(references) == len(options):
            raise ValueError(f"There are {len(predictions)} predictions, so give as many references (and options).")
        super().add_batch(
            predictions=_column("predictions", predictions, needs_two=False),
            references=_column("references", references, needs_two=True),
            options=[list(map(str, cues)) for cues in options],
        )

    def _compute(
        self, predictions: list[str], references: list[str], options: list[list[str]], cue: str | None = None
    ) -> dict[str, Any]:
        if not references:
            raise ValueError("Give at least one item.")
        if not any(options) and cue is None:
            return compute(predictions, references)
        if any(len(cues) != len(POSITIONS) for cues in options):
            raise ValueError("options= needs five cues for every item.")
        correct_cues: set[str] = set()
        for cues, letters in zip(options, references, strict=True):
            correct_cues.update(cues[POSITIONS.index(letter)] for letter in letters)
        by_cue = {name: compute(predictions, references, options, name)["score"] for name in sorted(correct_cues)}
        return {**compute(predictions, references, options, cue), "by_cue": by_cue}


def _column(name: str, values: Any, *, needs_two: bool) -> list[str]:
    return [_positions(f"{name}[{item}]", given, needs_two=needs_two) for item, given in enumerate(values)]


def _positions(name: str, given: Any, *, needs_two: bool) -> str:
    """Letters, or numbers from 0 as the dataset's `answer` has them."""
    if given is None or isinstance(given, float):
        given = ""
    values = re.sub(r"[\s,]", "", given) if isinstance(given, str) else given
    letters = {_LETTER_BY_NUMBER.get(str(value), str(value).upper()) for value in values}
    has_right_count = len(letters) == 2 if needs_two else len(letters) <= 2
    if not (has_right_count and letters <= set(POSITIONS)):
        count = "two" if needs_two else "up to two"
        raise ValueError(
            f"{name} is {given!r:.80}. Give {count} option positions from A to E, and neither cue codes nor prose."
        )
    return "".join(sorted(letters))
