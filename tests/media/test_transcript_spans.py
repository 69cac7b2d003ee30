"""The part of a transcript that goes with a span."""

from roomread import Transcript
from roomread.media import text_of


def test_a_transcript_holds_no_word_from_after_the_cut(tmp_path):
    path = tmp_path / "talk.vtt"
    path.write_text("WEBVTT\n\n00:01.500 --> 00:02.000\n<v Ann>One\n\n00:02.500 --> 00:04.000\nTwo\n")
    assert text_of(Transcript(path)) == "[00:01.5] Ann: One\n[00:02.5] Two\n"
    assert text_of(Transcript(path, end_seconds=3)) == "[00:01.5] Ann: One\n"
