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
            predictions=[_positions(f"predictions[{at}]", each, (0, 1, 2)) for at, each in enumerate(predictions)],
            references=[_positions(f"references[{at}]", each, (2,)) for at, each in enumerate(references)],
            options=[list(map(str, each)) for each in options],
        )

    def _compute(
        self, predictions: list[str], references: list[str], options: list[list[str]], cue: str | None = None
    ) -> dict[str, Any]:
        if not references:
            raise ValueError("Give at least one item.")
        if not any(options) and cue is None:
            return compute(predictions, references)
        if any(len(each) != len(POSITIONS) for each in options):
            raise ValueError("options= needs five cues for every item.")
        correct = {cues[POSITIONS.index(at)] for cues, gold in zip(options, references, strict=True) for at in gold}
        by_cue = {name: compute(predictions, references, options, name)["score"] for name in sorted(correct)}
        return {**compute(predictions, references, options, cue), "by_cue": by_cue}


def _positions(name: str, given: Any, counts: tuple[int, ...]) -> str:
    """Letters, or numbers from 0 as the dataset's `answer` has them."""
    if given is None or isinstance(given, float):
        given = ""
    values = re.sub(r"[\s,]", "", given) if isinstance(given, str) else given
    letters = {dict(zip("01234", POSITIONS, strict=True)).get(str(value), str(value).upper()) for value in values}
    if not letters <= set(POSITIONS) or len(letters) not in counts:
        raise ValueError(
            f"{name} is {given!r:.80}. Give {'two' if counts == (2,) else 'up to two'} option positions from A to E, "
            "and neither cue codes nor prose."
        )
    return "".join(sorted(letters))
