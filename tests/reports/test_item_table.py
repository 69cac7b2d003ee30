"""`roomread.items`, and the same table as a file."""

import re

import pandas as pd

import roomread
from roomread import Reply

from support import pivots_data
from support.paths import ROOT


def test_items_are_a_frame_and_the_same_in_parquet_and_csv(runs, tmp_path):
    items = roomread.items(*runs)
    scores = items.groupby(["task", "model"]).score.sum().to_dict()
    assert scores == {("mimeqa", "good"): 6, ("mimeqa", "poor"): 1, ("social_iq", "good"): 4, ("social_iq", "poor"): 8}
    row = items.set_index(["model", "id"]).loc["poor", "0002-1"]
    names = ["clip", "category", "condition", "prediction", "reference", "state", "frame_seconds", "frames_in_span"]
    assert list(row[names]) == ["0002", "grounding", "base", "A <b>box", "A rope.", "answered", [1.0, 3.0], 1]
    assert "<2 frames of 0002.mp4" in row.prompt

    roomread.export(*runs, table="items", out=tmp_path / "items.parquet")
    stored = pd.read_parquet(tmp_path / "items.parquet")
    pd.testing.assert_frame_equal(stored.assign(frame_seconds=stored.frame_seconds.map(list)), items)

    roomread.export(*runs, table="items", out=tmp_path / "items.csv")
    written = pd.read_csv(tmp_path / "items.csv")
    assert list(written.score) == list(items.score)
    assert set(written) - set(items) == {"table"}


def test_a_request_about_several_items_is_counted_once(tmp_path, clips):
    class Counting:
        def answer(self, requests):
            usage = {"input_tokens": 60, "output_tokens": 6}
            return [Reply(request.key, "[1,1,1,1,1,1]", usage=usage) for request in requests]

    pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[pivots_data.record()])
    options = {"data": tmp_path / "data", "settings": {"setting": "joint"}}
    roomread.run("pivots/scoring", model=Counting(), out=tmp_path / "run", **options)
    assert list(roomread.items(tmp_path / "run").tokens) == [11] * 6


def test_the_manuals_analysis_finds_the_worst_category(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")
    code = re.search(r"(?s)```python\n(.*?)```", manual)[1]
    names = {"roomread": roomread}
    exec(code.replace("runs/first", "good").replace("runs/second", "poor"), names)
    assert names["worst"] == "social_judgment"
