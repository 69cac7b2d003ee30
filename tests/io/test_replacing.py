"""What is written again keeps the permissions that its user gave it."""

import os
import stat

import pytest

import roomread
from roomread.io.replacing import replace_file, replacing_file, replacing_folder

from support.files import write_csv

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("wanted", [0o600, 0o664, 0o440])
def test_a_file_keeps_its_mode_and_gets_a_new_time(wanted, tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("old")
    path.chmod(wanted)
    os.utime(path, (1, 1))
    replace_file(path, b"new")
    assert (path.read_text(), mode(path)) == ("new", wanted)
    assert path.stat().st_mtime > 1
    assert list(tmp_path.iterdir()) == [path]


def test_a_new_file_is_like_any_other_unless_it_is_private(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / ".plain.new").touch(0o400)
    replace_file(tmp_path / "plain", b"")
    replace_file(tmp_path / "secret", b"", is_private=True)
    assert (mode(tmp_path / "plain"), mode(tmp_path / "secret")) == (mode(tmp_path / "usual"), 0o600)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_and_its_files_keep_their_modes_and_a_linked_original_its_own(tmp_path):
    out = tmp_path / "dataset"
    original = tmp_path / "clip.mp4"
    original.touch(0o644)
    before = mode(original)
    out.mkdir(0o700)
    (out / "ratings.csv").touch(0o600)
    (out / "clip.mp4").touch(0o400)
    with replacing_folder(out) as draft:
        (draft / "ratings.csv").write_text("new")
        os.link(original, draft / "clip.mp4")
    assert (mode(out), mode(out / "ratings.csv"), mode(original)) == (0o700, 0o600, before)


def test_a_run_that_is_scored_again_stays_private(siq, tmp_path):
    replies = write_csv(tmp_path / "replies.csv", [("id", "reply"), ("-v0_q0", "A")])
    roomread.score("social_iq", data=siq, predictions=replies, out=tmp_path / "run")
    files = set((tmp_path / "run").glob("*.json*"))
    assert tmp_path / "run" / "results.json" in files
    for path in files:
        path.chmod(0o600)
    roomread.score(tmp_path / "run")
    assert {path: mode(path) for path in (tmp_path / "run").glob("*.json*")} == dict.fromkeys(files, 0o600)
