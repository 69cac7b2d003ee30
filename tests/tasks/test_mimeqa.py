"""What MimeQA shows a model."""

import shutil

from roomread import Text, Video


def test_mimeqa_shows_the_whole_video_and_times_only_local_questions(asked, mime):
    (mime / "file_mapping.json").write_text('{"0001.mp4": "The Rope"}')
    requests, _ = asked("mimeqa", mime)
    local = requests["0001-1"]
    overall = requests["0001-2"]
    assert [type(part) for part in local.parts] == [Text, Video, Text]
    assert local.parts[:2] == overall.parts[:2]
    assert local.parts[1].start_seconds == 0
    assert local.parts[1].end_seconds is None
    assert local.text.endswith("Between 00:01 and 00:02.5: What does mime 1 pull?")
    assert overall.text.endswith("Question: Is mime 1 kind?")
    assert "rope" not in local.text.lower()


def test_the_paper_protocol_follows_a_script_and_lists_departures(asked, mime):
    requests, results = asked("mimeqa", mime, protocol="paper", settings={"script": "qwen2.5-vl"}, max_tokens=9)
    text, video = requests["0001-1"].parts
    assert "00 min:1.00 sec" in text.text
    assert video.sampling.fps == 2
    assert video.sampling.max_frames == 768
    assert "max_tokens is 9, where the paper's protocol has 128." in results["departures"]


def test_the_standard_protocol_lists_no_departures(asked, mime):
    _, results = asked("mimeqa", mime)
    assert results["departures"] == []


def test_text_only_needs_no_clips(asked, mime):
    shutil.rmtree(mime / "videos")
    requests, results = asked("mimeqa", mime, inputs="none")
    assert [request.visuals for request in requests.values()] == [()] * 12
    assert "Between 00:01" in requests["0001-1"].text
    assert results["settings"]["inputs"] == []
