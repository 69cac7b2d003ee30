"""The metrics `turn_decision` and `turn_timing`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

import roomread


@pytest.fixture(scope="module")
def decision():
    return roomread.load_metric("turn_decision")


@pytest.fixture(scope="module")
def timing():
    return roomread.load_metric("turn_timing")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from([None, True, False]), st.booleans()), min_size=1, max_size=20))
def test_turn_decision_equals_scikit_learn(decision, pairs):
    predictions = [prediction for prediction, _ in pairs]
    said = [-1 if prediction is None else int(prediction) for prediction in predictions]
    gold = [int(reference) for _, reference in pairs]
    yes = {"labels": [1], "average": "macro", "zero_division": 0}
    assert decision.compute(predictions=predictions, references=gold) == pytest.approx(
        {
            "accuracy": accuracy_score(gold, said),
            "precision": precision_score(gold, said, **yes),
            "recall": recall_score(gold, said, **yes),
            "f1": f1_score(gold, said, **yes),
            "macro_f1": f1_score(gold, said, **{**yes, "labels": [0, 1]}),
            "unparsed": said.count(-1),
        }
    )


@pytest.mark.parametrize(
    ("first_yes", "outcome"),
    [(9, "interrupted"), (9.1, "on_time"), (12.1, "on_time"), (12.2, "delayed"), (15.1, "delayed"), (15.2, "too_late")],
)
def test_a_first_yes_on_a_threshold_gets_the_better_outcome(timing, first_yes, outcome):
    assert timing.compute(predictions=[first_yes], references=[10.1])[outcome] == 1


@settings(max_examples=40)
@given(st.lists(st.tuples(st.none() | st.integers(1, 30), st.integers(1, 30), st.booleans()), min_size=1, max_size=20))
def test_the_outcomes_and_the_unreadable_share_out_every_item(timing, items):
    predictions, references, readable = map(list, zip(*items, strict=True))
    scores = timing.compute(predictions=predictions, references=references, readable=readable)
    outcomes = ("on_time", "interrupted", "delayed", "too_late", "no_response")
    assert sum(scores[name] for name in outcomes) == pytest.approx(sum(readable) / len(items))
