"""Social-IQ and IntentQA, and the baselines of any multiple-choice task."""

import json

import pytest

import roomread


def test_social_iq_has_lettered_options_and_no_subtitles(asked, siq):
    requests, results = asked("social_iq", siq, reply="I think **she is sad**.")
    assert "A. She is glad.\nB. She is sad.\nC. Bored\nD. Afraid" in requests["-v0_q0"].text
    assert "Hello" not in requests["-v0_q0"].text
    assert results["metrics"]["accuracy"]["value"] == 4 / 12


def test_social_iq_shows_subtitles_where_asked(asked, siq):
    requests, _ = asked("social_iq", siq, inputs="video,transcript")
    assert "[00:01] Hello from -v0" in requests["-v0_q0"].text


def test_social_iq_under_paper_numbers_options_from_zero(asked, siq):
    requests, results = asked("social_iq", siq, reply="She smiles.\nAnswer: 0", protocol="paper")
    assert "0. She is glad." in requests["-v0_q0"].text
    assert results["metrics"]["accuracy"]["value"] == 8 / 12


def test_intentqa_is_scored_by_question_type(asked, tmp_path):
    rows = ["7,0,why,4,CW,a,b,c,d,e", "7,1,why,0,CH,a,b,c,d,e"]
    (tmp_path / "test.csv").write_text("\n".join(["video_id,qid,question,answer,type,a0,a1,a2,a3,a4", *rows]))
    requests, results = asked("intentqa", tmp_path, reply="(E)", inputs="none")
    assert list(requests) == ["7_0", "7_1"]
    assert [group["accuracy"]["value"] for group in results["groups"]["type"].values()] == [1, 0]


def test_the_commonest_baseline_always_gives_the_commonest_answer(siq, tmp_path):
    metrics = roomread.run("social_iq", data=siq, model="baseline:commonest", out=tmp_path / "run")["metrics"]
    # Always A, with 8 of 12 right: F1 is 16/20 for A, and 0 for B.
    assert metrics["accuracy"]["value"] == pytest.approx(8 / 12)
    assert metrics["macro_f1"]["value"] == pytest.approx(0.4)


def test_the_random_baseline_follows_its_seed(siq, tmp_path):
    def scores_and_replies(out, seed):
        results = roomread.run("social_iq", data=siq, model="baseline:random", seed=seed, out=tmp_path / out)
        lines = (tmp_path / out / "replies.jsonl").read_text().splitlines()
        return results["metrics"], [json.loads(line)["reply"] for line in lines]

    first = scores_and_replies("first", seed=1)
    assert scores_and_replies("again", seed=1) == first
    assert scores_and_replies("other", seed=2) != first
