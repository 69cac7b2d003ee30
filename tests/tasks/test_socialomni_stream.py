"""SocialOmni's stream, which asks again and again of a growing clip."""

import json
from collections import Counter

import pytest

import roomread
from roomread import Frames, InputError

from support import omni_data
from support.omni_data import grader
from support.results import values_of


@pytest.fixture
def data(tmp_path, clips):
    """Each clip lasts 4 s. Turns 1 to 3 should speak at 2 s, and turn 4 should not."""
    return omni_data.write_both_levels(tmp_path / "data", clips / "base.mp4")


def test_a_stream_grows_until_its_first_yes(asked, data, tmp_path):
    stops = {"video_0001@2": "Yes", "video_0002@2": "Hard to say", "video_0004@4": "Yes"}
    requests, results = asked("socialomni/stream", data, lambda request: stops.get(request.key, "No"))
    assert list(Counter(request.items[0] for request in requests.values()).values()) == [2, 2, 4, 4]
    _, frames, sound, _ = requests["video_0003@3"].parts
    assert isinstance(frames, Frames)
    assert roomread.read_frames(frames).seconds == (0.9, 1.9, 2.9)
    assert sound.end_seconds == 3
    assert len({request.text for request in requests.values()}) == 1
    assert not any(request.facts for request in requests.values())
    assert results["counts"]["unparsed"] == 1
    assert values_of(results, "on_time", "no_response", "false_alarm", "precision") == pytest.approx(
        (1 / 3, 1 / 3, 1, 0.5)
    )
    assert [row["cannot_occur_in"] for row in results["tables"]["clips_too_short"]] == [3, 3]
    assert "reconstruction" in results["notes"][1]
    line = json.loads((tmp_path / "run" / "replies.jsonl").read_text().splitlines()[1])
    assert line["step"] == 2
    assert line["seconds"] == 2


def test_stride_and_thresholds_are_settings(asked, data, tmp_path):
    requests, results = asked(
        "socialomni/stream", data, lambda r: "Yes" if r.key.endswith("@7") else "No", settings={"stride_seconds": 0.5}
    )
    assert requests["video_0001@1"].sounds[0].end_seconds == 0.5
    assert values_of(results, "mean_offset_seconds", "on_time", "recall") == (1.5, 1, 0)
    assert [row["recall"]["value"] for row in results["tables"]["tolerance"]] == [0, 0, 0, 1, 1]
    assert values_of(roomread.score(tmp_path / "run", settings={"on_time_seconds": 0}), "on_time", "delayed") == (0, 1)
    with pytest.raises(InputError, match="late_seconds is below"):
        roomread.score(tmp_path / "run", settings={"on_time_seconds": 9})


def test_a_stream_resumes_at_the_step_that_failed(data, tmp_path):
    keys = []

    def run(model):
        return roomread.run("socialomni/stream", data=data, model=model, name="m", limit=1, out=tmp_path / "run")

    assert run(lambda request: 1 / 0 if request.key.endswith("@3") else "No")["counts"]["failed"] == 1
    assert values_of(run(lambda request: keys.append(request.key) or "No"), "no_response") == (1,)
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
    assert results["metrics"]["line_quality"]["value"] == 37.5
    assert results["metrics"]["line_quality"]["n"] == 2


def test_a_stream_that_does_not_speak_takes_no_judge(asked, data):
    with pytest.raises(InputError, match="without a judge"):
        asked("socialomni/stream", data, judge=grader("j"))
