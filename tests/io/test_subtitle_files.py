"""The cues of WebVTT and SRT files."""

import pytest

from roomread.io import Cue, read_subtitles


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\nNOTE draft\n\nfirst\n00:01.000 --> 00:02.500 align:start\n<i>Tom &amp;</i>\nCelia\n\n"
        "second\n00:03.000 --> 00:04.000\n42\n",
        "1\r\n00:00:01,000 --> 00:00:02,500\r\n{\\an8}Tom & Celia\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\n42\r\n",
    ],
)
def test_cues_come_without_markup_names_or_notes(text, tmp_path):
    (tmp_path / "a.vtt").write_bytes(text.encode())
    assert read_subtitles(tmp_path / "a.vtt") == [Cue(1, 2.5, "Tom & Celia"), Cue(3, 4, "42")]


def test_rolling_captions_say_each_line_once(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:00:00.000 --> 00:00:02.000\n \nso<00:00:01.000><c> then</c>\n\n"
        "00:00:02.000 --> 00:00:02.010\nso then\n \n\n"
        "00:00:02.010 --> 00:00:04.000\nso then\nwe<00:00:03.000><c> left</c>\n"
    )
    assert [cue.text for cue in read_subtitles(tmp_path / "a.vtt")] == ["so then", "we left"]
