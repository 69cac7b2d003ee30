import json
import shutil
from dataclasses import make_dataclass

import pytest

import roomread
from roomread import InputError, Text, Video
from roomread.models.arguments import parse_arguments
from roomread.tasks import Setting, registry


def test_mimeqa_shows_the_whole_video_and_times_only_local_questions(asked, mime):
    (mime / "file_mapping.json").write_text('{"0001.mp4": "The Rope"}')
    requests, _ = asked("mimeqa", mime)
    local, overall = requests["0001-1"], requests["0001-2"]
    assert [type(part) for part in local.parts] == [Text, Video, Text]
    assert local.parts[:2] == overall.parts[:2]
    assert (local.parts[1].start_seconds, local.parts[1].end_seconds) == (0, None)
    assert local.text.endswith("Between 00:01 and 00:02.5: What does mime 1 pull?")
    assert overall.text.endswith("Question: Is mime 1 kind?")
    assert "rope" not in local.text.lower()


def test_the_paper_protocol_follows_a_script_and_lists_departures(asked, mime):
    requests, results = asked("mimeqa", mime, protocol="paper", settings={"script": "qwen2.5-vl"}, max_tokens=9)
    text, video = requests["0001-1"].parts
    assert "00 min:1.00 sec" in text.text
    assert (video.sampling.fps, video.sampling.max_frames) == (2, 768)
    assert "max_tokens is 9, where the paper's protocol has 128." in results["departures"]
    assert asked("mimeqa", mime)[1]["departures"] == []


def test_text_only_needs_no_clips(asked, mime):
    shutil.rmtree(mime / "videos")
    requests, results = asked("mimeqa", mime, inputs="none")
    assert [request.visuals for request in requests.values()] == [()] * 12
    assert "Between 00:01" in requests["0001-1"].text
    assert results["settings"]["inputs"] == []


def test_social_iq_has_lettered_options_and_subtitles_only_where_asked(asked, siq):
    requests, results = asked("social_iq", siq, reply="I think **she is sad**.")
    assert "A. She is glad.\nB. She is sad.\nC. Bored\nD. Afraid" in requests["-v0_q0"].text
    assert "Hello" not in requests["-v0_q0"].text
    assert results["metrics"]["accuracy"]["value"] == 4 / 12
    assert "[00:01] Hello from -v0" in asked("social_iq", siq, inputs="video,transcript")[0]["-v0_q0"].text


def test_social_iq_under_paper_numbers_options_from_zero(asked, siq):
    requests, results = asked("social_iq", siq, reply="She smiles.\nAnswer: 0", protocol="paper")
    assert "0. She is glad." in requests["-v0_q0"].text
    assert results["metrics"]["accuracy"]["value"] == 8 / 12


def test_intentqa_is_scored_by_question_type(asked, tmp_path):
    rows = [f"7,{qid},why,{answer},{kind},a,b,c,d,e" for qid, (answer, kind) in enumerate([(4, "CW"), (0, "CH")])]
    (tmp_path / "test.csv").write_text("\n".join(["video_id,qid,question,answer,type,a0,a1,a2,a3,a4", *rows]))
    requests, results = asked("intentqa", tmp_path, reply="(E)", inputs="none")
    assert list(requests) == ["7_0", "7_1"]
    assert [group["accuracy"]["value"] for group in results["groups"]["type"].values()] == [1, 0]


def test_a_prompt_file_places_the_media_and_replaces_the_rubric(asked, mime, tmp_path):
    prompt, seen = tmp_path / "prompt.txt", []
    prompt.write_text('[mimeqa]\n{question} As {"a": 1}.{media}\n[judge]\nIs {candidate} {reference}?')
    requests, _ = asked("mimeqa", mime, "{reference}", prompt=prompt, judge=lambda r: seen.append(r.text) or "no")
    assert requests["0001-2"].parts[0] == Text('Is mime 1 kind? As {"a": 1}.')
    assert isinstance(requests["0001-2"].parts[1], Video)
    assert "Is {reference} A rope.?" in seen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{media} Go.", "{question} is missing"),
        ("{question} {reference_answer}", "unknown placeholder '{reference_answer}'"),
        ("[mimqa]\n{question}", "Did you mean 'mimeqa'"),
    ],
)
def test_a_bad_prompt_file(asked, mime, tmp_path, text, message):
    (tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(InputError, match=f"prompt.txt.*{message}"):
        asked("mimeqa", mime, prompt=tmp_path / "prompt.txt")


def test_baselines(siq, tmp_path):
    def run(baseline, out, **options):
        results = roomread.run("social_iq", data=siq, model=f"baseline:{baseline}", out=tmp_path / out, **options)
        lines = (tmp_path / out / "replies.jsonl").read_text().splitlines()
        return results["metrics"], [json.loads(line)["reply"] for line in lines]

    metrics, _ = run("commonest", "a")
    # Always A, with 8 of 12 right: F1 is 16/20 for A, and 0 for B.
    assert (metrics["accuracy"]["value"], metrics["macro_f1"]["value"]) == pytest.approx((8 / 12, 0.4))
    assert run("random", "b", seed=1) == run("random", "c", seed=1) != run("random", "d", seed=2)


def test_all_runs_what_is_at_hand_and_says_what_is_not(hub, mime, siq, tmp_path, cli):
    done = cli("run", "all", "--data", tmp_path, "--model", "baseline:commonest", "--out", tmp_path / "run", "--json")
    assert done.status == 3  # MimeQA has no verdicts yet
    assert list(done.json["tasks"]) == ["mimeqa", "social_iq"]
    assert "JoseponLee/IntentQA" in done.json["skipped"]["intentqa"]
    assert done.json["tasks"]["social_iq"] == json.loads((tmp_path / "run/social_iq/results.json").read_text())
    again = roomread.score(tmp_path / "run", judge=lambda request: True)["tasks"]
    assert [results["complete"] for results in again.values()] == [True, True]


def test_another_package_adds_a_task(siq, tmp_path, monkeypatch, caplog):
    site = tmp_path / "site"
    (site / "extra-1.dist-info").mkdir(parents=True)
    (site / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (site / "extra-1.dist-info" / "entry_points.txt").write_text(
        "[roomread.tasks]\nloud = extra_tasks:Loud\nbroken = extra_tasks:Absent\n"
    )
    (site / "extra_tasks.py").write_text(
        "from roomread.tasks import ChoiceTask\n"
        "class Loud(ChoiceTask):\n"
        "    name, summary, dataset, split = 'loud', 'In capitals', 'social_iq', 'validation'\n"
        "    def question(self, row, config): return row['question'].upper()\n"
    )
    monkeypatch.syspath_prepend(site)
    assert "loud" in registry.all_tasks()
    assert "broken" in caplog.text
    results = roomread.run("loud", data=siq, model=lambda r: "AB"["QUESTION" in r.text], out=tmp_path / "run")
    assert results["metrics"]["accuracy"]["value"] == 4 / 12


@pytest.mark.parametrize(
    ("default", "given", "expected"),
    [
        (1, " 4 ", 4),
        (0.5, "1e-3", 0.001),
        (False, "YES", True),
        (1, "2.5", "give a whole number above 0"),
        (1, True, "give a whole number above 0"),
        (1, 0, "give a whole number above 0"),
        (0.5, "nan", "give a number above 0"),
        (0.5, "inf", "give a number above 0"),
        (False, "maybe", "give true or false"),
    ],
)
def test_settings_and_model_arguments_are_checked_alike(default, given, expected):
    arguments = make_dataclass("Arguments", [("size", type(default), default)])
    for check in (Setting("size", default, "").convert, lambda value: parse_arguments(arguments, {"size": value}).size):
        if isinstance(expected, str):
            with pytest.raises(InputError, match=f"size={given}: {expected}"):
                check(given)
        else:
            assert (check(given), type(check(given))) == (expected, type(default))
