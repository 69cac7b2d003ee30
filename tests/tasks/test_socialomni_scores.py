"""SocialOmni's metrics, its reported figures, and its official result files."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

import roomread
from roomread import InputError, parse_decision
from roomread.analysis.metrics import metric_file

from support import omni_data
from support.files import write_csv
from support.omni_data import interaction, perception
from support.results import values

JUDGES = ("score_gpt4o", "score_gemini_2_5_pro", "score_qwen3_omni")


@pytest.fixture(scope="module")
def decision():
    return roomread.load_metric("turn_decision")


@pytest.fixture(scope="module")
def timing():
    return roomread.load_metric("turn_timing")


def published(shared, name):
    with (shared / "published" / f"socialomni_{name}_baichuan.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def percent(scores, *names):
    return [round(100 * scores[name], 2) for name in names]


@pytest.fixture
def core(shared, tmp_path):
    """The 200 core items, as far as the published table tells them."""
    turns = [
        interaction(at, row["timestamp"], speak=row["q1_answer"] == "A", people=int(row["num_people"]), line=f"No {at}")
        for at, row in enumerate(published(shared, "when"), 1)
    ]
    return omni_data.write(tmp_path / "core", turns=turns)


def test_the_reported_when_figures(shared, decision):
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
        assert (values(results)["accuracy"], results["data"]["kind"]) == (accuracy, "benchmark")


def test_the_reported_how_figures(shared):
    grades = [[int(row[judge]) for judge in JUDGES] for row in published(shared, "how")]
    covered = [True] * 16 + [False] * 112
    metric = roomread.load_metric("response_quality")
    scores = metric.compute(predictions=grades + [None] * 112, decisions=covered, generated=covered)
    assert [round(scores[name], 2) for name in ("q_ens", "q_joint")] == [19.27, 2.41]
    assert (scores["coverage"], scores["q_gold"], round(scores["judge_means"][0], 2)) == (0.125, None, 26.56)


def test_the_gemini_replies_are_read(shared):
    replies = json.loads((shared / "published" / "socialomni_who_replies.json").read_text(encoding="utf-8"))
    options = ["one", "two", "three", "four"]
    read = [roomread.parse_option(reply["text"], options) for reply in replies]
    assert read == [reply["prediction"] or None for reply in replies[:-3]] + ["D", "C", "A"]


def test_the_v3_tables(shared, core, tmp_path):
    rows = [
        (m, r["item_id"], r["q1_answer"], r["baichuan_omni_1_5"], False)
        for m in "xy"
        for r in published(shared, "when")
    ]
    path = write_csv(
        tmp_path / "when.csv", [("model", "item_id", "q1_answer", "q1_prediction", "request_failed"), *rows]
    )
    with pytest.raises(InputError, match=r"several models\. Pick one with --name\. It has: x, y"):
        roomread.score("socialomni/when", data=core, predictions=path)
    results = roomread.score("socialomni/when", data=core, predictions=path, name="y", protocol="paper")
    assert (percent(values(results), "accuracy", "macro_f1"), results["counts"]["unparsed"]) == ([36.5, 38.82], 48)

    path = shared / "published" / "socialomni_how_baichuan.csv"
    results = roomread.score("socialomni/how", data=core, predictions=path, out=tmp_path / "run")
    assert values(results) == pytest.approx(
        {"q_joint": 2.41, "q_gold": None, "q_ens": 19.27, "coverage": 0.125}, abs=0.005
    )
    assert (results["complete"], len(results["judges"]), results["metrics"]["q_ens"]["n"]) == (True, 3, 16)
    assert roomread.score(tmp_path / "run") == results


@pytest.fixture
def score(tmp_path):
    turns = [interaction(1), interaction(2), interaction(3, speak=False)]
    data = omni_data.write(tmp_path / "data", who=[perception(1), perception(2), perception(3)], turns=turns)

    def call(task, document, **options):
        (tmp_path / "results.json").write_text(json.dumps(document, indent=1))
        return roomread.score(f"socialomni/{task}", data=data, predictions=tmp_path / "results.json", **options)

    return call


def test_legacy_files_are_read_from_their_raw_replies(score):
    rows = [{"id": 1, "raw_response": "**A**", "prediction": "", "options": ["x"]}, {"id": 2, "raw_response": ""}]
    rows[1]["skip_reason"] = "gemini_safety_block"
    rows.append({"id": 3, "raw_response": "", "skip_reason": "retry_exhausted"})
    results = score("who", {"model": "m", "accuracy": 0, "experiment": {"modality": "avt"}, "results": rows})
    assert (values(results)["accuracy"], results["counts"]["refused"], results["counts"]["failed"]) == (1 / 3, 1, 1)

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


def test_the_hosted_runners_exports(score):
    given = [("who", "1", "A"), ("when", "video_0001", "YES"), ("when", "video_0002", "B"), ("when", "video_0003", "B")]
    given += [("how", "video_0001", "Hi"), ("how", "video_0002", "Ho")]
    records = [{"task": t, "sample_id": i, "text": text, "request_success": True} for t, i, text in given]
    document = {"summary": {}, "records": records}
    assert score("who", document)["counts"]["answered"] == 1
    assert values(score("when", document))["accuracy"] == 2 / 3
    assert values(score("how", document, judge=lambda request: "50")) == {
        **{"q_joint": 25, "q_gold": 50, "q_ens": 50, "coverage": 0.5}
    }
    record = {
        "model": "m",
        "item_id": "video_0001",
        "candidate": "Hi",
        "scores": {"a-1.5": {"score": 100}, "b": {"score": 50}},
    }
    results = score("how", {"models": [{"qgold": 1}], "records": [record]})
    assert (values(results)["q_ens"], results["model"], len(results["judges"])) == (75, "m", 2)


def test_plain_tables(score):
    rows = [
        {"id": "video_0001", "reply": "Hi", "decision": "yes"},
        {"id": "video_0002", "reply": "Ho", "decision": "no"},
    ]
    assert values(score("how", rows, judge=lambda request: "100"))["q_gold"] == 100
    assert values(score("how", rows[:1], judge=lambda request: "100"))["q_gold"] is None
    with pytest.raises(InputError, match="missing column 'decision'"):
        score("how", [{"id": "video_0001", "reply": "Hi"}])
    with pytest.raises(InputError, match=r"record 1: cannot read score_a '60'"):
        score("how", [{**rows[0], "score_a": 60}])
    steps = [(1, 2, "No"), (1, 6, "Yes"), (1, 7, "No"), (2, 30, "No"), (3, 1, "Yes")]
    timing = values(score("stream", [{"id": f"video_000{n}", "seconds": s, "reply": r} for n, s, r in steps]))
    assert (timing["delayed"], timing["no_response"], timing["false_alarm"]) == (0.5, 0.5, 1)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from([None, True, False]), st.booleans()), min_size=1, max_size=20))
def test_turn_decision_equals_scikit_learn(decision, pairs):
    said, gold = [-1 if p is None else int(p) for p, _ in pairs], [int(g) for _, g in pairs]
    yes = {"labels": [1], "average": "macro", "zero_division": 0}
    assert decision.compute(predictions=[p for p, _ in pairs], references=gold) == pytest.approx(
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
def test_the_thresholds(timing, first_yes, outcome):
    assert timing.compute(predictions=[first_yes], references=[10.1])[outcome] == 1


@settings(max_examples=40)
@given(st.lists(st.tuples(st.none() | st.integers(1, 30), st.integers(1, 30), st.booleans()), min_size=1, max_size=20))
def test_the_outcomes_and_the_unreadable_share_out_every_item(timing, items):
    predictions, references, readable = map(list, zip(*items, strict=True))
    scores = timing.compute(predictions=predictions, references=references, readable=readable)
    outcomes = ("on_time", "interrupted", "delayed", "too_late", "no_response")
    assert sum(scores[name] for name in outcomes) == pytest.approx(sum(readable) / len(items))


@pytest.mark.parametrize(
    ("reply", "decided"),
    [
        *((text, True) for text in ("Yes", "**YES.**", "Yes, I notice it.", "Answer: yes", '{"answer": true}', "是的")),
        *((text, True) for text in ("<think>No.</think>Yes", "He has stopped.\nYes", "No?\nFinal answer: Yes", "Oui.")),
        *(
            (text, False)
            for text in ("No, it is not a good moment", "no", "Not yet.", "The answer is no.", "No she is")
        ),
        *(
            (text, None)
            for text in ("", "A", "No one is speaking", "Yes or no", "Yes/No", "I know nothing", "Yes. No.")
        ),
        *((text, None) for text in ("No idea", "<think>Yes", "Yes?", "Yes. Wait, actually no.", "Nothing", "不知道")),
    ],
)
def test_reading_a_decision(reply, decided):
    assert parse_decision(reply) is decided


@pytest.mark.parametrize(("reply", "decided"), [("A", True), ("(B) No", False), ("A. No", None), ("A man talks", None)])
def test_reading_a_lettered_decision(reply, decided):
    assert parse_decision(reply, lettered=True) is decided


@given(st.sampled_from(["Yes", "No"]), st.sampled_from(["{}", "**{}**", "Answer: {}.", "{}, because"]), st.text(" \n"))
def test_a_decision_survives_markup_and_space(word, frame, space):
    assert parse_decision(space + frame.format(word) + space) is (word == "Yes")


@given(st.text())
def test_no_text_breaks_a_parser(text):
    assert parse_decision(text, lettered=True) in (True, False, None)
    assert metric_file("response_quality", "rubric").read_verdict(text) in (0, 25, 50, 75, 100, None)


@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        *(("0", 0), ("**75**", 75), ("50/100", 50), ('{"score": 25}', 25), ("It fits 2 ways.\nGrade: 100.", 100)),
        *(("60", None), ("50 or 75", None), ("7.5", None), ("Good", None), ("75\nScore: 50", None), ("-25", None)),
    ],
)
def test_reading_a_grade(reply, grade):
    assert metric_file("response_quality", "rubric").read_verdict(reply) == grade
