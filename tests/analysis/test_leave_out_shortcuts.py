"""A metric's quick scores without each cluster equal those of other libraries."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from roomread.analysis.metrics import metric_file


@pytest.mark.parametrize("only", [None, ["b"]])
def test_correlations_without_each_dialogue_are_scipys(only):
    draw = np.random.default_rng(0)
    model, people = draw.multinomial(4, [0.5, 0.3, 0.2], (2, 30)) / 4
    predictions = [None, *model[1:].tolist()]
    sets = np.array_split(draw.permutation(30), 7)
    replicates = metric_file("emotion_alignment", "formula").compute_without(
        sets, predictions, people, list("abc"), only
    )
    for left_out, scores in zip(sets, replicates, strict=True):
        x, y = (np.delete(side, [0, *left_out], 0)[:, 1 if only else slice(None)].ravel() for side in (model, people))
        assert scores["spearman"] == pytest.approx(stats.spearmanr(x, y).statistic)
        assert scores["pearson"] == pytest.approx(stats.pearsonr(x, y).statistic)


def test_kappa_and_errors_without_each_clip_are_scikit_learns():
    said, gold = np.random.default_rng(0).integers(-2, 3, (2, 60))
    sets = np.array_split(np.arange(60), 6)
    replicates = metric_file("relationship_accuracy", "formula").compute_without(sets, [None, *said[1:]], gold)
    for left_out, scores in zip(sets, replicates, strict=True):
        x, y = (np.delete(side, [0, *left_out]) for side in (said, gold))
        assert scores["weighted_kappa"] == pytest.approx(cohen_kappa_score(x, y, weights="quadratic"))
        assert (scores["mae"], scores["accuracy"]) == pytest.approx((abs(x - y).mean(), (x == y).sum() / 50))
