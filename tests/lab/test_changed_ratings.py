"""Ratings that change after a run."""

import json

import pytest

import roomread
from roomread import InputError
from roomread.tasks.emotion.labels import STUDY_LABELS

from support.files import write_csv
from support.simulated_study import import_study, simulated


def metrics_by_task(results):
    return {name: task["metrics"] for name, task in results["tasks"].items()}


@pytest.mark.slow
def test_new_ratings_reuse_the_replies_and_only_new_utterances_are_asked(tmp_path):
    asked_keys = []
    run = tmp_path / "run"
    options = {"model": simulated(0.6, asked_keys), "name": "m", "inputs": "transcript", "settings": {"samples": 2}}
    few = import_study(tmp_path / "few", [9])
    roomread.run("emotion", data=few, out=run, **options)
    assert len(asked_keys) == 2 * (5 + 3 + 5)

    asked_keys.clear()
    more = import_study(tmp_path / "more", range(1, 11))
    counts = roomread.score(run, data=more)["tasks"]["emotion/recognition"]["counts"]
    assert (counts["answered"], counts["missing"], asked_keys) == (5, 13, [])
    resumed = roomread.run("emotion", data=more, out=run, **options)
    assert len(asked_keys) == 2 * (13 + 9 + 13)
    fresh = roomread.run("emotion", data=more, out=tmp_path / "fresh", **options)
    assert metrics_by_task(resumed) == metrics_by_task(fresh)

    roomread.score(run, data=few)
    utterances = more / "utterances.csv"
    utterances.write_bytes(utterances.read_bytes().replace(b"of lab 1", b"changed"))
    with pytest.raises(InputError, match="item lab-1 changed in more than its ratings"):
        roomread.run("emotion", data=more, out=run, **options)


def test_a_run_from_before_frames_and_participants_were_recorded_takes_new_ratings(tmp_path):
    options = {"model": simulated(0.6), "inputs": "transcript", "settings": {"samples": 1}}
    roomread.run("emotion/recognition", data=import_study(tmp_path / "a", [1]), out=tmp_path / "run", **options)
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    del record["data"]["participants"]
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    (tmp_path / "run" / "prompts.jsonl").unlink()
    data = import_study(tmp_path / "b", [1, 2])
    write_csv(data / "labels.csv", [("label",), *((name,) for name in STUDY_LABELS.names)])
    assert roomread.score(tmp_path / "run", data=data)["complete"]
