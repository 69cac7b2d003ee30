import doctest
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import roomread
from roomread.analysis.metrics import metric_file

from support.paths import ROOT

METRICS = sorted(path.parent.name for path in ROOT.glob("metrics/*/README.md"))


@pytest.fixture(scope="module")
def choice():
    return roomread.load_metric("choice_accuracy")


@pytest.fixture(scope="module")
def judged():
    return roomread.load_metric("judged_accuracy")


@pytest.mark.parametrize("name", METRICS)
def test_the_cards_examples_run(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    card = ROOT / "metrics" / name / "README.md"
    result = doctest.testfile(str(card), module_relative=False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    assert result.attempted > 2
    assert result.failed == 0


@pytest.mark.parametrize("name", METRICS)
def test_the_page_scores_its_own_example(name):
    app = runpy.run_path(str(ROOT / "metrics" / name / "app.py"))["app"]
    scores = app.fn(*(component.value for component in app.input_components))
    assert any(isinstance(value, float) and value > 0 for value in scores.values())


def test_the_modules_load_without_roomread(tmp_path):
    shutil.copytree(ROOT / "metrics", tmp_path / "copies")
    script = (
        "import sys; sys.modules['roomread'] = None; import evaluate\n"
        f"print(*(evaluate.load('copies/' + name).name for name in {METRICS}))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.split() == METRICS, done.stderr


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
