"""What SocialOmni's tasks show a model, and how they are scored."""

import json
import shutil
from collections import Counter

import pytest

import roomread
from roomread import Audio, InputError, Reply, Text, Video
from roomread.tasks.socialomni.error_kinds import crossed_options
from roomread.tasks.socialomni.lenient_letters import lenient_letter

from support import omni_data
from support.omni_data import grader, interaction
from support.results import values_of


@pytest.fixture
def data(tmp_path, clips):
    """Each clip lasts 4 s. Turns 1 to 3 should speak at 2 s, and turn 4 should not."""
    return omni_data.write_both_levels(tmp_path / "data", clips / "base.mp4")


def test_who_has_the_gap_and_splits_errors(asked, data):
    requests, results = asked("socialomni/who", data, lambda request: "AABCD"[int(request.key) - 1])
    assert [type(part) for part in requests["1"].parts] == [Text, Video, Audio, Text]
    assert "\nA. The man said he is late.\nB. " in requests["1"].text
    assert "SECRET" not in requests["1"].text
    # Two of three consistent items are right, and neither of the others. F1 is 4/7 for A, and 0 for the rest.
    assert values_of(results, "accuracy", "macro_f1", "consistency_gap") == pytest.approx((2 / 5, 1 / 7, 2 / 3))
    errors = {row["outcome"]: (row["items"], row["of"]) for row in results["tables"]["errors"]}
    assert errors == {"correct": (2, 5), "wrong speaker": (1, 5), "wrong content": (1, 5), "both": (1, 5)}
    assert list(results["groups"]) == ["consistency", "shot", "people"]
    assert results["interface"] == "native"


def test_who_can_cut_the_clip_at_the_end_of_the_questions_interval(asked, data):
    requests, _ = asked("socialomni/who", data, settings={"media": "cut"})
    assert requests["1"].sounds[0].end_seconds == 3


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
    assert video.end_seconds == 2
    assert sound.end_seconds == 2
    assert "the woman" in question.text
    assert not any(word in requests["video_0001"].text for word in ("SECRET", "Thanks", "2"))
    assert results["counts"]["unparsed"] == 1
    assert values_of(results, "accuracy", "precision", "recall") == pytest.approx((1 / 4, 1 / 2, 1 / 3))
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
    if "asr" in options:
        options = {**options, "asr": lambda samples: f"{len(samples)} samples"}
    requests, results = asked("socialomni/when", data, "Yes", **options)
    assert [type(part) for part in requests["video_0001"].parts if not isinstance(part, Text)] == kinds
    assert ("[00:00] 32000 samples" in requests["video_0001"].text) == ("asr" in options)
    assert results["interface"] == interface


def test_a_transcript_needs_a_recogniser(asked, data):
    with pytest.raises(InputError, match=r"never shown\. Give --asr"):
        asked("socialomni/when", data, inputs="transcript")


def test_a_recogniser_needs_the_transcript_among_the_inputs(asked, data):
    with pytest.raises(InputError, match="--asr has no effect"):
        asked("socialomni/when", data, inputs="video", asr=str)


def test_a_model_that_cannot_hear_is_refused_with_the_remedies(data, tiny, tmp_path):
    with pytest.raises(InputError, match=r"cannot take audio\. Give --asr openai/whisper-small .*--inputs video"):
        roomread.run("socialomni/when", data=data, model=tiny("qwen3_vl"), out=tmp_path / "run")


def test_a_recogniser_must_be_a_whisper_model(asked, data, tiny):
    with pytest.raises(InputError, match="not a Whisper model"):
        asked("socialomni/when", data, asr=tiny("llama"))


def test_a_time_outside_its_clip_and_a_silent_clip_are_named(asked, tmp_path, clips):
    turns = [interaction(1), interaction(2, "9"), interaction(3, "0"), interaction(4)]
    turns[1]["video_file"] = turns[0]["video_file"]
    data = omni_data.write(tmp_path / "data", turns=turns, clip=clips / "base.mp4")
    shutil.copy(clips / "silent.mp4", data / "data/level_2/videos/video_0004.mp4")
    requests, results = asked("socialomni/when", data, "Yes")
    assert list(requests) == ["video_0001"]
    assert results["counts"]["unavailable"] == 3
    assert results["partial"] is True
    assert "starting with video_0002: its time, 9 s, lies outside" in results["notes"][1]
    assert results["notes"][2].startswith("Clips with no sound: 1")


def test_how_keeps_zeros_and_never_averages_a_partial_panel(asked, data, tmp_path):
    replies = {"video_0001": "Yes", "video_0002": "Yes", "video_0003": "Hm"}
    replies |= {"video_0001:line": "Good", "video_0002:line": "Bad", "video_0003:line": "Fair"}
    kind = grader("kind", Good="100", Fair="Score: 75")
    _, results = asked("socialomni/how", data, lambda r: replies[r.key], judge=[kind, grader("odd", Good="60")])
    assert results["counts"]["unjudged"] == 1
    assert results["complete"] is False
    assert values_of(results, "q_joint", "q_gold", "q_ens", "coverage") == (None, None, None, 2 / 3)
    results = roomread.score(tmp_path / "run", judge=[kind, grader("odd", Good="50")])
    # The three lines have the means 75, 0 and 37.5, and the third is not covered.
    assert values_of(results, "q_joint", "q_gold", "q_ens") == (25, 37.5, 37.5)
    assert [row["q_ens"]["value"] for row in results["tables"]["judges"]] == [50, 25]
    (pair,) = results["tables"]["judge_agreement"]
    assert (pair["n"], pair["same_grade"], pair["mean_difference"]) == pytest.approx((3, 1 / 3, 125 / 3))


@pytest.mark.parametrize(
    ("protocol", "context"), [("standard", "Thanks, he said. Take it."), ("paper", "(not available)")]
)
def test_the_judges_context_ends_before_the_reference(protocol, context, asked, tmp_path):
    turn = interaction(1, transcript="Thanks, he said. Take it. Thanks. Bye.")
    data = omni_data.write(tmp_path / "data", turns=[turn])
    prompts = []

    def judge(request):
        prompts.append(request.text)
        return "0"

    asked("socialomni/how", data, inputs="none", protocol=protocol, judge=judge)
    assert f"so far: {context}\nQuestion: What should the woman say?\nReference line: Thanks.\n" in prompts[-1]


def test_the_whole_benchmark_asks_each_decision_and_hears_each_cut_once(data, tmp_path):
    keys = []
    heard = []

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
    assert values_of(results["tasks"]["socialomni/how"], "coverage") == (1,)
    assert roomread.run("socialomni", **options) == results
    with pytest.raises(InputError, match="--asr name was listen, and is now str"):
        roomread.run("socialomni", **{**options, "asr": str})


def test_the_profile_is_printed(data, tmp_path, cli):
    finished = cli("run", "socialomni", "--data", data, "--model", "baseline:random", "--out", tmp_path / "run")
    _, _, profile = finished.out.partition("\nprofile")
    assert [line.split()[:2] for line in profile.splitlines()[1:]] == [
        ["socialomni/who", "accuracy"],
        ["socialomni/when", "accuracy"],
        ["socialomni/stream", "on_time"],
        ["socialomni/how", "q_joint"],
    ]


def test_the_paper_protocol_takes_the_core_and_reads_strictly(asked, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[interaction(199), interaction(200), interaction(201)])
    replies = {"video_0199": " a ", "video_0200": "A. Yes"}
    requests, results = asked("socialomni/when", data, lambda r: replies[r.key], inputs="none", protocol="paper")
    assert requests["video_0199"].decoding == roomread.Decoding(max_tokens=8192, temperature=0.3)
    assert results["counts"]["items"] == 2
    assert results["counts"]["unparsed"] == 1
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
    assert [(task["interface"], task["complete"]) for task in results.values()] == [("native", True)] * 4


@pytest.mark.hub_model
def test_whisper_hears_the_cut_alone(asked, shared, tmp_path):
    data = shared / "practice" / "socialomni"
    requests, _ = asked("socialomni/when", data, "Yes", inputs="transcript", asr="openai/whisper-tiny", limit=2)
    # She asks him to admit it between the two cuts, at 8 s and 12 s.
    assert [("passions" in r.text, "admit" in r.text) for r in requests.values()] == [(True, False), (True, True)]
    assert len((tmp_path / "run" / "transcripts.jsonl").read_text().splitlines()) == 2


def test_a_resumed_run_takes_the_decisions_of_a_task_that_was_finished_before(tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)])
    asked = []
    options = {"data": data, "inputs": "none", "model": lambda request: asked.append(request.key) or "Yes", "name": "m"}
    roomread.run("socialomni/when", out=tmp_path / "all" / "socialomni" / "when", **options)
    results = roomread.run("socialomni", out=tmp_path / "all", **options)
    assert results["tasks"]["socialomni/how"]["counts"]["answered"] == 1
    assert asked.count("video_0001") == 1
