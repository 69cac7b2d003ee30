"""What PIVOTS' three tasks ask, and how they are scored."""

import csv
import json
import shutil
from collections import Counter

import pytest

import roomread
from roomread import Audio, Frames, InputError, Text, Transcript, Video
from roomread.media.transcript import redact
from roomread.tasks.pivots.prompts import ROLES, RUBRIC
from roomread.tasks.registry import all_tasks

from support import pivots_data
from support.pivots_data import record
from support.results import values


@pytest.fixture
def data(tmp_path, clips):
    return pivots_data.write_all_tasks(tmp_path / "data", clips / "base.mp4")


def first_request(asked, task, data, **options):
    requests, _ = asked(task, data, **options)
    return next(iter(requests.values()))


@pytest.mark.parametrize(
    ("setting", "count", "reply"),
    [
        *((name, 11, None) for name in ("separate", "multi-stage", "in_context")),
        ("joint", 2, lambda r: "[0,1,2,-1,-2,0]" if "from Ann to Bob" in r.text else "[0,0,1,1,-2,0]"),
        ("pairwise", 1, lambda r: "###[0,1,2,-1,-2,0],[0,0,1,1,-2,0]###" * ("Ann to Bob, and then" in r.text)),
    ],
)
def test_each_setting_can_get_everything_right(asked, data, setting, count, reply):
    gold = {row["id"]: row["score"] for row in roomread.load_dataset("pivots", data, split="test")}
    requests, results = asked("pivots/scoring", data, reply or (lambda r: gold[r.key]), settings={"setting": setting})
    assert len(requests) == count
    assert results["counts"]["answered"] == 11
    assert [values(results)[name] for name in ("accuracy", "mae", "direction")] == [1, 0, 1]
    assert results["metrics"]["direction"]["n"] == 2
    text = next(iter(requests.values())).text
    assert text.startswith(RUBRIC)
    assert "SECRET" not in text
    assert ("four passes" in text) == (setting == "multi-stage")
    assert ("An example" in text) == (setting == "in_context")


def test_an_ablation_has_a_condition_for_every_other_setting():
    task = all_tasks()["pivots/scoring"]
    (setting,) = [setting for setting in task.settings if setting.name == "setting"]
    ablated = {condition.settings.get("setting", setting.default) for condition in task.conditions().values()}
    assert ablated == set(setting.choices)


def test_scores_stand_by_dimension_beside_the_commonest_label(asked, data):
    _, results = asked("pivots/scoring", data, "1")
    # A 1 is right on the only I item, and on one of the two V and O items.
    assert values(results)["accuracy"] == pytest.approx((1 + 0.5 + 0.5) / 6)
    assert values(results)["direction"] == 0
    dimensions = results["groups"]["dimension"].values()
    assert [scores["commonest_label"]["value"] for scores in dimensions] == [1, 1, 0.5, 0.5, 1, 1]
    assert list(results["groups"]["subset"]) == ["youtube"]


def test_a_pairwise_request_is_not_asked_again_when_the_limit_is_raised(data, tmp_path):
    calls = []
    options = {
        "model": lambda r: calls.append(r) or "[0,0,0,0,0,0],[0,0,0,0,0,0]",
        "name": "m",
        "out": tmp_path / "run",
    }
    for limit in (2, None):
        results = roomread.run("pivots/scoring", data=data, settings={"setting": "pairwise"}, limit=limit, **options)
    assert len(calls) == 1
    assert results["counts"]["answered"] == 11


@pytest.mark.parametrize(
    ("inputs", "kinds", "announced"),
    [
        ("video", [Video], "frames from a clip."),
        ("transcript", [Transcript], "a transcript of what is said."),
        ("video,audio,transcript", [Video, Audio, Transcript], "frames from a clip, the clip's sound and a transcript"),
    ],
)
def test_the_prompt_announces_only_what_it_holds(asked, data, inputs, kinds, announced):
    request = first_request(asked, "pivots/scoring", data, inputs=inputs)
    assert [type(part) for part in request.parts if not isinstance(part, Text)] == kinds
    assert f"You are given {announced}" in request.text


def test_redaction_takes_whole_words():
    untouched = "A person, one moment, the reason, unclear desire."
    assert redact(untouched, ROLES) == untouched
    redacted = redact("Ma’am, Dr. Lee is my SISTER's boss. Sons!", ROLES)
    assert redacted == "[TITLE], [TITLE] Lee is my [PERSON]'s [TITLE]. [PERSON]!"


def test_users_can_extend_the_redacted_words(asked, data, tmp_path):
    def transcript(**settings):
        return first_request(asked, "pivots/scoring", data, settings=settings).text.split("Transcript:\n")[1]

    (tmp_path / "words.txt").write_text("bob\r\nold friend\r\n")
    assert transcript().startswith("Bob: Yes, sir.\n")
    assert transcript(redact=True).startswith("Bob: Yes, [TITLE].\n")
    assert transcript(redact_words=tmp_path / "words.txt").startswith("[PERSON]: Yes, [TITLE].\n")


def test_redaction_needs_the_transcript(asked, data):
    with pytest.raises(InputError, match="no effect"):
        asked("pivots/scoring", data, inputs="video", settings={"redact": True})


def test_key_frames_come_in_their_order_and_without_their_times(asked, data):
    requests, results = asked("pivots/keyframe", data, "###D###")
    options = next(iter(requests.values())).visuals[1:]
    assert [(part.seconds[0], part.timed) for part in options] == [(seconds, False) for seconds in (3, 0.5, 2, 1, 3.9)]
    assert values(results)["accuracy"] == 1


def test_cues_are_shown_by_position_and_scored_by_type(asked, data):
    requests, results = asked("pivots/cues", data, "###B,C###")
    assert next(iter(requests.values())).text.endswith("A: Proximity; B: Social norms; C: Gaze; D: Context; E: Contact")
    assert values(results) == {"score": 0.5, "full_credit": 0}
    score_by_cue = {cue: scores["score"]["value"] for cue, scores in results["groups"]["cue"].items()}
    assert score_by_cue == {"Social norms": 1, "Context": 0}


def test_the_paper_protocol_says_where_the_releases_prompts_are_missing(asked, data):
    _, results = asked("pivots/scoring", data, protocol="paper")
    assert "has no prompts/ folder" in results["departures"][0]


def test_the_paper_protocol_reads_the_releases_prompts(asked, data):
    (data / "prompts").mkdir()
    (data / "prompts" / "pivots_definition.md").write_text("Their {rubric}.")
    (data / "prompts" / "task1_separate.txt").write_text("Use {definition}\nWords: {transcript}Q: {question}\n")
    requests, results = asked("pivots/scoring", data, protocol="paper", frames=3)
    request = requests["v1__ann__bob__P"]
    assert request.text.startswith(
        "Use Their {rubric}.\nWords: Bob: Yes, sir.\nQ: What is the P (Power) rating from Ann"
    )
    assert isinstance(request.parts[-1], Frames)
    assert request.parts[-1].seconds == (1, 2, 3)
    assert not any("replaced" in line or "prompts/" in line for line in results["departures"])


def test_the_toolkits_result_files_are_read_from_their_raw_replies(data, tmp_path):
    def score(task, *rows):
        (tmp_path / "out.jsonl").write_text("".join(json.dumps({"pred": None, **row}) + "\n" for row in rows))
        return roomread.score(f"pivots/{task}", data=data, predictions=tmp_path / "out.jsonl")

    raws = {"T": "###−2###", "V": "###[0,0,2,0,0,0]###", "O": "###[0,0,0,-1,0,0],[0,0,0,2,0,0]###"}
    results = score("scoring", *({"item_id": f"v1__ann__bob__{d}", "gold": 0, "raw": raw} for d, raw in raws.items()))
    assert results["counts"]["answered"] == 3
    assert results["counts"]["missing"] == 8
    assert values(results)["mae"] == 0
    assert values(score("keyframe", {"item_id": "v1__ann__bob__O", "raw": "Answer: D"}))["accuracy"] == 1
    assert values(score("cues", {"item_id": "v1__ann__bob__O", "raw": "###B and D###"}))["score"] == 1


def test_the_commonest_label_scores_the_reported_share(shared, tmp_path):
    with (shared / "published" / "pivots_label_counts.csv").open() as file:
        counts_by_dimension = list(csv.DictReader(file))
    columns = []
    for counts in counts_by_dimension:
        ratings = Counter({rating: int(counts[str(rating)]) for rating in range(-2, 3)})
        columns.append(ratings.elements())
    records = []
    for number, scores in enumerate(zip(*columns, strict=True)):
        records.append(record(f"v{number // 4}", f"P{number % 4}", scores=scores))
    data = pivots_data.write(tmp_path / "data", scoring=records)
    results = roomread.run(
        "pivots/scoring", data=data, model="baseline:commonest", settings={"setting": "joint"}, out=tmp_path / "run"
    )
    assert [round(100 * values(results)[name], 2) for name in ("accuracy", "commonest_label")] == [50.09, 50.09]
    assert round(100 * results["groups"]["dimension"]["P"]["accuracy"]["value"], 2) == 71.11


@pytest.mark.parametrize(("name", "times"), [("qwen3_vl", 1), ("qwen3_5", 2)])
def test_the_rubric_is_not_prefilled_for_each_clip(name, times, tiny, tmp_path, clips, work):
    """A cache that cannot be cropped takes a second clip to learn where the shared opening ends."""
    data = pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[record(f"v{n}") for n in range(1, 5)])
    for number, clip in enumerate(("red", "blue", "pattern"), 2):
        shutil.copy(clips / f"{clip}.mp4", data / "videos" / f"v{number}.mp4")

    def tokens(sentences):
        (tmp_path / "rubric.txt").write_text("[pivots/rubric]\n" + "Rate them with care. " * sentences)
        options = {"prompt": tmp_path / "rubric.txt", "max_tokens": 1, "out": tmp_path / str(sentences)}
        roomread.run("pivots/scoring", data=data, model=tiny(name), **options)
        return work(tmp_path / str(sentences))["tokens_prefilled"]

    assert tokens(30) - tokens(20) == times * 10 * len("Rate them with care. ")
