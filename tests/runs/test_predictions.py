import json

import pytest

import roomread

from support.files import write_csv


def test_all_of_social_iq_is_scored_without_media(shared, tmp_path, cli):
    data = shared / "official" / "social_iq"
    records = [json.loads(line) for line in (data / "siq2" / "qa" / "qa_val.json").read_text().splitlines()]
    ids = roomread.load_dataset("social_iq", data, split="validation")["id"]
    path = write_csv(tmp_path / "replies.csv", [("id", "reply"), *((item, "The answer is (C).") for item in ids)])
    done = cli("score", "social_iq", "--data", data, "--predictions", path, "--json")
    assert (done.status, done.json["counts"]["answered"], done.json["data"]["kind"]) == (0, 943, "benchmark")
    assert done.json["metrics"]["accuracy"]["value"] == sum(record["answer_idx"] == 2 for record in records) / 943


def test_items_without_a_reply_are_missing_and_wrong(siq, tmp_path, cli):
    path = tmp_path / "replies.jsonl"
    path.write_text('{"id": "-v0_q0", "reply": "A"}\n{"id": "-v0_q1", "reply": ""}\n{"id": "-v1_q0", "reply": null}')
    done = cli("score", "social_iq", "--data", siq, "--predictions", path, "--out", tmp_path / "run", "--json")
    counts = done.json["counts"]
    assert (done.status, counts["answered"], counts["unparsed"], counts["missing"]) == (3, 1, 1, 10)
    assert done.json["metrics"]["accuracy"]["value"] == 1 / 12
    assert roomread.score(tmp_path / "run") == done.json


@pytest.mark.parametrize(
    ("second", "message"),
    [("-v0_q0", "row 3: the id '-v0_q0' is repeated from"), ("-v0_q7", "row 3: unknown id '-v0_q7'")],
)
def test_a_bad_id_is_refused(siq, tmp_path, cli, second, message):
    path = write_csv(tmp_path / "replies.csv", [("id", "reply"), ("-v0_q0", "A"), (second, "B")])
    done = cli("score", "social_iq", "--data", siq, "--predictions", path, "--out", tmp_path / "run")
    assert (done.status, done.out) == (2, "")
    assert f"replies.csv, {message}" in done.err
    assert not (tmp_path / "run").exists()


def test_an_official_file_gives_the_reported_row(tmp_path):
    # GPT-4o's reported scores, with the numbers of questions in each category.
    reported = {
        "grounding": (137, 19.0),
        "intention": (158, 28.5),
        "affect": (174, 29.9),
        "temporal": (98, 30.6),
        "theory_of_mind": (75, 45.3),
        "social_judgment": (87, 43.7),
        "working_memory": (77, 35.1),
    }
    items = [(name, at < round(n * score / 100)) for name, (n, score) in reported.items() for at in range(n)]
    rows = [(f"{at % 101}.webm", f"Question {at}?", name, "", right) for at, (name, right) in enumerate(items)]
    columns = ("file", "question", "question type", "timestamp")
    write_csv(tmp_path / "metadata.csv", [(*columns, "reference_answer"), *((*row[:4], "So.") for row in rows)])
    graded = [(*columns, "Auto Eval", "generated_response"), *((*row, "Thus.") for row in reversed(rows))]
    results = roomread.score("mimeqa", data=tmp_path, predictions=write_csv(tmp_path / "evaluated.csv", graded))
    assert round(results["metrics"]["accuracy"]["value"] * 100, 1) == 31.3
    categories = {name: figures["accuracy"] for name, figures in results["groups"]["category"].items()}
    assert {name: (figure["n"], round(figure["value"] * 100, 1)) for name, figure in categories.items()} == reported


def test_rows_that_an_official_script_never_asked_are_missing(mime, tmp_path):
    rows = [("0001.mp4", "Is mime 1 kind?", "No."), ("0002.mp4", "Is mime 2 kind?", "")]
    path = write_csv(tmp_path / "generated.csv", [("file", "question", "generated_response"), *rows])
    counts = roomread.score("mimeqa", data=mime, predictions=path, judge=lambda request: "yes")["counts"]
    assert (counts["answered"], counts["missing"], counts["unjudged"]) == (1, 11, 0)
