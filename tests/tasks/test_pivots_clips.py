"""Which span of its file a PIVOTS item shows."""

import pytest

import roomread

from support import pivots_data
from support.changed_clips import content
from support.pivots_data import evidence, record


def first_request(asked, task, data, **options):
    requests, _ = asked(task, data, **options)
    return next(iter(requests.values()))


@pytest.mark.parametrize(("start", "end", "seconds"), [(2, 4, 3), (18, 22, 2)])
def test_a_clip_is_cut_from_an_uncut_film_and_not_cut_twice(start, end, seconds, tmp_path, clips, asked):
    pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[record(start_sec=start, end_sec=end)])
    request = first_request(asked, "pivots/scoring", tmp_path / "data", inputs="video", frames=1)
    assert roomread.read_frames(request.visuals[0]).seconds == pytest.approx((seconds,))


def test_a_clip_is_cut_by_time_from_social_iq(asked, tmp_path, siq):
    about = {"source": "social_iq_2.0", "youtube_id": "-v0", "start_sec": 1, "end_sec": 3}
    keyframe = evidence(options_sec=[0, 0.5, 1, 1.5, 1.9], answer="A")
    data = pivots_data.write(tmp_path / "data", scoring=[record(**about)], keyframe=[{**keyframe, **record(**about)}])
    request = first_request(asked, "pivots/scoring", data, media=siq, frames=2)
    assert roomread.read_frames(request.visuals[0]).seconds == (1.5, 2.5)
    assert "[00:00] Hello from -v0" in request.text
    (chosen,) = asked("pivots/keyframe", data, media=siq)[0].values()
    assert [roomread.read_frames(part).seconds for part in chosen.visuals[1:]] == [(1,), (1.5,), (2,), (2.5,), (2.9,)]
    roomread.build("pivots", data=data, media=siq, out=tmp_path / "built")
    assert content(first_request(asked, "pivots/keyframe", tmp_path / "built")) == content(chosen)


def test_an_item_without_its_transcript_or_past_its_clips_end_is_unavailable(asked, tmp_path, clips):
    records = [record(), record("v2"), record("v3", end_sec=30)]
    data = pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=records)
    (data / "transcripts" / "v2.txt").unlink()
    _, results = asked("pivots/scoring", data)
    assert results["counts"]["unavailable"] == 12
