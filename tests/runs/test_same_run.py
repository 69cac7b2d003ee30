"""Other spellings of the same name, limits that hold, and shortcuts that change no figure."""

import csv
import io
import random
import unicodedata
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import roomread
from roomread.analysis.metrics import metric_file
from roomread.io import Column, read_table
from roomread.io.writing import csv_bytes
from roomread.runs.judge_client import Judge, Rubric
from roomread.tasks.random_baselines import draw_other

COUNTING = """
def load():
    def answer(request):
        print(request.key, file=open("calls.txt", "a"), flush=True)
        return "Yes"
    return answer
"""


def test_any_path_to_a_models_file_is_the_same_model(mime, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text(COUNTING)
    for spec in ("python:./m.py:load", "python:m.py:load", f"python:{tmp_path}/m.py:load", "python:m.py:load"):
        assert roomread.run("mimeqa", data=mime, inputs="none", model=spec, judge=spec, out="run")["complete"]
    assert len((tmp_path / "calls.txt").read_text().split()) == 12 + 1 + 12


def test_names_and_paths_with_decomposed_accents_resume(mime, tmp_path):
    name = unicodedata.normalize("NFD", "Zoé")
    options = {"data": mime.rename(tmp_path / name), "model": str, "out": tmp_path / "run"}
    for spelt in (name, name, "Zoé"):
        assert roomread.run("mimeqa", name=spelt, **options)["counts"]["answered"] == 12
    assert "no longer" not in " ".join(roomread.score(tmp_path / "run")["notes"])


@pytest.mark.parametrize("choices", [{"Right": True, "Wrong": False}, {"Wrong": 0, "Right": 1}])
def test_a_rubric_of_two_choices_needs_no_yes(choices):
    rubric = Rubric(SimpleNamespace(CHOICES=choices, fill=lambda text: text), "?")
    judge = Judge(lambda request: roomread.Reply("", "", likelihoods={"Right": 0.6, "Wrong": 0.2}), {})
    assert [line["verdict"] for line in judge.grade(rubric, {"k": {}})] == [choices["Right"]]


@pytest.mark.parametrize(
    ("name", "piece", "words"),
    [("a.csv", "10,", "5,000,000 cells"), ("a.json", "{},", "5,000,000 values"), ("a.csv", "12345,", "50 MB")],
)
def test_a_file_that_would_fill_the_memory_is_refused(name, piece, words, tmp_path):
    (tmp_path / name).write_text("[" + piece * 11_000_000 + "{}]")
    with pytest.raises(roomread.InputError, match=words):
        read_table(tmp_path / name, [Column("id")])


@pytest.mark.parametrize(
    ("task", "setting"), [("emotion/recognition", "samples=100000000"), ("socialomni/stream", "stride_seconds=1e-9")]
)
def test_a_setting_that_would_never_end_is_refused(task, setting, cli, tmp_path):
    done = cli("run", task, "--set", setting, "--model", "baseline:random", "--out", tmp_path)
    assert (done.status, f"--set {setting.partition('=')[0]}" in done.err) == (2, True)


@given(st.text(" \t\n\0\xa0=+-@a1"))
def test_a_csv_cell_is_never_a_formula_and_holds_no_nul(text):
    _, (cell, _) = csv.reader(io.StringIO(csv_bytes([{"a": text, "b": 1}]).decode("utf-8-sig"), newline=""))
    assert "\0" not in cell
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))


@given(st.sets(st.integers(0, 19), max_size=19), st.integers())
def test_a_draw_among_the_others_is_that_of_random_choice(own, seed):
    others = [at for at in range(20) if at not in own]
    assert draw_other(random.Random(seed), 20, sorted(own)) == random.Random(seed).choice(others)


@pytest.mark.parametrize("only", [None, ["b"]])
def test_correlations_without_each_dialogue_are_scipys(only):
    draw = np.random.default_rng(0)
    model, people = draw.multinomial(4, [0.5, 0.3, 0.2], (2, 30)) / 4
    predictions, sets = [None, *model[1:].tolist()], np.array_split(draw.permutation(30), 7)
    found = metric_file("emotion_alignment", "formula").compute_without(sets, predictions, people, list("abc"), only)
    for gone, figures in zip(sets, found, strict=True):
        x, y = (np.delete(each, [0, *gone], 0)[:, 1 if only else slice(None)].ravel() for each in (model, people))
        assert figures["spearman"] == pytest.approx(stats.spearmanr(x, y).statistic)
        assert figures["pearson"] == pytest.approx(stats.pearsonr(x, y).statistic)


def test_kappa_and_errors_without_each_clip_are_scikit_learns():
    said, gold = np.random.default_rng(0).integers(-2, 3, (2, 60))
    sets = np.array_split(np.arange(60), 6)
    found = metric_file("relationship_accuracy", "formula").compute_without(sets, [None, *said[1:]], gold)
    for gone, figures in zip(sets, found, strict=True):
        x, y = (np.delete(each, [0, *gone]) for each in (said, gold))
        assert figures["weighted_kappa"] == pytest.approx(cohen_kappa_score(x, y, weights="quadratic"))
        assert (figures["mae"], figures["accuracy"]) == pytest.approx((abs(x - y).mean(), (x == y).sum() / 50))
