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

#: Each figure's title and meaning, for pages. The headline comes first.
DESCRIPTIONS = {
    "q_joint": ("Joint quality", "the judges' grade from 0 to 100, with 0 wherever it chose to stay silent"),
    "q_gold": ("Quality, all lines", "the judges' grade of its line at every turn"),
    "q_ens": ("Quality, when it speaks", "the judges' grade where it chose to speak"),
    "coverage": ("Coverage", "the share of turns at which it chose to speak"),
}


def item_scores(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, list[float]]:
    """Each item's part in the figures that are shares of items."""
    return {"coverage": _covered(predictions, decisions).astype(float).tolist()}


def counted(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, NDArray[np.bool_]]:
    return {"q_ens": _covered(predictions, decisions)}


def compute(predictions: Grades, decisions: Flags, generated: Flags | None = None) -> dict[str, float | None]:
    """Zeros are kept. While any grade is missing the qualities are None: a partial panel is never averaged."""
    quality = np.array([np.mean(np.array(grades, float)) if grades else 0.0 for grades in predictions])
    covered, is_graded = _covered(predictions, decisions), not np.isnan(quality).any()
    return {
        "q_joint": float(quality[covered].sum() / len(quality)) if is_graded else None,
        "q_gold": float(quality.mean()) if is_graded and (generated is None or all(generated)) else None,
        "q_ens": float(quality[covered].mean()) if is_graded and covered.any() else None,
        "coverage": float(covered.mean()),
    }


def judge_means(predictions: Grades) -> list[float | None]:
    """Each judge's mean over the replies that were there to grade."""
    columns = np.array([grades for grades in predictions if grades], float).T
    return [None if np.isnan(column).any() else float(column.mean()) for column in columns]


def agreement(predictions: Grades) -> list[dict[str, Any]]:
    """For each pair of judges, on the replies that both graded."""
    from scipy import stats

    columns = np.array([grades for grades in predictions if grades], float).T
    pairs = []
    for first, second in itertools.combinations(range(len(columns)), 2):
        both = ~np.isnan(columns[first] + columns[second])
        a, b = columns[first][both], columns[second][both]
        if not len(a):
            continue
        varied = np.ptp(a) > 0 and np.ptp(b) > 0
        pairs.append(
            {
                "judges": [first, second],
                "n": len(a),
                "same_grade": float(np.mean(a == b)),
                "mean_difference": float(np.mean(np.abs(a - b))),
                "pearson": float(stats.pearsonr(a, b).statistic) if varied else None,
                "spearman": float(stats.spearmanr(a, b).statistic) if varied else None,
            }
        )
    return pairs


def _covered(predictions: Grades, decisions: Flags) -> NDArray[np.bool_]:
    return np.array([bool(grades) and said for grades, said in zip(predictions, decisions, strict=True)], bool)
