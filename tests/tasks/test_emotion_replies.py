"""Reading an emotion, or stated probabilities, in a reply."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread.tasks.emotion.distributions import read_label, read_probabilities
from roomread.tasks.emotion.labels import STUDY_LABELS, Labels


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**Anger**", "anger"),
        ("愤怒。", "anger"),
        ("He is not sad but angry.", "anger"),
        ("Awe\nNot anger.", "awe"),
        ("It could be pain or doubt. Answer: doubt", "doubt"),
        ('{"emotion": "pain"}', "pain"),
        ("我觉得是失望", "disappointment"),
        *((text, None) for text in ("", "anger, sadness", "awesome painting", "not anger", "Anger\nAwe", "<think>awe")),
    ],
)
def test_reading_a_label(reply, label):
    assert read_label(reply, STUDY_LABELS) == label


@pytest.mark.parametrize(
    ("reply", "shares"),
    [
        ("sad: 30%\nvery sad: 10%", [0.75, 0.25]),
        ('{"sad": 0.5, "very', None),
        ("sad: -1", None),
        ("sad", None),
        ("sad: 0", None),
    ],
)
def test_reading_probabilities(reply, shares):
    assert read_probabilities(reply, Labels.of(["sad", "very sad"])) == (shares and pytest.approx(shares))


@given(st.lists(st.integers(0, 100), min_size=16, max_size=16).filter(any))
def test_stated_numbers_are_read_back(weights):
    stated = json.dumps(dict(zip(STUDY_LABELS.names, weights, strict=True)))
    assert read_probabilities(stated, STUDY_LABELS) == pytest.approx(np.array(weights) / sum(weights))


@given(st.text())
def test_any_text_gives_a_label_or_none(text):
    assert read_label(text, STUDY_LABELS) in (None, *STUDY_LABELS.names)
