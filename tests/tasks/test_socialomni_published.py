"""The scores that SocialOmni's paper reports follow from its published tables."""

import csv
import json

import pytest

import roomread
from roomread import InputError

from support import omni_data
from support.files import write_csv
from support.omni_data import interaction
from support.results import values

JUDGES = ("score_gpt4o", "score_gemini_2_5_pro", "score_qwen3_omni")


def published(shared, name):
    with (shared / "published" / f"socialomni_{name}_baichuan.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def percent(scores, *names):
    return [round(100 * scores[name], 2) for name in names]


@pytest.fixture
def core(shared, tmp_path):
    """The 200 core items, as far as the published table tells them."""
    turns = []
    for number, row in enumerate(published(shared, "when"), 1):
        speak = row["q1_answer"] == "A"
        people = int(row["num_people"])
        turns.append(interaction(number, row["timestamp"], speak=speak, people=people, line=f"No {number}"))
    return omni_data.write(tmp_path / "core", turns=turns)


def test_the_reported_when_scores(shared):
    decision = roomread.load_metric("turn_decision")
    rows = published(shared, "when")

    def score(predictions):
        return decision.compute(predictions=predictions, references=[row["q1_answer"] for row in rows])

    scores = score([row["baichuan_omni_1_5"] for row in rows])
    assert percent(scores, "accuracy", "precision", "recall", "macro_f1") == [36.5, 76.19, 12.5, 38.82]
    assert scores["unparsed"] == 48
    assert percent(score([True] * 200), "accuracy", "macro_f1") == [64.0, 39.02]
    assert percent(score([row["num_people"] == "2" for row in rows]), "accuracy") == [93.5]


def test_the_reported_baselines_through_a_run(core, tmp_path):
    for name, accuracy in (("always_yes", 0.64), ("two_people", 0.935)):
        results = roomread.run("socialomni/when", data=core, model=f"baseline:{name}", out=tmp_path / name)
        assert values(results)["accuracy"] == accuracy
        assert results["data"]["kind"] == "benchmark"


def test_the_reported_how_scores(shared):
    grades = []
    for row in published(shared, "how"):
        grades.append([int(row[judge]) for judge in JUDGES])
    covered = [True] * 16 + [False] * 112
    metric = roomread.load_metric("response_quality")
    scores = metric.compute(predictions=grades + [None] * 112, decisions=covered, generated=covered)
    assert [round(scores[name], 2) for name in ("q_ens", "q_joint")] == [19.27, 2.41]
    assert scores["coverage"] == 0.125
    assert scores["q_gold"] is None
    assert round(scores["judge_means"][0], 2) == 26.56


def test_the_gemini_replies_are_read(shared):
    replies = json.loads((shared / "published" / "socialomni_who_replies.json").read_text(encoding="utf-8"))
    options = ["one", "two", "three", "four"]
    read = [roomread.parse_option(reply["text"], options) for reply in replies]
    assert read == [reply["prediction"] or None for reply in replies[:-3]] + ["D", "C", "A"]


def test_the_papers_table_of_decisions_is_scored_as_reported(shared, core, tmp_path):
    rows = [("model", "item_id", "q1_answer", "q1_prediction", "request_failed")]
    for model in "xy":
        for row in published(shared, "when"):
            rows.append((model, row["item_id"], row["q1_answer"], row["baichuan_omni_1_5"], False))
    path = write_csv(tmp_path / "when.csv", rows)
    with pytest.raises(InputError, match=r"several models\. Pick one with --name\. It has: x, y"):
        roomread.score("socialomni/when", data=core, predictions=path)
    results = roomread.score("socialomni/when", data=core, predictions=path, name="y", protocol="paper")
    assert percent(values(results), "accuracy", "macro_f1") == [36.5, 38.82]
    assert results["counts"]["unparsed"] == 48


def test_the_papers_table_of_lines_is_scored_as_reported(shared, core, tmp_path):
    path = shared / "published" / "socialomni_how_baichuan.csv"
    results = roomread.score("socialomni/how", data=core, predictions=path, out=tmp_path / "run")
    assert values(results) == pytest.approx(
        {"q_joint": 2.41, "q_gold": None, "q_ens": 19.27, "coverage": 0.125}, abs=0.005
    )
    assert results["complete"] is True
    assert len(results["judges"]) == 3
    assert results["metrics"]["q_ens"]["n"] == 16
    assert roomread.score(tmp_path / "run") == results
