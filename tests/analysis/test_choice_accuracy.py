"""The metric `choice_accuracy`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import roomread


@pytest.fixture(scope="module")
def choice():
    return roomread.load_metric("choice_accuracy")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from([None, *"ABCD"]), st.sampled_from("ABCD")), min_size=1, max_size=30))
def test_choice_accuracy_equals_scikit_learn(choice, pairs):
    predictions, references = map(list, zip(*pairs, strict=True))
    filled = [prediction or "none" for prediction in predictions]
    expected = {
        "accuracy": accuracy_score(references, filled),
        "macro_f1": f1_score(references, filled, labels=list("ABCD"), average="macro", zero_division=0),
    }
    assert choice.compute(predictions=predictions, references=references, labels="ABCD") == pytest.approx(expected)


def test_choice_accuracy_takes_positions_and_arrays(choice):
    assert choice.compute(predictions=np.array([0, np.nan, 2, 1]), references=[0, 1, 2, 2])["accuracy"] == 0.5


@pytest.mark.parametrize("reply", ["B.", "She is sad", "1"])
def test_choice_accuracy_refuses_what_is_no_label(choice, reply):
    with pytest.raises(ValueError, match=r"predictions\[1\].*roomread\.parse_option"):
        choice.compute(predictions=["A", reply], references=["A", "B"])
