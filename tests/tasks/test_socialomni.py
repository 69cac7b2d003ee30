import json
import shutil
from collections import Counter

import pytest

import roomread
from roomread import Audio, Frames, InputError, Reply, Text, Video
from roomread.demo.turns import write_conversation
from roomread.tasks.socialomni.error_kinds import crossed_options
from roomread.tasks.socialomni.lenient_letters import lenient_letter

from support import omni_data
from support.omni_data import interaction, perception


def values(results, *names):
    return tuple(results["metrics"][name]["value"] for name in names)


@pytest.fixture
def data(tmp_path, clips):
    """Each clip lasts 4 s. Items 1 to 3 should speak at 2 s, and item 4 should not."""
    who = [
        perception(1),
        perception(2),
        perception(3),
        perception(4, consistent=False),
        perception(5, consistent=False),
    ]
    turns = [interaction(1), interaction(2), interaction(3), interaction(4, speak=False, people=3)]
    return omni_data.write(tmp_path / "data", who=who, turns=turns, clip=clips / "base.mp4")


def grader(name, **grades):
    def judge(request):
        return grades.get(request.text.split("Proposed line: ")[-1].split("\n")[0], "0")

    judge.name = name
    return judge


def test_who_has_the_gap_and_splits_errors(asked, data):
    requests, results = asked("socialomni/who", data, lambda request: "AABCD"[int(request.key) - 1])
    assert [type(part) for part in requests["1"].parts] == [Text, Video, Audio, Text]
    assert "\nA. The man said he is late.\nB. " in requests["1"].text
    assert "SECRET" not in requests["1"].text
    # Two of three consistent items are right, and neither of the others. F1 is 4/7 for A, and 0 for the rest.
    assert values(results, "accuracy", "macro_f1", "consistency_gap") == pytest.approx((2 / 5, 1 / 7, 2 / 3))
    assert {row["outcome"]: (row["items"], row["of"]) for row in results["tables"]["errors"]} == {
        **{"correct": (2, 5), "wrong speaker": (1, 5), "wrong content": (1, 5), "both": (1, 5)}
    }
    assert (list(results["groups"]), results["interface"]) == (["consistency", "shot", "people"], "native")
    assert asked("socialomni/who", data, settings={"media": "cut"})[0]["1"].sounds[0].end_seconds == 3


def test_only_true_crossings_are_split(shared):
    rows = roomread.load_dataset("socialomni", shared / "official" / "socialomni", split="test")
    assert [row["id"] for row in rows if crossed_options(row["options"])] == ["1", "4", "381"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("b.", "B"), ("It is a man", "A"), ("I'd", "D"), ("<think>A</think>Option C or so", "C"), ("Nobody", None)],
)
def test_the_papers_parser_keeps_its_faults(reply, letter):
    assert lenient_letter(reply) == letter


def test_when_cuts_at_the_annotated_time_and_shows_none_of_the_annotation(asked, data):
    requests, results = asked("socialomni/when", data, lambda r: ("Yes.", "No", "Perhaps", "yes")[int(r.key[-1]) - 1])
    _, video, sound, question = requests["video_0001"].parts
    assert (video.end_seconds, sound.end_seconds) == (2, 2)
    assert "the woman" in question.text
    assert not any(word in requests["video_0001"].text for word in ("SECRET", "Thanks", "2"))
    assert results["counts"]["unparsed"] == 1
    assert values(results, "accuracy", "precision", "recall") == pytest.approx((1 / 4, 1 / 2, 1 / 3))
    assert [results["metrics"][name]["n"] for name in ("accuracy", "precision", "recall")] == [4, 2, 3]


@pytest.mark.parametrize(
    ("options", "kinds", "interface"),
    [
        ({"inputs": "video"}, [Video], "visual only"),
        ({"inputs": "audio"}, [Audio], "audio only"),
        ({"inputs": "none"}, [], "text only"),
        ({"asr": True}, [Video], "cascade"),
        ({"asr": True, "inputs": "transcript"}, [], "cascade"),
        ({"asr": True, "inputs": "video,audio,transcript"}, [Video, Audio], "native"),
    ],
)
def test_results_name_the_interface(asked, data, options, kinds, interface):
    options = {**options, "asr": lambda samples: f"{len(samples)} samples"} if "asr" in options else options
    requests, results = asked("socialomni/when", data, "Yes", **options)
    assert [type(part) for part in requests["video_0001"].parts if not isinstance(part, Text)] == kinds
    assert ("[00:00] 32000 samples" in requests["video_0001"].text, results["interface"]) == (
        "asr" in options,
        interface,
    )


def test_what_cannot_be_served_is_said_before_any_work(asked, data, tiny, tmp_path):
    with pytest.raises(InputError, match=r"never shown\. Give --asr"):
        asked("socialomni/when", data, inputs="transcript")
    with pytest.raises(InputError, match="--asr has no effect"):
        asked("socialomni/when", data, inputs="video", asr=str)
    with pytest.raises(InputError, match=r"cannot take audio\. Give --asr openai/whisper-small .*--inputs video"):
        roomread.run("socialomni/when", data=data, model=tiny("qwen3_vl"), out=tmp_path / "run")
    with pytest.raises(InputError, match="not a Whisper model"):
        asked("socialomni/when", data, asr=tiny("llama"))


def test_a_time_outside_its_clip_and_a_silent_clip_are_named(asked, tmp_path, clips):
    turns = [interaction(1), interaction(2, "9"), interaction(3, "0"), interaction(4)]
    turns[1]["video_file"] = turns[0]["video_file"]
    data = omni_data.write(tmp_path / "data", turns=turns, clip=clips / "base.mp4")
    shutil.copy(clips / "silent.mp4", data / "data/level_2/videos/video_0004.mp4")
    requests, results = asked("socialomni/when", data, "Yes")
    assert (list(requests), results["counts"]["unavailable"], results["partial"]) == (["video_0001"], 3, True)
    assert "starting with video_0002: its time, 9 s, lies outside" in results["notes"][1]
    assert results["notes"][2].startswith("Clips with no sound: 1")


def test_baselines(data, tmp_path):
    def run(name, data=data, task="when", **options):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        return roomread.run(f"socialomni/{task}", data=data, model=f"baseline:{name}", out=tmp_path / "run", **options)

    # The clips hum throughout, at -21 dBFS.
    assert [values(run(name), "accuracy")[0] for name in ("always_yes", "two_people", "pause")] == [0.75, 1, 0.25]
    assert values(run("pause", model_args={"dbfs": -10}), "accuracy") == (0.75,)
    with pytest.raises(InputError, match="Did you mean 'seconds'"):
        run("pause", model_args={"second": 1})
    write_conversation(tmp_path / "talk")
    assert values(run("pause", tmp_path / "talk", "stream"), "on_time", "mean_offset_seconds") == (1, 0)


@pytest.mark.parametrize(
    ("heard", "name", "arguments", "accuracy"),
    [
        ('He said "go."', "whisper", {}, 0.75),
        ("Well, I...", "whisper", {}, 0.25),
        ("你好吗？", "whisper_pause", {"dbfs": -10}, 0.75),
        ("Is it?", "whisper_pause", {}, 0.25),
        ("and then", "whisper_pause", {"dbfs": -10}, 0.25),
    ],
)
def test_the_whisper_baselines_hear_only_the_cut(heard, name, arguments, accuracy, data, tmp_path):
    ears = f"def load():\n    return lambda samples: {heard!r} if len(samples) <= 3 * 16000 else 1 / 0"
    (tmp_path / "ears.py").write_text(ears, encoding="utf-8")
    arguments = {**arguments, "asr": f"python:{tmp_path / 'ears.py'}:load"}
    results = roomread.run(
        "socialomni/when", data=data, model=f"baseline:{name}", model_args=arguments, out=tmp_path / "run"
    )
    assert (values(results, "accuracy"), results["complete"]) == ((accuracy,), True)


def test_a_stream_grows_until_its_first_yes(asked, data, tmp_path):
    stops = {"video_0001@2": "Yes", "video_0002@2": "Hard to say", "video_0004@4": "Yes"}
    requests, results = asked("socialomni/stream", data, lambda request: stops.get(request.key, "No"))
    assert list(Counter(request.items[0] for request in requests.values()).values()) == [2, 2, 4, 4]
    _, frames, sound, _ = requests["video_0003@3"].parts
    assert (type(frames), roomread.read_frames(frames).seconds, sound.end_seconds) == (Frames, (0.9, 1.9, 2.9), 3)
    assert len({request.text for request in requests.values()}) == 1
    assert not any(request.facts for request in requests.values())
    assert results["counts"]["unparsed"] == 1
    assert values(results, "on_time", "no_response", "false_alarm", "precision") == pytest.approx(
        (1 / 3, 1 / 3, 1, 0.5)
    )
    assert [row["cannot_occur_in"] for row in results["tables"]["clips_too_short"]] == [3, 3]
    assert "reconstruction" in results["notes"][1]
    line = json.loads((tmp_path / "run" / "replies.jsonl").read_text().splitlines()[1])
    assert (line["step"], line["seconds"]) == (2, 2)


def test_stride_and_thresholds_are_settings(asked, data, tmp_path):
    requests, results = asked(
        "socialomni/stream", data, lambda r: "Yes" if r.key.endswith("@7") else "No", settings={"stride_seconds": 0.5}
    )
    assert requests["video_0001@1"].sounds[0].end_seconds == 0.5
    assert values(results, "mean_offset_seconds", "on_time", "recall") == (1.5, 1, 0)
    assert [row["recall"]["value"] for row in results["tables"]["tolerance"]] == [0, 0, 0, 1, 1]
    assert values(roomread.score(tmp_path / "run", settings={"on_time_seconds": 0}), "on_time", "delayed") == (0, 1)
    with pytest.raises(InputError, match="late_seconds is below"):
        roomread.score(tmp_path / "run", settings={"on_time_seconds": 9})


def test_a_stream_resumes_at_the_step_that_failed(data, tmp_path):
    keys = []

    def run(model):
        return roomread.run("socialomni/stream", data=data, model=model, name="m", limit=1, out=tmp_path / "run")

    assert run(lambda request: 1 / 0 if request.key.endswith("@3") else "No")["counts"]["failed"] == 1
    assert values(run(lambda request: keys.append(request.key) or "No"), "no_response") == (1,)
    assert keys == ["video_0001@3", "video_0001@4"]


def test_a_stream_can_speak_at_its_first_yes(asked, data):
    def model(request):
        if request.key.endswith(":line"):
            return "Cheers." if "0001" in request.key else ""
        return "Yes" if request.key.endswith("@3") and "0003" not in request.key else "No"

    requests, results = asked(
        "socialomni/stream", data, model, settings={"speak": True}, judge=grader("j", **{"Cheers.": "75"})
    )
    assert requests["video_0001:line"].parts[:3] == requests["video_0001@3"].parts[:3]
    assert (results["metrics"]["line_quality"]["value"], results["metrics"]["line_quality"]["n"]) == (37.5, 2)
    with pytest.raises(InputError, match="without a judge"):
        asked("socialomni/stream", data, judge=grader("j"))


def test_how_keeps_zeros_and_never_averages_a_partial_panel(asked, data, tmp_path):
    replies = {"video_0001": "Yes", "video_0002": "Yes", "video_0003": "Hm"}
    replies |= {"video_0001:line": "Good", "video_0002:line": "Bad", "video_0003:line": "Fair"}
    kind = grader("kind", Good="100", Fair="Score: 75")
    _, results = asked("socialomni/how", data, lambda r: replies[r.key], judge=[kind, grader("odd", Good="60")])
    assert (results["counts"]["unjudged"], results["complete"]) == (1, False)
    assert values(results, "q_joint", "q_gold", "q_ens", "coverage") == (None, None, None, 2 / 3)
    results = roomread.score(tmp_path / "run", judge=[kind, grader("odd", Good="50")])
    # The three lines have the means 75, 0 and 37.5, and the third is not covered.
    assert values(results, "q_joint", "q_gold", "q_ens") == (25, 37.5, 37.5)
    assert [row["q_ens"]["value"] for row in results["tables"]["judges"]] == [50, 25]
    (pair,) = results["tables"]["judge_agreement"]
    assert (pair["n"], pair["same_grade"], pair["mean_difference"]) == pytest.approx((3, 1 / 3, 125 / 3))


def test_the_judges_context_ends_before_the_reference(asked, tmp_path):
    data = omni_data.write(
        tmp_path / "data", turns=[interaction(1, transcript="Thanks, he said. Take it. Thanks. Bye.")]
    )
    for protocol, context in (("standard", "Thanks, he said. Take it."), ("paper", "(not available)")):
        seen = []
        asked("socialomni/how", data, inputs="none", protocol=protocol, judge=lambda r, s=seen: s.append(r.text) or "0")
        assert f"so far: {context}\nQuestion: What should the woman say?\nReference line: Thanks.\n" in seen[-1]


def test_the_whole_benchmark_asks_each_decision_and_hears_each_cut_once(data, tmp_path):
    keys, heard = [], []

    def model(request):
        keys.append(request.key)
        return "A" if request.key.isdigit() else Reply("", "Yes", usage={"input_tokens": 5})

    def listen(samples):
        heard.append(len(samples))
        return [(0.5, 99, "Hello")]

    options = {"data": data, "model": model, "name": "m", "asr": listen, "judge": grader("j"), "out": tmp_path / "run"}
    results = roomread.run("socialomni", **options)
    assert list(results["tasks"]) == [f"socialomni/{name}" for name in ("who", "when", "stream", "how")]
    assert set(Counter(keys).values()) == {1}
    assert sorted(heard) == [16000, 32000, 64000]  # all the clips are one file's copies
    assert values(results["tasks"]["socialomni/how"], "coverage") == (1,)
    assert roomread.run("socialomni", **options) == results
    with pytest.raises(InputError, match="--asr name was listen, and is now str"):
        roomread.run("socialomni", **{**options, "asr": str})


def test_the_profile_is_printed(data, tmp_path, cli):
    done = cli("run", "socialomni", "--data", data, "--model", "baseline:random", "--out", tmp_path / "run")
    assert [line.split()[:2] for line in done.out.partition("\nprofile")[2].splitlines()[1:]] == [
        *(["socialomni/who", "accuracy"], ["socialomni/when", "accuracy"]),
        *(["socialomni/stream", "on_time"], ["socialomni/how", "q_joint"]),
    ]


def test_the_paper_protocol_takes_the_core_and_reads_strictly(asked, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[interaction(199), interaction(200), interaction(201)])
    replies = {"video_0199": " a ", "video_0200": "A. Yes"}
    requests, results = asked("socialomni/when", data, lambda r: replies[r.key], inputs="none", protocol="paper")
    assert requests["video_0199"].decoding == roomread.Decoding(max_tokens=8192, temperature=0.3)
    assert (results["counts"]["items"], results["counts"]["unparsed"]) == (2, 1)
    assert "inputs is none, where the paper's protocol has video,audio." in results["departures"]


def test_one_question_a_clip_is_batched_across_clips(data, tiny, tmp_path, work):
    def replies(at_once):
        options = {"model_args": {"clips_at_once": at_once, "dtype": "float32"}, "max_tokens": 3, "frames": 2}
        roomread.run("socialomni/who", data=data, model=tiny("qwen2_5_omni"), out=tmp_path / str(at_once), **options)
        lines = map(json.loads, (tmp_path / str(at_once) / "replies.jsonl").read_text().splitlines())
        return {line["request"]: line["reply"] for line in lines if line["status"] == "ok"}

    assert replies(3) == replies(1) != {}
    # Five clips with replies of three tokens.
    assert [work(tmp_path / at_once)["decoding_steps"] for at_once in "31"] == [2 * 3, 5 * 3]


@pytest.mark.parametrize("name", ["qwen2_5_omni", "qwen3_omni"])
def test_all_four_run_on_an_omni_model(name, data, tiny, tmp_path):
    options = {"limit": 2, "max_tokens": 3, "judge": grader("j"), "out": tmp_path / "run"}
    results = roomread.run("socialomni", data=data, model=tiny(name), **options)["tasks"]
    assert [(each["interface"], each["complete"]) for each in results.values()] == [("native", True)] * 4


@pytest.mark.hub_model
def test_whisper_hears_the_cut_alone(asked, shared, tmp_path):
    data = shared / "practice" / "socialomni"
    requests, _ = asked("socialomni/when", data, "Yes", inputs="transcript", asr="openai/whisper-tiny", limit=2)
    # She asks him to admit it between the two cuts, at 8 s and 12 s.
    assert [("passions" in r.text, "admit" in r.text) for r in requests.values()] == [(True, False), (True, True)]
    assert len((tmp_path / "run" / "transcripts.jsonl").read_text().splitlines()) == 2


def test_a_resumed_run_takes_the_decisions_of_a_task_that_was_finished_before(tmp_path):
    data, asked = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)]), []
    options = {"data": data, "inputs": "none", "model": lambda request: asked.append(request.key) or "Yes", "name": "m"}
    roomread.run("socialomni/when", out=tmp_path / "all" / "socialomni" / "when", **options)
    results = roomread.run("socialomni", out=tmp_path / "all", **options)
    assert (results["tasks"]["socialomni/how"]["counts"]["answered"], asked.count("video_0001")) == (1, 1)
