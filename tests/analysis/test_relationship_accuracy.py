"""The metric `relationship_accuracy`, against scikit-learn."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import roomread


@pytest.fixture(scope="module")
def metric():
    return roomread.load_metric("relationship_accuracy")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.none() | st.integers(-2, 2), st.integers(-2, 2)), max_size=20))
def test_the_errors_equal_scikit_learns(metric, pairs):
    pairs += [(1, 0), (-1, 2)]
    predictions, references = zip(*pairs, strict=True)
    scores = metric.compute(predictions=list(predictions), references=list(references))
    answered = [(prediction, reference) for prediction, reference in pairs if prediction is not None]
    model, people = zip(*answered, strict=True)
    kappa = cohen_kappa_score(model, people, labels=range(-2, 3), weights="quadratic")
    assert scores["weighted_kappa"] == pytest.approx(kappa)
    assert scores["mae"] == pytest.approx(mean_absolute_error(people, model))
    right = sum(prediction == reference for prediction, reference in pairs)
    assert scores["accuracy"] == pytest.approx(right / len(pairs))
