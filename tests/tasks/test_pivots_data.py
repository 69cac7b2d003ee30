"""Reading and building PIVOTS' data."""

import pytest

import roomread
from roomread import InputError

from support import pivots_data
from support.loading import plain_load
from support.pivots_data import evidence, record
from support.results import values


@pytest.fixture
def data(tmp_path, clips):
    return pivots_data.write_all_tasks(tmp_path / "data", clips / "base.mp4")


def test_the_release_is_example_data_and_is_never_asked_blind(shared, asked, tmp_path, clips):
    data = shared / "official" / "pivots"
    sizes = [len(roomread.load_dataset("pivots", data, config=config, split="test")) for config in pivots_data.FILES]
    assert sizes == [35, 2, 2]
    with pytest.raises(InputError, match="None of the clips"):
        asked("pivots/scoring", data)
    _, results = asked("pivots/cues", data, "Social norms and context", inputs="none")
    assert values(results) == {"score": 0.5, "full_credit": 0.5}
    assert results["data"]["kind"] == "example"
    assert "example-only" in results["notes"][0]


def test_every_fault_of_a_file_is_named_at_once(tmp_path):
    data = pivots_data.write(tmp_path, scoring=[record(scores=(3, 0, 0, 0, 0, "high")), record("v2", source="tiktok")])
    pattern = r"(?s)3 things.*line 1: cannot read scores\.P\.score '3'.*'high'.*line 2.*'tiktok'"
    with pytest.raises(InputError, match=pattern):
        roomread.build("pivots", data=data, out=tmp_path / "built")
    assert not (tmp_path / "built").exists()


def test_a_cue_code_is_no_answer(tmp_path):
    pivots_data.write(tmp_path, cues=[evidence(frame_sec=1, options=list("CFGHJ"), answer=["F", "H"])])
    with pytest.raises(InputError, match="position, not a cue code"):
        roomread.load_dataset("pivots", pivots_data.write(tmp_path, scoring=[record()]), config="cues")


def test_a_built_dataset_has_the_three_configs(data, tmp_path):
    roomread.build("pivots", data=data, out=tmp_path / "built")
    assert [len(plain_load(tmp_path / "built", tmp_path, config)["test"]) for config in pivots_data.FILES] == [11, 1, 1]
