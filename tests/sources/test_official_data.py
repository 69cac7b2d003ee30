"""MimeQA as it may really be, and a Hub that does not list it."""

import shutil

import pytest
from huggingface_hub import constants

import roomread

from support.files import write_csv

HEADER = ("file_name", "question", "question_type", "timestamp", "reference_answer")


@pytest.fixture(autouse=True)
def quick_and_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"), raising=False)
    monkeypatch.setattr("roomread.sources.stores._RETRY_SECONDS", (0, 0))


def test_a_listing_that_fails_is_tried_again_and_never_shrinks_the_data(hub, mime, tmp_path):
    hub.repo_id = "someone/mime"
    hub.folder = mime
    options = {"data": "someone/mime", "model": str, "name": "m", "judge": lambda _: "No", "out": tmp_path / "run"}
    roomread.run("mimeqa", limit=6, **options)
    hub.busy_listings = 99
    results = roomread.run("mimeqa", **options)
    assert [results["counts"][state] for state in ("answered", "failed", "unavailable")] == [6, 6, 0]
    hub.busy_listings = 2
    assert roomread.run("mimeqa", **options)["counts"]["answered"] == 12


def test_odd_rows_are_asked_and_listed(asked, tmp_path, caplog):
    rows = [
        ("a.mp4", "One?", "Pantomime Logic", "(1, 2)", "Yes."),
        ("a.mp4", "Two?", "Affect", "(9.0, 3.0)", "Yes."),
        ("a.mp4", "Three?", "Affect", "(nan, nan)", "Yes."),
        ("a.mp4", "Four?", "Affect", "early on", "Yes."),
        ("a.mp4", "Five?", "Working Memory", "", ""),
        ("a.mp4", "", "Affect", "(1, 2)", "Yes."),
    ]
    write_csv(tmp_path / "metadata.csv", [HEADER, *rows])
    requests, results = asked("mimeqa", tmp_path, inputs="none")
    assert [request.text.rpartition("Question: ")[2] for request in requests.values()] == [
        *("Between 00:01 and 00:02: One?", "Between 00:09 and 00:03: Two?", "Three?", "Four?")
    ]
    assert "pantomime_logic" in results["groups"]["category"]
    listed = [note.rpartition(": ")[2] for note in results["notes"] if " items have " in note]
    assert listed == ["a-1.", "a-3, a-4.", "a-2.", "a-5."]
    assert all(words in caplog.text for words in ("row 2: 'Pantomime Logic'", "row 5: the timestamp", "row 7 has no"))


def test_start_and_end_may_have_columns_and_any_column_another_name(asked, tmp_path):
    header = ("Video", "Q", "Category", "Start Time", "End Time", "Gold", "answer")
    write_csv(tmp_path / "metadata.csv", [header, ("a.mp4", "Why?", "Affect", "1,5", "1:05", "Joy.", "B")])
    with pytest.raises(roomread.InputError, match=r"missing column 'question'.*--set columns=OURS=THEIRS"):
        asked("mimeqa", tmp_path, inputs="none")
    for columns, words in (("question", "no pair"), ("qeustion=Q", "Did you mean"), ("question=Z", "column 'Z'")):
        with pytest.raises(roomread.InputError, match=words):
            asked("mimeqa", tmp_path, inputs="none", settings={"columns": columns})
    options = {"settings": {"columns": "question=Q, reference_answer=Gold"}, "inputs": "none"}
    requests, _ = asked("mimeqa", tmp_path, **options)
    assert requests["a-1"].text.endswith("Between 00:01.5 and 01:05: Why?")
    results = roomread.score(tmp_path / "run", judge=lambda request: "Joy." in request.text)
    assert results["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("is_on_hub", [False, True])
def test_clips_are_found_in_an_archive(kind, is_on_hub, hub, mime, asked, clips, feature_cache):
    (mime / "videos" / "0006.mp4").unlink()
    shutil.make_archive(mime / "clips", kind, mime, "videos")
    shutil.rmtree(mime / "videos")
    hub.repo_id = "someone/mime"
    hub.folder = mime
    requests, results = asked("mimeqa", "someone/mime" if is_on_hub else mime)
    assert (results["counts"]["answered"], results["counts"]["unavailable"]) == (10, 2)
    assert requests["0002-1"].visuals[0].path.read_bytes() == (clips / "red.mp4").read_bytes()
    assert requests["0002-1"].visuals[0].path.is_relative_to(feature_cache)


def test_a_target_that_may_be_a_new_folder_opens_no_pull_request(hub, mime, asked, tmp_path, monkeypatch):
    asked("mimeqa", mime, inputs="none")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(roomread.InputError, match=r"write \./new/folder"):
        roomread.submit("run", to="new/folder")
    assert roomread.submit("run", to="./new/folder")["files"][0].startswith("new/folder")
