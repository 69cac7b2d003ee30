"""Which uploads stay in Gemini's file storage."""

from types import SimpleNamespace

import pytest

from roomread.models.api.errors import RetryableError
from roomread.models.api.gemini_uploads import Uploads


class Files:
    """Stands in for the SDK's file API. A file's name is its content."""

    def __init__(self, state="ACTIVE"):
        self.state = state
        self.stored = []

    def upload(self, file, config):
        name = file.read().decode()
        self.stored.append(name)
        return SimpleNamespace(name=name, uri=name, state=self.state)

    def delete(self, name):
        self.stored.remove(name)


def uploads_to(files):
    return Uploads(files, most_kept=2, timeout_seconds=1, hide_keys=str)


def test_the_least_recently_used_upload_is_deleted():
    files = Files()
    uploads = uploads_to(files)
    for content in (b"a", b"b", b"a", b"c"):
        uploads.uri_of(content, "video/mp4")
    assert files.stored == ["a", "c"]


def test_an_upload_that_failed_is_deleted_and_tried_again():
    files = Files("FAILED")
    uploads = uploads_to(files)
    with pytest.raises(RetryableError):
        uploads.uri_of(b"a", "video/mp4")
    files.state = "ACTIVE"
    assert uploads.uri_of(b"a", "video/mp4") == "a"
    assert files.stored == ["a"]
