"""Reading and building SocialOmni's data."""

import csv
import json

import pytest
from huggingface_hub import HfApi
from hypothesis import given
from hypothesis import strategies as st

import roomread
from roomread import InputError
from roomread.io.bundled import import_file
from roomread.sources.scripts import dataset_folder

from support import omni_data
from support.loading import plain_load
from support.omni_data import interaction, perception

script = import_file(dataset_folder("socialomni") / "socialomni.py")


@pytest.mark.parametrize(
    ("words", "interval"),
    [
        ("from 0:06 to 0:12", (6, 12)),
        ("from 0:05 to 0:07 seconds", (5, 7)),
        ("from 0：04 to 0:08", (4, 8)),
        ("from the 15th second to the 20th second", (15, 20)),
        ("between the 0th and 21th second", (0, 21)),
        ("between second 3 and 9", (3, 9)),
        ("between 3 and 9 seconds", (3, 9)),
        ("in 3-9s", (3, 9)),
        ("at the 2th and 6th second", (2, 6)),
        ("at 0:05", (5, 5)),
        ("at the 7th second", (7, 7)),
        ("from the first second to the third second", (1, 3)),
        ("from 00:17:00 to 01:02:50", (17, 62.5)),
        ("from 1:05.5 to 1:07", (65.5, 67)),
        ("with the 2 men", None),
        ("from 0:75 to 0:80", None),
        ("from 0:01 to 0:02 or from 0:05 to 0:06", None),
    ],
)
def test_every_spelling_of_an_interval(words, interval):
    assert script.interval_in(f"What happened in the video {words}?") == interval


@given(st.integers(0, 59), st.integers(0, 59), st.integers(0, 99))
def test_three_parts_are_minutes_seconds_and_hundredths(minutes, seconds, hundredths):
    expected = minutes * 60 + seconds + hundredths / 100
    assert script.read_time(f"{minutes:02d}:{seconds:02d}:{hundredths:02d}") == pytest.approx(expected)


def test_the_official_questions_have_their_intervals_and_options(shared):
    data = shared / "official" / "socialomni"
    who = {row["id"]: row for row in roomread.load_dataset("socialomni", data, split="test")}
    intervals = [(row["start_seconds"], row["end_seconds"]) for row in who.values()]
    assert intervals == [(6, 12), (8, 12), (15, 19), (5, 7), (12, 15), (11, 15), (0, 4)]
    assert who["12"]["options"][0].startswith("The girl")
    assert who["865"]["options"][0].startswith("The woman")


def test_the_official_turns_have_their_times_and_the_papers_contexts(shared):
    data = shared / "official" / "socialomni"
    turns = {row["id"]: row for row in roomread.load_dataset("socialomni", data, config="interaction", split="test")}
    assert [row["seconds"] for row in turns.values()] == [17, 34, 15, 22, 26, 17, 39, 33, 21]
    assert turns["video_0008"]["should_speak"] is False
    assert turns["video_0008"]["reference"] is None
    with (shared / "published" / "socialomni_judge_contexts.csv").open(encoding="utf-8") as file:
        official = {row["item_id"]: row["context"] for row in csv.DictReader(file)}
    assert {item: turns[item]["paper_context"] for item in official} == official
    assert turns["video_0145"]["context"].endswith("an obedient son to your mother.")
    assert turns["video_0014"]["context"] == official["video_0014"]


@pytest.mark.parametrize(
    ("reference", "context"),
    [("I’m fine, thanks", "How are you?"), ("Oh, I'm fine thanks", "How are"), ("Never heard of it", None)],
)
def test_a_context_never_holds_its_reference(reference, context):
    assert script.text_before(reference, "How are you? I'm fine. Thanks! Good.", last=True) == context


@pytest.mark.parametrize("timestamp", ["soon", "", "-3", "00:17:000"])
def test_a_time_that_cannot_be_read_names_its_item(timestamp, tmp_path):
    omni_data.write(tmp_path, turns=[interaction(1), interaction(7, timestamp)])
    with pytest.raises(InputError, match=r"annotations\.json, record 2 \(item video_0007\): .*timestamp"):
        roomread.load_dataset("socialomni", tmp_path, config="interaction")


def test_a_question_without_a_time_is_named_and_has_none(tmp_path, caplog):
    omni_data.write(tmp_path, who=[perception(3, question="What happened early on?")])
    assert roomread.load_dataset("socialomni", tmp_path, split="test")[0]["end_seconds"] is None
    assert "(item 3): no time can be read" in caplog.text


def test_a_built_dataset_has_both_configs_and_runs_alike(tmp_path, clips, asked):
    turns = [interaction(200), interaction(201)]
    data = omni_data.write(tmp_path / "data", who=[perception(1)], turns=turns, clip=clips / "base.mp4")
    roomread.build("socialomni", data=data, out=tmp_path / "built")
    built = (tmp_path / "built").rename(tmp_path / "moved")
    assert plain_load(built, tmp_path)["test"]["id"] == ["1"]
    rows = plain_load(built, tmp_path, "interaction")["test"]
    assert rows["core"] == [True, False]
    assert len(rows[0]["video"]) == 40
    assert asked("socialomni/when", built, "Yes")[1] == asked("socialomni/when", data, "Yes")[1]


def test_the_hub_is_read_at_the_pinned_revision(hub, tmp_path, clips, monkeypatch):
    hub.repo_id = "alexisty/SocialOmni"
    hub.folder = omni_data.write(tmp_path / "hub", turns=[interaction(1), interaction(2)], clip=clips / "base.mp4")
    revisions = []
    dataset_info = HfApi.dataset_info

    def recording_info(api, name, revision, **options):
        revisions.append(revision)
        return dataset_info(api, name)

    monkeypatch.setattr(HfApi, "dataset_info", recording_info)
    roomread.run("socialomni/when", model=lambda request: "Yes", limit=1, out=tmp_path / "run")
    assert revisions == ["3b76009b45090eaa54007454c93a831f3cc8e1e6"]
    assert json.loads((tmp_path / "run" / "results.json").read_text())["counts"]["answered"] == 1
    assert [path.name for path in (tmp_path / "hub-cache").rglob("*.mp4")] == ["video_0001.mp4"]
