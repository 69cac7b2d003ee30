"""The judged quality of spoken lines, and how often a model chose to speak them."""

import math
from typing import Any

import datasets
import evaluate

from .formula import agreement, compute, judge_means

# The rubric needs quotations.py and wrappers.py, and evaluate copies only the files that this one imports.
from .quotations import own_words as own_words
from .rubric import level
from .wrappers import without_reasoning as without_reasoning

_INPUTS = """
Give one entry for every item on which the person should speak.
Args:
    predictions: each item's grades (0, 25, 50, 75 or 100), one for each judge. None for an item with an empty
        reply or none; None in a list for a grade that a judge has not given.
    decisions: whether the model chose to speak on each item. None is no.
    generated: optional; False where no line was asked for, which makes q_gold None.
Returns:
    q_joint, q_gold and q_ens, from 0 to 100; coverage, a fraction; judge_means; judge_agreement; and unjudged.
"""
_FLAGS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "a"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "b", "", "none", "nan"), False),
}


class ResponseQuality(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        flag = datasets.Value("bool")
        return evaluate.MetricInfo(
            description="SocialOmni's QGold, QEns, coverage and joint score. Zeros are kept.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {"predictions": datasets.List(datasets.Value("float64")), "decisions": flag, "generated": flag}
            ),
        )

    def compute(self, *, predictions: Any = None, **kwargs: Any) -> Any:
        """Compute the metric. `generated` is optional."""
        references = kwargs.pop("references", None)
        if references is not None:
            raise ValueError("This metric takes grades, so it has no use for references.")
        return super().compute(predictions=predictions, **{"decisions": None, "generated": None, **kwargs})

    def add(self, *, prediction: Any = None, decision: Any = None, generated: bool = True) -> None:
        """Add one item."""
        self.add_batch(predictions=[prediction], decisions=[decision], generated=[generated])

    def add_batch(self, *, predictions: Any, decisions: Any = None, generated: Any = None) -> None:
        """Add several items."""
        generated = [True] * len(predictions) if generated is None else generated
        if decisions is None or not len(predictions) == len(decisions) == len(generated):
            raise ValueError(f"There are {len(predictions)} predictions, so give as many decisions (and generated).")
        super().add_batch(
            predictions=[_grades(position, grades) for position, grades in enumerate(predictions)],
            decisions=_flags("decisions", decisions),
            generated=_flags("generated", generated),
        )

    def _compute(self, predictions: list[list[float]], decisions: list[bool], generated: list[bool]) -> dict[str, Any]:
        if not predictions:
            raise ValueError("Give at least one item.")
        panel_sizes = {len(grades) for grades in predictions if grades}
        if len(panel_sizes) > 1:
            raise ValueError("Give every reply a place for each judge, with None for a grade that is missing.")
        return {
            **compute(predictions, decisions, generated),
            "judge_means": judge_means(predictions),
            "judge_agreement": agreement(predictions),
            "unjudged": sum(any(map(math.isnan, grades)) for grades in predictions),
        }


def _grades(position: int, given: Any) -> list[float]:
    if given is None or (isinstance(given, float) and math.isnan(given)):
        return []
    is_panel = hasattr(given, "__len__") and not isinstance(given, str)
    values = given if is_panel else [given]
    grades = []
    for value in values:
        is_missing = value is None or value != value
        grade = math.nan if is_missing else level(value)
        if grade is None:
            raise ValueError(f"predictions[{position}] holds {value!r:.80}. A grade is 0, 25, 50, 75 or 100.")
        grades.append(float(grade))
    return grades


def _flags(name: str, values: Any) -> list[bool]:
    texts = [str(value).strip().lower() for value in values]
    for position, text in enumerate(texts):
        if text not in _FLAGS:
            raise ValueError(f"{name}[{position}] is {text[:80]!r}. Give True or False.")
    return [_FLAGS[text] for text in texts]
