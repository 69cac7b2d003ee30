"""Scoring SocialOmni's official result files, and plain tables."""

import json

import pytest

import roomread
from roomread import InputError

from support import omni_data
from support.omni_data import interaction, perception
from support.results import values


@pytest.fixture
def score(tmp_path):
    turns = [interaction(1), interaction(2), interaction(3, speak=False)]
    data = omni_data.write(tmp_path / "data", who=[perception(1), perception(2), perception(3)], turns=turns)

    def call(task, document, **options):
        (tmp_path / "results.json").write_text(json.dumps(document, indent=1))
        return roomread.score(f"socialomni/{task}", data=data, predictions=tmp_path / "results.json", **options)

    return call


def test_a_legacy_file_of_speakers_is_read_from_its_raw_replies(score):
    rows = [
        {"id": 1, "raw_response": "**A**", "prediction": "", "options": ["x"]},
        {"id": 2, "raw_response": "", "skip_reason": "gemini_safety_block"},
        {"id": 3, "raw_response": "", "skip_reason": "retry_exhausted"},
    ]
    results = score("who", {"model": "m", "accuracy": 0, "experiment": {"modality": "avt"}, "results": rows})
    assert values(results)["accuracy"] == 1 / 3
    assert results["counts"]["refused"] == 1
    assert results["counts"]["failed"] == 1


def test_a_legacy_file_of_turns_is_read_from_its_raw_replies(score):
    def row(number, decision, line="", grade=None, **more):
        return {
            "video_id": f"video_000{number}",
            "q1_response": decision,
            "q2_response": line,
            "q2_score": grade,
            **more,
        }

    rows = [
        row(1, "", grade=0, error="timeout"),
        row(2, "B", grade=0),
        row(3, "A. Yes", grade=0),
        row(1, "A", "Hi", 75.0),
    ]
    assert values(score("when", {"results": rows}))["accuracy"] == 1 / 3
    assert values(score("how", {"results": rows})) == {"q_joint": 37.5, "q_gold": None, "q_ens": 75, "coverage": 0.5}


def test_the_hosted_runners_export_holds_three_tasks(score):
    replies = [
        ("who", "1", "A"),
        ("when", "video_0001", "YES"),
        ("when", "video_0002", "B"),
        ("when", "video_0003", "B"),
        ("how", "video_0001", "Hi"),
        ("how", "video_0002", "Ho"),
    ]
    records = [{"task": task, "sample_id": item, "text": text, "request_success": True} for task, item, text in replies]
    document = {"summary": {}, "records": records}
    assert score("who", document)["counts"]["answered"] == 1
    assert values(score("when", document))["accuracy"] == 2 / 3
    results = score("how", document, judge=lambda request: "50")
    assert values(results) == {"q_joint": 25, "q_gold": 50, "q_ens": 50, "coverage": 0.5}


def test_a_file_of_graded_lines_brings_its_model_and_its_judges(score):
    record = {
        "model": "m",
        "item_id": "video_0001",
        "candidate": "Hi",
        "scores": {"a-1.5": {"score": 100}, "b": {"score": 50}},
    }
    results = score("how", {"models": [{"qgold": 1}], "records": [record]})
    assert values(results)["q_ens"] == 75
    assert results["model"] == "m"
    assert len(results["judges"]) == 2


def test_q_gold_needs_a_line_for_every_item(score):
    rows = [
        {"id": "video_0001", "reply": "Hi", "decision": "yes"},
        {"id": "video_0002", "reply": "Ho", "decision": "no"},
    ]
    assert values(score("how", rows, judge=lambda request: "100"))["q_gold"] == 100
    assert values(score("how", rows[:1], judge=lambda request: "100"))["q_gold"] is None


def test_a_plain_table_of_lines_needs_the_decisions(score):
    with pytest.raises(InputError, match="missing column 'decision'"):
        score("how", [{"id": "video_0001", "reply": "Hi"}])


def test_a_grade_between_the_levels_is_refused(score):
    with pytest.raises(InputError, match=r"record 1: cannot read score_a '60'"):
        score("how", [{"id": "video_0001", "reply": "Hi", "decision": "yes", "score_a": 60}])


def test_a_plain_table_of_steps_is_scored_by_each_first_yes(score):
    steps = [(1, 2, "No"), (1, 6, "Yes"), (1, 7, "No"), (2, 30, "No"), (3, 1, "Yes")]
    rows = [{"id": f"video_000{item}", "seconds": seconds, "reply": reply} for item, seconds, reply in steps]
    timing = values(score("stream", rows))
    assert timing["delayed"] == 0.5
    assert timing["no_response"] == 0.5
    assert timing["false_alarm"] == 1
