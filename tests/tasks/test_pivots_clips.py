"""Which span of its file a PIVOTS item shows."""

import pytest

import roomread

from support import pivots_data


@pytest.mark.parametrize(("start", "end", "seconds"), [(2, 4, 3), (18, 22, 2)])
def test_a_clip_is_cut_from_an_uncut_film_and_not_cut_twice(start, end, seconds, tmp_path, clips, asked):
    record = pivots_data.record()
    record["video"] |= {"start_sec": start, "end_sec": end}
    pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[record])
    requests, _ = asked("pivots/scoring", tmp_path / "data", "1", inputs="video", frames=1)
    assert roomread.read_frames(next(iter(requests.values())).visuals[0]).seconds == pytest.approx((seconds,))
