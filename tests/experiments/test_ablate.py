import json

import pytest
from PIL import Image, ImageDraw

import roomread
from roomread import InputError
from roomread.media.write import write_video
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.mimeqa.task import final_answer

from support import omni_data, pivots_data
from support.files import write_csv


def exact(request):
    return request.key == "trial" or "Candidate answer: A rope.\n" in request.text


exact.name = "exact"


@pytest.fixture
def told(mime):
    (mime / "file_mapping.json").write_text(json.dumps({f"000{n}.mp4": f"Title {n}" for n in range(1, 7)}))
    write_csv(
        mime / "actions.csv", [("video", "start", "end", "label"), ("0001.mp4", 2, 3, "drop"), (1, "0:01", 2, "pull")]
    )
    return mime


def test_mimeqas_conditions(told, tmp_path):
    card = Image.new("RGB", (320, 180), "white")
    ImageDraw.Draw(card).text((40, 60), "THE END", fill="black", font_size=48)
    write_video(told / "videos" / "0002.mp4", [card] * 4, fps=1)
    seen = []

    def model(request):
        seen.append(request)
        return (
            "A ladder? No.\n**Answer:** A rope."
            if "step by step" in request.text
            else "A rope." * bool(request.visuals)
        )

    options = {"data": told, "model": model, "name": "m", "judge": exact, "out": tmp_path / "out"}
    document = roomread.ablate("mimeqa", **options)
    gains = {each["run"]: each["metrics"]["accuracy"]["value"] for each in document["comparisons"]}
    assert (gains, document["skipped"]) == ({"text_only": -1, "title": 0, "reasoning": 0, "actions": 0}, {})
    first = [request for request in seen if request.key == "0001-1"]
    assert ["Title 1" in request.text for request in first] == [False, True, False, False, False]
    assert "[00:01 to 00:02] pull\n[00:02 to 00:03] drop" in first[3].text
    assert [request.visuals[0].path.stem for request in seen[:9]] == ["0001"] * 8 + ["0002"]
    # The test patterns show a running clock, which has no letters.
    assert [(row["videos"], row["count"]) for row in document["tables"]["on_screen_text"][:2]] == [
        ("with text", 1),
        ("without", 5),
    ]
    seen.clear()
    assert (roomread.ablate("mimeqa", **options), seen) == (document, [])
    assert roomread.compare(tmp_path / "out")["comparisons"] == document["comparisons"]
    write_csv(told / "actions.csv", [("video", "start", "end", "label"), ("0001.mp4", 2, 3, "throw")])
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
    done = cli("ablate", "mimeqa", "--conditions", "title,actions", *options)
    assert "Skipped title: 6 videos, such as 0001, have no title" in done.out
    assert "Skipped actions: The data has no actions.csv" in done.out
    assert "Did you mean 'title'" in cli("ablate", "mimeqa", "--conditions", "titel", *options).err
    assert "have no title" in cli("run", "mimeqa", "--set", "title=true", *options[:-1], tmp_path / "run").err


def test_a_named_action_table_belongs_to_its_condition_alone(told, tmp_path):
    path, seen = write_csv(tmp_path / "own.csv", [("video", "start", "end", "label"), ("0001", 0, 1, "wave")]), []
    options = {"conditions": ["actions"], "settings": {"actions": path}, "limit": 1, "out": tmp_path / "out"}
    roomread.ablate("mimeqa", data=told, model=lambda request: seen.append(request.text) or "A", **options)
    assert ["wave" in text for text in seen] == [False, True]


def test_the_conditions_share_one_load_and_one_look_at_each_clip(told, tiny, tmp_path, work, caplog):
    caplog.set_level("INFO", "roomread")
    options = {"conditions": "text_only,title,actions", "limit": 4, "max_tokens": 2, "out": tmp_path / "out"}
    roomread.ablate("mimeqa", data=told, model=tiny("qwen3_vl"), **options)
    assert sum(message.startswith("Loading") for message in caplog.messages) == 1
    counts = work(tmp_path / "out" / "base")
    assert (counts["files_opened"], counts["vision_passes"]) == (2, 2)


def test_a_grid_of_ones_own(siq, tmp_path):
    def model(request):
        return "AB"[len(roomread.read_frames(request.visuals[0]).seconds) == 2]

    vary = {"frames": [2, 3], "inputs": "video,video+transcript"}
    document = roomread.ablate("social_iq", data=siq, model=model, vary=vary, frames=3, out=tmp_path / "out")
    assert {each["run"]: round(each["metrics"]["accuracy"]["value"], 2) for each in document["comparisons"]} == {
        "frames=2,inputs=video": -0.33,
        "frames=2,inputs=video+transcript": -0.33,
        "frames=3,inputs=video+transcript": 0,
    }
    assert document["skipped"] == {"frames=3,inputs=video": "it is the same as base."}


def test_socialomnis_conditions(tiny, clips, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)], clip=clips / "base.mp4")
    options = {"data": data, "asr": lambda samples: "Hello", "max_tokens": 2}
    omni = roomread.ablate("socialomni/when", model=tiny("qwen2_5_omni"), out=tmp_path / "omni", **options)
    assert {name: each["interface"] for name, each in omni["conditions"].items()} == {
        **{
            "base": "native",
            "video": "visual only",
            "audio": "audio only",
            "cascade": "cascade",
            "blank_frames": "native",
        }
    }
    deaf = roomread.ablate("socialomni/when", model=tiny("qwen3_vl"), out=tmp_path / "deaf", **options)
    assert (deaf["base"], list(deaf["skipped"])) == ("video", ["base", "audio", "blank_frames"])
    assert deaf["skipped"]["audio"].endswith("cannot take audio.")
    levels = []
    model = lambda request: levels.append(int(roomread.read_frames(request.visuals[0]).pixels.max())) or "Yes"  # noqa: E731
    roomread.ablate("socialomni/when", data=data, model=model, conditions="blank_frames", out=tmp_path / "blank")
    assert (levels[0] > 50, levels[1]) == (True, 0)


def test_a_whole_benchmark(clips, tmp_path):
    keyframe = [pivots_data.evidence(options_sec=[0, 1, 2, 3, 3.5], answer="A")]
    data = pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[pivots_data.record()], keyframe=keyframe)
    document = roomread.ablate("pivots", data=data, model=lambda request: "1", out=tmp_path / "out")
    assert [len(each["conditions"]) for each in document["tasks"].values()] == [12, 3]
    assert "pivots/cues/base" in document["skipped"]


def test_emotion_has_fishers_z_beside_the_test_by_dialogue(tmp_path, clips, cli):
    import numpy as np

    draw, names = np.random.default_rng(0), STUDY_LABELS.names
    keys = [(f"d{d}", u) for d in range(6) for u in (1, 2, 3)]
    lines = [(*key, "AB"[key[1] % 2], "Hm", clips / "base.mp4") for key in keys]
    write_csv(tmp_path / "utterances.csv", [("dialogue", "utterance", "speaker", "text", "video"), *lines])
    votes = [(*key, "recognition", rater, draw.choice(names[:8])) for key in keys for rater in range(3)]
    write_csv(tmp_path / "ratings.csv", [("dialogue", "utterance", "task", "rater", "emotion"), *votes])
    (tmp_path / "guessing.py").write_text(
        f"import random\ndef load():\n    return lambda r: random.Random(r.key + r.text).choice({names[:8]})\n"
    )
    command = [
        "ablate",
        "emotion/recognition",
        "--data",
        tmp_path,
        "--model",
        f"python:{tmp_path / 'guessing.py'}:load",
    ]
    document = cli(*command, "--out", tmp_path / "out", "--json").json
    figure = document["comparisons"][0]["metrics"]["spearman"]
    z = (np.arctanh(figure["other"]) - np.arctanh(figure["base"])) * np.sqrt((18 * 16 - 3) / 2)
    assert (figure["fisher_z"], figure["low"] < figure["value"] < figure["high"]) == (pytest.approx(z), True)
    kinds = document["conditions"]["base"]["groups"]["kind"]
    gap = document["tables"]["complex_minus_basic"][0]["metrics"]["spearman"]["value"]
    assert gap == pytest.approx(kinds["complex"]["spearman"]["value"] - kinds["basic"]["spearman"]["value"])
    assert "Fisher's z" in cli(*command, "--out", tmp_path / "out").out
