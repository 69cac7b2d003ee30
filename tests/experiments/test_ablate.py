"""Ablations over the benchmarks' own conditions."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import roomread
from roomread import InputError
from roomread.media.write import write_video
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.mimeqa.task import final_answer

from support import omni_data, pivots_data
from support.files import write_csv

ACTION_HEADER = ("video", "start", "end", "label")


def exact(request):
    return request.key == "trial" or "Candidate answer: A rope.\n" in request.text


exact.name = "exact"


@pytest.fixture
def mime_with_extras(mime):
    """MimeQA's data, with the titles and the actions that two of its conditions need."""
    titles = {f"000{number}.mp4": f"Title {number}" for number in range(1, 7)}
    (mime / "file_mapping.json").write_text(json.dumps(titles))
    write_csv(mime / "actions.csv", [ACTION_HEADER, ("0001.mp4", 2, 3, "drop"), (1, "0:01", 2, "pull")])
    return mime


@pytest.mark.slow
def test_mimeqas_conditions(mime_with_extras, tmp_path):
    data = mime_with_extras
    card = Image.new("RGB", (320, 180), "white")
    ImageDraw.Draw(card).text((40, 60), "THE END", fill="black", font_size=48)
    write_video(data / "videos" / "0002.mp4", [card] * 4, fps=1)
    requests = []

    def model(request):
        requests.append(request)
        if "step by step" in request.text:
            return "A ladder? No.\n**Answer:** A rope."
        return "A rope." if request.visuals else ""

    options = {"data": data, "model": model, "name": "m", "judge": exact, "out": tmp_path / "out"}
    document = roomread.ablate("mimeqa", **options)
    gains = {compared["run"]: compared["metrics"]["accuracy"]["value"] for compared in document["comparisons"]}
    assert gains == {"text_only": -1, "title": 0, "reasoning": 0, "actions": 0}
    assert document["skipped"] == {}
    assert roomread.compare(tmp_path / "out")["comparisons"] == document["comparisons"]

    first_item = [request for request in requests if request.key == "0001-1"]
    assert ["Title 1" in request.text for request in first_item] == [False, True, False, False, False]
    assert "[00:01 to 00:02] pull\n[00:02 to 00:03] drop" in first_item[3].text
    assert [request.visuals[0].path.stem for request in requests[:9]] == ["0001"] * 8 + ["0002"]

    # The test patterns show a running clock, which has no letters.
    by_text = [(row["videos"], row["count"]) for row in document["tables"]["on_screen_text"][:2]]
    assert by_text == [("with text", 1), ("without", 5)]

    requests.clear()
    assert roomread.ablate("mimeqa", **options) == document
    assert requests == []

    write_csv(data / "actions.csv", [ACTION_HEADER, ("0001.mp4", 2, 3, "throw")])
    with pytest.raises(InputError, match="the actions are different"):
        roomread.ablate("mimeqa", **options)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("He tugs. So the answer is a rope.", "a rope."), ("A rope.", "A rope."), ("1. He tugs.\n2. It could be a", None)],
)
def test_only_a_final_answer_is_judged(reply, answer):
    assert final_answer(reply) == answer


def test_what_the_data_cannot_serve_is_skipped_with_the_reason(mime, tmp_path, cli):
    options = ["--data", mime, "--model", "baseline:commonest", "--out", tmp_path / "out"]
    printed = cli("ablate", "mimeqa", "--conditions", "title,actions", *options).out
    assert "Skipped title: 6 videos, such as 0001, have no title" in printed
    assert "Skipped actions: The data has no actions.csv" in printed


def test_what_an_ablation_would_skip_is_an_error_in_a_run(mime, tmp_path):
    with pytest.raises(InputError, match="have no title"):
        roomread.run("mimeqa", data=mime, model="baseline:commonest", settings={"title": True}, out=tmp_path / "run")


def prompts_of_ablation(data, out, **arguments):
    prompts = []

    def model(request):
        prompts.append(request.text)
        return "A"

    roomread.ablate("mimeqa", data=data, model=model, limit=1, out=out, **arguments)
    return prompts


def test_a_named_action_table_belongs_to_its_condition_alone(mime_with_extras, tmp_path):
    table = write_csv(tmp_path / "own.csv", [ACTION_HEADER, ("0001", 0, 1, "wave")])
    arguments = {"conditions": ["actions"], "settings": {"actions": table}}
    prompts = prompts_of_ablation(mime_with_extras, tmp_path / "out", **arguments)
    assert ["wave" in prompt for prompt in prompts] == [False, True]


def test_a_varied_action_table_is_not_replaced_by_the_named_one(mime, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for action in ("wave", "bow"):
        write_csv(tmp_path / f"{action}.csv", [ACTION_HEADER, ("0001", 0, 1, action)])
    _, varied = prompts_of_ablation(mime, "out", settings={"actions": "wave.csv"}, vary={"actions": "bow.csv"})
    assert "] bow" in varied


def test_the_conditions_share_one_load_and_one_look_at_each_clip(mime_with_extras, tiny, tmp_path, work, caplog):
    caplog.set_level("INFO", "roomread")
    options = {"conditions": "text_only,title,actions", "limit": 4, "max_tokens": 2, "out": tmp_path / "out"}
    roomread.ablate("mimeqa", data=mime_with_extras, model=tiny("qwen3_vl"), **options)
    assert sum(message.startswith("Loading") for message in caplog.messages) == 1
    counts = work(tmp_path / "out" / "base")
    assert counts["files_opened"] == 2
    assert counts["vision_passes"] == 2


@pytest.fixture
def omni_options(clips, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)], clip=clips / "base.mp4")
    return {"data": data, "max_tokens": 2, "out": tmp_path / "out"}


def test_socialomnis_conditions_reach_the_model_in_different_ways(tiny, omni_options):
    model = tiny("qwen2_5_omni")
    document = roomread.ablate("socialomni/when", model=model, asr=lambda samples: "Hello", **omni_options)
    assert {name: results["interface"] for name, results in document["conditions"].items()} == {
        "base": "native",
        "video": "visual only",
        "audio": "audio only",
        "cascade": "cascade",
        "blank_frames": "native",
    }


def test_another_condition_takes_the_place_of_a_base_that_the_model_cannot_hear(tiny, omni_options):
    document = roomread.ablate("socialomni/when", model=tiny("qwen3_vl"), asr=lambda samples: "Hello", **omni_options)
    assert document["base"] == "video"
    assert "The base cannot be run, so video takes its place." in document["notes"]
    assert list(document["skipped"]) == ["base", "audio", "blank_frames"]
    assert document["skipped"]["audio"].endswith("cannot take audio.")


def test_blank_frames_are_black(omni_options):
    brightest = []

    def model(request):
        brightest.append(int(roomread.read_frames(request.visuals[0]).pixels.max()))
        return "Yes"

    roomread.ablate("socialomni/when", model=model, conditions="blank_frames", **omni_options)
    in_base, in_blank = brightest
    assert in_base > 50
    assert in_blank == 0


def test_a_whole_benchmark(clips, tmp_path):
    keyframe = [pivots_data.evidence(options_sec=[0, 1, 2, 3, 3.5], answer="A")]
    data = pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[pivots_data.record()], keyframe=keyframe)
    document = roomread.ablate("pivots", data=data, model=lambda request: "1", out=tmp_path / "out")
    assert [len(ablation["conditions"]) for ablation in document["tasks"].values()] == [12, 3]
    assert "pivots/cues/base" in document["skipped"]


def write_emotion_study(folder, clip, emotions):
    """Six dialogues of three utterances, each rated at random by three raters."""
    random = np.random.default_rng(0)
    utterances = [("dialogue", "utterance", "speaker", "text", "video")]
    ratings = [("dialogue", "utterance", "task", "rater", "emotion")]
    for dialogue in range(6):
        for utterance in (1, 2, 3):
            utterances.append((f"d{dialogue}", utterance, "AB"[utterance % 2], "Hm", clip))
            for rater in range(3):
                ratings.append((f"d{dialogue}", utterance, "recognition", rater, random.choice(emotions)))
    write_csv(folder / "utterances.csv", utterances)
    write_csv(folder / "ratings.csv", ratings)


@pytest.mark.slow
def test_emotion_has_fishers_z_and_the_contrast_of_its_kinds(tmp_path, clips, cli):
    emotions = STUDY_LABELS.names[:8]
    write_emotion_study(tmp_path, clips / "base.mp4", emotions)
    guessing = tmp_path / "guessing.py"
    guessing.write_text(
        f"import random\ndef load():\n    return lambda r: random.Random(r.key + r.text).choice({emotions})\n"
    )
    options = ["--data", tmp_path, "--model", f"python:{guessing}:load", "--out", tmp_path / "out"]
    printed = cli("ablate", "emotion/recognition", *options).out
    assert "Fisher's z" in printed
    assert "video, kind: basic" in printed
    assert "Complex minus basic:" in printed

    document = json.loads((tmp_path / "out" / "ablation.json").read_text())
    difference = document["comparisons"][0]["metrics"]["spearman"]
    z = (np.arctanh(difference["other"]) - np.arctanh(difference["base"])) * np.sqrt((18 * 16 - 3) / 2)
    assert difference["fisher_z"] == pytest.approx(z)
    assert difference["low"] < difference["value"] < difference["high"]

    kinds = document["conditions"]["base"]["groups"]["kind"]
    gap = document["tables"]["complex_minus_basic"][0]["metrics"]["spearman"]["value"]
    assert gap == pytest.approx(kinds["complex"]["spearman"]["value"] - kinds["basic"]["spearman"]["value"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": "none", "vary": {"frames": [2, 4]}}, "--frames has no effect"),
        ({"inputs": "none", "vary": {"max_pixels": [64]}}, "--set max_pixels has no effect"),
        ({"top_p": 0.5, "vary": {"seed": [1]}}, "--top-p and --top-k have no effect"),
        ({"model": "baseline:random", "vary": {"temperature": [0.5]}}, "no language model. Leave out --temperature"),
    ],
)
def test_an_option_that_no_condition_uses_is_refused(options, message, siq, tmp_path):
    with pytest.raises(InputError, match=message):
        roomread.ablate("social_iq", data=siq, out=tmp_path / "ablation", **{"model": str, **options})
    assert not (tmp_path / "ablation").exists()


def test_points_of_a_grid_that_differ_only_in_what_they_ignore_are_run_once(siq, tmp_path):
    vary = {"inputs": ["video", "none"], "frames": [2, 3]}
    ablation = roomread.ablate("social_iq", data=siq, model=str, limit=1, vary=vary, out=tmp_path / "ablation")
    assert ablation["skipped"] == {"inputs=none,frames=3": "it is the same as inputs=none,frames=2."}


def test_a_varied_option_may_be_spelt_as_its_flag(siq, tmp_path):
    options = {"data": siq, "model": str, "inputs": "none", "limit": 1, "out": tmp_path / "ablation"}
    assert list(roomread.ablate("social_iq", vary={"max-tokens": [5]}, **options)["conditions"]) == [
        "base",
        "max_tokens=5",
    ]
