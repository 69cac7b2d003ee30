"""The metric `judged_accuracy`, and reading a judge's verdict or grade."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roomread
from roomread.analysis.metrics import metric_file


@pytest.fixture(scope="module")
def judged():
    return roomread.load_metric("judged_accuracy")


@settings(max_examples=40)
@given(st.lists(st.sampled_from([True, False, None, "no", "yes", 0, 1]), min_size=1, max_size=12))
def test_judged_accuracy_is_a_plain_share_unless_a_verdict_is_missing(judged, verdicts):
    accepted = sum(verdict in (True, "yes") for verdict in verdicts)
    accuracy = None if None in verdicts else accepted / len(verdicts)
    assert judged.compute(predictions=verdicts) == {"accuracy": accuracy, "unjudged": verdicts.count(None)}


def test_a_judge_that_raises_leaves_the_item_unjudged(judged):
    with pytest.warns(UserWarning, match="judge failed"):
        result = judged.compute(predictions=["a", None], references=["a", "b"], judge=lambda prompt: 1 / 0)
    assert result == {"accuracy": None, "unjudged": 1}


def test_replies_without_a_judge_are_refused(judged):
    with pytest.raises(ValueError, match="not a verdict"):
        judged.compute(predictions=["He pulls a rope."], references=["A rope."])


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Yes, I notice it.", True),
        ("**No**", False),
        ("Incorrect.", False),
        ('```json\n{"explanation": "No match? It does.", "correct": true}\n```', True),
        ("<think>No, wait.</think>Yes", True),
        ("The answers agree.\nVerdict: yes", True),
        ("No doubt it is right", None),
        ("Yes/No", None),
        ("<think>Yes, it", None),
        ("", None),
    ],
)
def test_reading_a_verdict(reply, verdict):
    assert metric_file("judged_accuracy", "rubric").read_verdict(reply) is verdict


@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        ("0", 0),
        ("**75**", 75),
        ("50/100", 50),
        ('{"score": 25}', 25),
        ("It fits 2 ways.\nGrade: 100.", 100),
        ("60", None),
        ("50 or 75", None),
        ("7.5", None),
        ("Good", None),
        ("75\nScore: 50", None),
        ("-25", None),
    ],
)
def test_reading_a_grade(reply, grade):
    assert metric_file("response_quality", "rubric").read_verdict(reply) == grade


@given(st.text())
def test_any_text_gives_a_grade_or_none(text):
    assert metric_file("response_quality", "rubric").read_verdict(text) in (0, 25, 50, 75, 100, None)
