"""What the app makes of a visitor's clip, question or submission, without a browser."""

import re

import pytest

import roomread
from roomread.app import answers
from roomread.app.questions import check_clip
from roomread.app.submit_tab import Checker, scores_html
from roomread.models import open_model

from support import omni_data


@pytest.mark.parametrize(
    ("kind", "reply", "words"),
    [
        ("Who said what (SocialOmni)", "B", "B. Bob &lt;b&gt;"),
        ("What to say (SocialOmni)", "Yes <b>", "Yes &lt;b&gt;"),
        ("Relationship (PIVOTS)", "1", "+1"),
        ("Emotion", "doubt", "doubt"),
    ],
)
def test_every_kind_of_question_is_asked_by_its_task(kind, reply, words, clips, monkeypatch):
    monkeypatch.setattr(answers, "model_named", lambda name: open_model(lambda request: reply))
    (html,) = answers.answer_pages("m", kind, str(clips / "base.mp4"), "Who?", "Ann\nBob <b>", 2)
    assert words in html


@pytest.mark.parametrize("content", [b"", b"#EXTM3U\n#EXTINF:1,\nbase.mp4\n", b"\0\0\0\x18ftypmp42 and no more"])
def test_what_is_no_video_is_refused(content, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(roomread.InputError, match="not a video"):
        check_clip(tmp_path / "clip.mp4")


def test_a_judged_submission_shows_its_claim_until_a_judge_verifies_it(tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(n, speak=n % 4 > 0) for n in range(1, 9)])
    options = {"data": data, "model": lambda request: "Yes", "inputs": "none", "out": tmp_path / "run"}
    roomread.run("socialomni/how", judge=lambda request: "100", **options)
    (path,) = roomread.submit(tmp_path / "run")["files"]

    claimed = scores_html(*Checker(data).checked(path))
    assert re.search(r"100.0\D+unverified", claimed)
    assert "until a maintainer&#39;s judge has run" in claimed
    assert "--judge" not in claimed

    verified = scores_html(*Checker(data, judge=lambda request: "25").checked(path))
    assert "25.0" in verified
    assert "unverified" not in verified
