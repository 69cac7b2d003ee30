"""Replies and verdicts that reach their token limit."""

import pytest

import roomread
from roomread import Reply

from support import omni_data

MUSING = "Hmm. It may be option B. Then again"


@pytest.fixture
def ask(many, tmp_path):
    data = many(4)
    return lambda model, **options: roomread.run(
        "social_iq", **{"data": data, "inputs": "none", "out": tmp_path / "run", "model": model, **options}
    )


def test_a_stored_reply_as_long_as_its_limit_was_cut_off(ask):
    asked = []

    def model(request):
        asked.append(request.key)
        is_cut = request.key == "q1" and request.decoding.max_tokens == 8
        return Reply(request.key, MUSING if is_cut else "A", usage={"output_tokens": 8 if is_cut else 1})

    assert ask(model, name="m", max_tokens=8)["counts"]["unparsed"] == 1
    assert ask(model, name="m", max_tokens=99)["counts"]["answered"] == 4
    assert asked[4:] == ["q1"]


def test_a_stream_goes_on_from_the_step_that_was_cut_off(clips, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)], clip=clips / "base.mp4")
    asked = []

    def model(request):
        step = len(request.visuals[0].seconds)
        asked.append(step)
        if step == 2:
            return Reply("", "No, or", ending="length") if request.decoding.max_tokens < 9 else "Yes"
        return Reply("", "No", ending="stop")

    options = {"data": data, "inputs": "video", "model": model, "name": "m", "out": tmp_path / "run"}
    assert roomread.run("socialomni/stream", max_tokens=2, **options)["metrics"]["no_response"]["value"] == 1
    assert roomread.run("socialomni/stream", max_tokens=9, **options)["metrics"]["no_response"]["value"] == 0
    assert asked == [1, 2, 3, 4, 2]


def test_an_open_answer_is_judged_as_far_as_it_goes_and_reasoning_never(mime, tmp_path):
    def model(request):
        return Reply("", "A rope, which" if "pull" in request.text else "Okay, let me think. A rope", ending="length")

    results = roomread.run("mimeqa", data=mime, inputs="none", model=model, judge=lambda _: "Yes", out=tmp_path / "run")
    assert (results["metrics"]["accuracy"]["value"], results["counts"]["truncated"]) == (0.5, 12)
    (file,) = roomread.submit(tmp_path / "run")["files"]
    assert roomread.verify(file, data=mime, judge=lambda _: "Yes")["metrics"]["accuracy"]["value"] == 0.5


def test_a_verdict_that_was_cut_off_is_none(mime, tmp_path):
    def judge(request):
        return "Yes" if "umbrella" in request.text else Reply("", "They differ. Verdict: no. Yet", ending="length")

    results = roomread.run("mimeqa", data=mime, inputs="none", model=str, judge=judge, out=tmp_path / "run")
    assert results["counts"]["unjudged"] == 12
