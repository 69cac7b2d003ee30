import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import roomread
from roomread import InputError
from roomread.analysis.metrics import metric_file

formula = metric_file("paired_difference", "formula")


@pytest.fixture
def run(siq, tmp_path):
    def call(name, replies, **options):
        def model(request):
            return replies[int(request.text.split("Question ")[-1].partition("?")[0])]

        roomread.run("social_iq", data=siq, model=model, name=name, inputs="none", out=tmp_path / name, **options)
        return tmp_path / name

    return call


def test_with_one_item_a_clip_it_is_the_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 14))
    found, expected = (
        roomread.load_metric("paired_difference").compute(predictions1=first, predictions2=second),
        stats.ttest_rel(second, first),
    )
    assert (found["p"], found["low"], found["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_holms_correction():
    assert formula.holm([0.01, None, 0.04, 0.03, 0.5]) == pytest.approx([0.04, None, 0.09, 0.09, 0.5])


def simulated(draw, clips, systems, gain=0.0):
    """Clips of 4 to 12 questions differ in difficulty, and suit some systems more than others."""
    owners = np.repeat(range(clips), draw.integers(4, 13, clips))
    ease = draw.normal(0, 1, clips) + draw.normal(0, 0.8, (systems, clips))
    chances = 1 / (1 + np.exp(-ease[:, owners])) + gain * (np.arange(systems) > 0)[:, None]
    return (draw.random(chances.shape) < chances).astype(float), owners.tolist()


@pytest.mark.parametrize("clips", [15, 100])
def test_false_alarms_come_about_one_time_in_twenty(clips):
    draw, alone, corrected, naive = np.random.default_rng(clips), [], [], []
    for _ in range(1000):
        (base, *others), owners = simulated(draw, clips, 4)
        p_values = [formula.compute(base, other, owners)["p"] for other in others]
        alone += [p < 0.05 for p in p_values]
        corrected.append(min(formula.holm(p_values)) < 0.05)
        naive.append(formula.compute(base, others[0], range(len(base)))["p"] < 0.05)
    assert 0.035 < np.mean(alone) < 0.06
    assert np.mean(corrected) < 0.06
    assert np.mean(naive) > 0.1


def test_the_detectable_difference_is_found_four_times_in_five():
    draw = np.random.default_rng(1)
    pairs = draw.normal(size=(2000, 2, 30))
    gain = np.mean([formula.compute(a, b, range(30))["detectable"] for a, b in pairs[:200]])
    assert np.mean([formula.compute(a, b + gain, range(30))["p"] < 0.05 for a, b in pairs]) == pytest.approx(
        0.8, abs=0.04
    )


def test_runs_are_compared_by_clip_on_figures_of_the_whole_set_too(run, cli):
    gold, first, second = "AAB" * 4, "AAAAAAAAAAAA", "ABBAABAAAAAB"
    paths = run("first", first), run("second", second), run("same", first)
    document = roomread.compare(*paths)
    accuracy, f1 = (document["metrics"][name] for name in ("accuracy", "macro_f1"))
    gains = np.array([(b == g) - (a == g) for a, b, g in zip(first, second, gold, strict=True)]).reshape(6, 2).mean(1)
    expected = stats.ttest_1samp(gains, 0)
    assert (accuracy["value"], accuracy["p"], accuracy["low"]) == pytest.approx(
        (1 / 6, expected.pvalue, expected.confidence_interval().low)
    )
    assert accuracy["p_adjusted"] == pytest.approx(2 * expected.pvalue)

    def gap(without):
        gold_, a, b = ([each[at] for at in range(12) if at // 2 != without] for each in (gold, first, second))
        return f1_score(gold_, b, average="macro") - f1_score(gold_, a, average="macro")

    error = np.sqrt(5 * np.var([gap(clip) for clip in range(6)]))
    assert (f1["value"], f1["high"]) == pytest.approx((gap(None), gap(None) + stats.t.ppf(0.975, 5) * error))
    # Six clips that all agree leave room for 46% that would not: 0.54 ** 6 is 0.025.
    same = document["comparisons"][1]["metrics"]["accuracy"]
    assert (same["value"], same["p"], same["high"]) == pytest.approx((0, 1, 0.459), abs=1e-3)
    assert "-45.9 to 45.9" in cli("compare", *paths).out


def test_unlike_runs_are_refused_unless_allowed(run, cli, mime, tmp_path):
    base = run("base", "A" * 12)
    for other, reason in (
        (run("few", "B" * 12, limit=10), "different items"),
        (run("paper", "0" * 12, protocol="paper"), "protocols"),
    ):
        done = cli("compare", base, other)
        assert (done.status, reason in done.err) == (2, True)
        assert reason in roomread.compare(base, other, allow_mismatch=True)["notes"][0]
    for name in ("a", "b"):
        roomread.run("mimeqa", data=mime, model="baseline:commonest", judge=lambda request: True, out=tmp_path / name)
    with pytest.raises(InputError, match="judges or rubrics differ"):
        roomread.compare(tmp_path / "a", tmp_path / "b")
    with pytest.raises(InputError, match="no two runs of one task"):
        roomread.compare(base, tmp_path / "a")
