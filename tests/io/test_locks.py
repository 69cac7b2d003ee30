"""One writer at a time. The lock files' names keep other releases out too."""

import pytest
from filelock import FileLock

from roomread import InputError
from roomread.io.replacing import only_writer
from roomread.runs.folder import RunFolder


def test_a_file_has_one_writer(tmp_path):
    path = tmp_path / "ratings.csv"
    with FileLock(tmp_path / ".ratings.csv.lock"), pytest.raises(InputError, match="busy"), only_writer(path, "busy"):
        pass


def test_a_run_folder_has_one_writer(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="in use"), RunFolder(tmp_path).locked():
        pass


def test_an_error_in_the_block_passes_and_frees_the_lock(tmp_path):
    with pytest.raises(FileNotFoundError), RunFolder(tmp_path).locked():
        raise FileNotFoundError
    with FileLock(tmp_path / ".lock", timeout=0) as lock:
        assert lock.is_locked
