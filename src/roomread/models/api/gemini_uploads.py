"""Media that is too large for a request, and so goes through Gemini's file storage."""

import hashlib
import io
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import cachetools

from roomread.errors import one_line
from roomread.models.api import errors

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


class Uploads:
    """Uploads count against a quota of storage, so only the most recently used are kept. It is thread-safe."""

    def __init__(self, files: Any, *, most_kept: int, timeout_seconds: float, hide_keys: Callable[[str], str]) -> None:
        #: The SDK's file API.
        self._files = files
        self._timeout_seconds = timeout_seconds
        self._hide_keys = hide_keys
        #: The SDK's record of each file, by the hash of its content.
        self._kept: cachetools.LRUCache[str, Any] = cachetools.LRUCache(most_kept)
        self._kept_lock = threading.Lock()
        self._uploading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def uri_of(self, data: bytes, mime_type: str) -> str:
        """Upload a file once, however many requests need it."""
        content_hash = hashlib.sha256(data).hexdigest()
        with self._uploading[content_hash]:
            with self._kept_lock:
                file = self._kept.get(content_hash)
            if file is None:
                file = self._files.upload(file=io.BytesIO(data), config={"mime_type": mime_type})
                self._keep(content_hash, file)
            return self._wait_until_processed(content_hash, file).uri

    def delete_all(self) -> None:
        with self._kept_lock:
            files = list(self._kept.values())
            self._kept.clear()
        for file in files:
            self._delete(file)

    def _wait_until_processed(self, content_hash: str, file: Any) -> Any:
        deadline = time.monotonic() + self._timeout_seconds
        while file.state == "PROCESSING" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            file = self._files.get(name=file.name)
            self._keep(content_hash, file)
        if file.state in ("PROCESSING", "FAILED"):
            with self._kept_lock:
                self._kept.pop(content_hash, None)
            self._delete(file)
            raise errors.RetryableError("Gemini did not process the uploaded file")
        return file

    def _keep(self, content_hash: str, file: Any) -> None:
        evicted = None
        with self._kept_lock:
            if content_hash not in self._kept and len(self._kept) >= self._kept.maxsize:
                _, evicted = self._kept.popitem()
            self._kept[content_hash] = file
        if evicted is not None:
            self._delete(evicted)

    def _delete(self, file: Any) -> None:
        try:
            self._files.delete(name=file.name)
        except Exception as error:  # the SDK lets its transport's errors through
            cause = self._hide_keys(one_line(error, 10_000))[:200]
            log.warning("The upload %s was not deleted (%s). It expires after two days.", file.name, cause)
