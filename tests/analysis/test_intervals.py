"""The intervals, against scipy and against simulations with a known truth."""

import numpy as np
import pytest
from scipy import stats

from roomread.analysis.intervals import jackknife_interval, leave_one_out, share_interval


def jackknife(statistic, clusters, contents=None, **options):
    without = [value for _, value in leave_one_out(statistic, clusters, contents)]
    return jackknife_interval(statistic(np.arange(len(clusters))), without, **options)


@pytest.mark.parametrize(("correct", "n"), [(0, 10), (3, 10), (250, 806), (40, 40)])
def test_one_question_a_clip_gives_wilsons_interval(correct, n):
    # With t in place of z, and away from the ends the variance's n / (n - 1), which scipy gets as a wider level.
    z = stats.t.ppf(0.975, n - 1) * (np.sqrt(n / (n - 1)) if 0 < correct < n else 1)
    expected = stats.binomtest(correct, n).proportion_ci(2 * stats.norm.cdf(z) - 1, method="wilson")
    assert share_interval([1] * correct + [0] * (n - correct), range(n)) == pytest.approx(tuple(expected))


def test_copies_of_a_question_add_no_certainty():
    scores = [1, 0, 0, 1, 1, 0, 1]
    assert share_interval(np.repeat(scores, 8), np.repeat(range(7), 8)) == pytest.approx(
        share_interval(scores, range(7))
    )


def test_the_jackknife_of_a_mean_is_the_t_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife(lambda kept: values[kept].mean(), range(12)) == pytest.approx(tuple(expected))


def test_clips_that_are_alike_are_left_out_once_and_exactly():
    values = np.random.default_rng(1).integers(0, 4, 900)
    calls = []
    interval = jackknife(lambda kept: calls.append(1) or values[kept].mean(), range(900), values.tolist())
    assert interval == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert len(calls) == 5


def test_thousands_of_clips_are_left_out_in_blocks():
    values = np.random.default_rng(2).normal(size=3000)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife(lambda kept: values[kept].mean(), range(3000)) == pytest.approx(
        (low, high), abs=(high - low) * 0.05
    )


def test_a_correlations_interval_is_near_fishers():
    x, noise = np.random.default_rng(3).normal(size=(2, 400))
    interval = jackknife(
        lambda kept: np.corrcoef(x[kept], (x + noise / 2)[kept])[0, 1], range(400), is_correlation=True
    )
    assert interval == pytest.approx(tuple(stats.pearsonr(x, x + noise / 2).confidence_interval()), abs=0.004)


def test_four_clips_give_no_interval():
    clips = np.repeat(range(4), 10)
    assert share_interval([0, 1] * 20, clips) == (None, None)
    assert jackknife(lambda kept: float(kept.mean()), clips) == (None, None)


@pytest.mark.parametrize("accuracy", [0.02, 0.1, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("correlation", [0.01, 0.1, 0.3])
def test_coverage_at_fifteen_clips(accuracy, correlation):
    """Clips of 4 to 12 questions differ in difficulty, by a beta distribution with this intraclass correlation."""
    random = np.random.default_rng(15)
    trials = 2000
    covered = 0
    for _ in range(trials):
        clips = np.repeat(range(15), random.integers(4, 13, 15))
        ease = random.beta(*(np.array([accuracy, 1 - accuracy]) * (1 / correlation - 1)), 15)
        low, high = share_interval(random.random(len(clips)) < ease[clips], clips.tolist())
        covered += low <= accuracy <= high
    assert covered / trials >= 0.93
