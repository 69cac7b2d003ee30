import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from roomread.tasks.emotion.scales import read_rating

from support import study_data
from support.simulated_study import import_study, simulated


def test_scales_are_asked_and_compared(tmp_path, asked):
    data = import_study(tmp_path, range(1, 6))
    requests, results = asked("emotion/scales", data, simulated(0), inputs="transcript", settings={"samples": 1})
    question = "valence of what B feels during the latest utterance, from 1 (very unpleasant) to 9"
    assert question in requests["car-1-valence#1"].text
    keys = [key for key in study_data.KEYS if key[2] == "recognition"]
    participants = study_data.answers(range(1, 6)).values()
    people = [np.mean([answers[key][1] for answers in participants]) for key in keys]
    model = [utterance * 2 for _, utterance, _ in keys]
    assert results["metrics"]["spearman"]["value"] == pytest.approx(stats.spearmanr(model, people).statistic)
    assert results["tables"]["scales"][0]["p"] == pytest.approx(stats.ttest_ind(model, people).pvalue)


@pytest.mark.parametrize(
    ("reply", "rating"),
    [
        ("7", 7),
        ("**3.5**/9", 3.5),
        ("On a scale from 1 to 9, I'd say 4.", 4),
        ("<think>2?</think>8", 8),
        ("3-4", None),
        ("12", None),
        ("9", 9),
    ],
)
def test_a_rating_is_read(reply, rating):
    assert read_rating(reply, 1, 9) == rating


@given(st.text("0123456789 -./to(", max_size=20))
def test_no_reply_gives_a_rating_off_the_scale(reply):
    rating = read_rating(reply, -3, 3)
    assert rating is None or -3 <= rating <= 3
