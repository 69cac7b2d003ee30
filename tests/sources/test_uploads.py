"""A built dataset on its way to the Hub and back."""

import shutil

import pytest

import roomread
from roomread.community.uploading import upload

REPO = "lab/mimeqa"


@pytest.fixture
def built(mime, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_maintainer")
    roomread.build("mimeqa", data=mime, out=tmp_path / "built")
    return tmp_path / "built"


def publish(folder, *, deletes_stale=True):
    return upload(folder, REPO, "dataset", deletes_stale=deletes_stale)


def files_on(hub):
    return hub.repos[f"datasets/{REPO}"]["main"]


@pytest.mark.parametrize("has_lfs", [False, True])
def test_nothing_is_pushed_when_nothing_changed(has_lfs, hub, built):
    hub.lfs_suffixes = (".mp4",) if has_lfs else ()
    assert publish(built) == "uploaded"
    commits = hub.commits
    assert (publish(built), hub.commits) == ("unchanged", commits)


@pytest.mark.parametrize("has_lfs", [False, True])
def test_a_changed_file_of_the_same_size_is_pushed(has_lfs, hub, built):
    hub.lfs_suffixes = (".mp4",) if has_lfs else ()
    publish(built)
    clip = built / "test/0001.mp4"
    clip.write_bytes(clip.read_bytes()[::-1])
    assert publish(built) == "uploaded"
    assert files_on(hub)["test/0001.mp4"] == clip.read_bytes()


@pytest.mark.parametrize("deletes_stale", [True, False])
def test_stale_files_are_deleted_where_that_is_asked(deletes_stale, hub, built):
    stale = shutil.copy(built / "test/0001.mp4", built / "test/take [2].mp4")
    publish(built)
    stale.unlink()
    publish(built, deletes_stale=deletes_stale)
    assert ("test/take [2].mp4" in files_on(hub)) != deletes_stale
    assert {".gitattributes", "test/0001.mp4"} <= files_on(hub).keys()


@pytest.mark.parametrize("is_update", [False, True])
def test_an_interrupted_upload_is_no_dataset_until_it_is_resumed(is_update, hub, built):
    if is_update:
        publish(built)
    (built / "test/new.mp4").write_bytes(b"clip")
    hub.refused_uploads = {"test/new.mp4"}
    with pytest.raises(roomread.InputError, match="the Hub refused"):
        publish(built)
    with pytest.raises(roomread.InputError, match="its upload did not finish"):
        roomread.load_dataset("mimeqa", REPO, split="test")
    hub.refused_uploads = set()
    assert publish(built) == "uploaded"
    assert len(roomread.load_dataset("mimeqa", REPO, split="test")) == 12
