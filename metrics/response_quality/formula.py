"""The quality of lines on the items where a person should speak.

A prediction is an item's grades, one for each judge. It is None where the reply was empty, and a grade is None where
a judge has not given it.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grades = Sequence[Sequence[float | None] | None]
Flags = Sequence[bool]

BOUNDS = dict.fromkeys(("q_joint", "q_gold", "q_ens"), (0.0, 100.0))
UNITS = dict.fromkeys(BOUNDS, "points")

#: Each score's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "q_joint": ("Joint quality", "the judges' grade from 0 to 100, with 0 wherever it chose to stay silent"),
    "q_gold": ("Quality, all lines", "the judges' grade of its line at every turn"),
    "q_ens": ("Quality, when it speaks", "the judges' grade where it chose to speak"),
    "coverage": ("Coverage", "the share of turns at which it chose to speak"),
}


def item_scores(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, list[float]]:
    """Each item's part in the scores that are shares of items."""
    return {"coverage": _covered(predictions, decisions).astype(float).tolist()}


def counted(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, NDArray[np.bool_]]:
    return {"q_ens": _covered(predictions, decisions)}


def compute(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, float | None]:
    """Zeros are kept. While any grade is missing the qualities are None: a partial panel is never averaged."""
    quality = np.array([np.mean(np.array(grades, float)) if grades else 0.0 for grades in predictions])
    covered = _covered(predictions, decisions)
    is_graded = not np.isnan(quality).any()
    has_every_line = generated is None or all(generated)
    return {
        "q_joint": float(quality[covered].sum() / len(quality)) if is_graded else None,
        "q_gold": float(quality.mean()) if is_graded and has_every_line else None,
        "q_ens": float(quality[covered].mean()) if is_graded and covered.any() else None,
        "coverage": float(covered.mean()),
    }


def judge_means(predictions: Grades) -> list[float | None]:
    """Each judge's mean over the replies that were there to grade."""
    return [None if np.isnan(grades).any() else float(grades.mean()) for grades in _grades_by_judge(predictions)]


def agreement(predictions: Grades) -> list[dict[str, Any]]:
    """For each pair of judges, on the replies that both graded."""
    grades = _grades_by_judge(predictions)
    pairs = []
    for first, second in itertools.combinations(range(len(grades)), 2):
        by_both = ~np.isnan(grades[first] + grades[second])
        if by_both.any():
            pairs.append({"judges": [first, second], **_agreement_of(grades[first][by_both], grades[second][by_both])})
    return pairs


def _agreement_of(first: NDArray[np.float64], second: NDArray[np.float64]) -> dict[str, float | None]:
    from scipy import stats

    both_vary = np.ptp(first) > 0 and np.ptp(second) > 0
    return {
        "n": len(first),
        "same_grade": float(np.mean(first == second)),
        "mean_difference": float(np.mean(np.abs(first - second))),
        "pearson": float(stats.pearsonr(first, second).statistic) if both_vary else None,
        "spearman": float(stats.spearmanr(first, second).statistic) if both_vary else None,
    }


def _grades_by_judge(predictions: Grades) -> NDArray[np.float64]:
    return np.array([grades for grades in predictions if grades], float).T


def _covered(predictions: Grades, decisions: Flags) -> NDArray[np.bool_]:
    """Whether the model chose to speak on each item, and gave a line."""
    return np.array([bool(grades) and speaks for grades, speaks in zip(predictions, decisions, strict=True)], bool)
