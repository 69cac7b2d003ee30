"""The cache on disk: a folder for each model, and a file for each entry.

No lock is needed. An entry appears whole, by a rename, and carries a checksum; any file may vanish at any time.
"""

import contextlib
import hashlib
import json
import logging
import math
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import InputError
from roomread.io import digest
from roomread.io.cache_folders import PLACE, clips_folders, features_folder

log = logging.getLogger(__name__)

LIMIT = "ROOMREAD_CACHE_GB"

_DEFAULT_GIGABYTES = 10
_ABOUT, _ENTRY, _DRAFT = "model.json", ".features", ".draft"
# The folder may be one that holds other things, so only files named like ours are ever removed.
_OUR_FOLDER = re.compile(r"[0-9a-f]{16}")
_OUR_FILE = re.compile(r"[0-9a-f]{16}\.features|[0-9a-f]{32}\.draft")
# A process looks at the whole cache after writing each hundredth of the limit, and leaves a tenth free for the others.
_LOOK_EVERY_SHARE, _TRIM_TO_SHARE = 0.01, 0.9
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _File(NamedTuple):
    used: int
    size: int
    path: Path


class Store:
    """One model's entries on disk. A disk error is treated as a cache miss."""

    def __init__(self, name: str, identity: Mapping[str, Any]) -> None:
        """`identity` is everything that affects an entry, other than its key."""
        self._about = json.dumps({"model": name, **identity}, indent=2).encode()
        self._folder, self._limit = features_folder() / digest(identity), _limit_bytes()
        self._written_unseen = math.inf
        self._can_write = True

    def read(self, key: str) -> bytes | None:
        path = self._folder / (key + _ENTRY)
        try:
            stored = path.read_bytes() if self._limit else b""
        except OSError:
            return None
        content = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, content):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        return content

    def write(self, key: str, content: bytes) -> None:
        size = _CHECKSUM_BYTES + len(content)
        if not self._can_write or size > self._limit * _TRIM_TO_SHARE:
            return
        try:
            self._make_room(size)
            # Features tell much of what a clip shows, and a study's clips are often confidential.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self._folder / _ABOUT).exists():
                self._put(_ABOUT, self._about)
            self._put(key + _ENTRY, _checksum(key, content) + content)
        except (FileNotFoundError, FileExistsError):
            pass  # cleared meanwhile; mkdir raises the second if the folder goes just as it is found
        except OSError as error:
            self._can_write = False
            log.warning(
                "%s cannot be written (%s), so this run keeps no more vision features. %s names another folder.",
                *(self._folder.parent, error.strerror, PLACE),
            )

    def _put(self, name: str, content: bytes) -> None:
        draft = self._folder / (uuid.uuid4().hex + _DRAFT)
        try:
            draft.write_bytes(content)
            draft.replace(self._folder / name)
        finally:
            draft.unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        """Evict the oldest entries. Temporary files that a killed process left are evicted like any entry."""
        self._written_unseen += size
        if self._written_unseen < self._limit * _LOOK_EVERY_SHARE:
            return
        self._written_unseen = 0
        files = sorted(file for folder in _folders(self._folder.parent) for file in _files(folder))
        excess = sum(file.size for file in files) + size - self._limit * _TRIM_TO_SHARE
        for file in files:
            if excess <= 0:
                break
            with contextlib.suppress(PermissionError):  # on Windows, another process is reading it
                file.path.unlink(missing_ok=True)
                excess -= file.size


def cache(*, clear: bool = False) -> dict[str, Any]:
    """List what roomread keeps on disk: vision features by model, and clips that it unpacked from archives and tables.

    `ROOMREAD_CACHE` moves the cache, and `ROOMREAD_CACHE_GB` limits the features.

    Args:
        clear: Empty the cache, and return what it held. A run that is under way unpacks its clips again when
            it is resumed.

    Example:
        roomread.cache(clear=True)
    """
    root, limit, models = features_folder(), _limit_bytes(), []
    for folder in _folders(root):
        if files := list(_files(folder)):
            entries = sum(file.path.suffix == _ENTRY for file in files)
            models.append({**_about(folder), "entries": entries, "bytes": sum(file.size for file in files)})
        if clear and (files or "model_type" in _about(folder)):
            for path in (*(file.path for file in files), folder / _ABOUT):
                path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                folder.rmdir()
    totals = {name: sum(model[name] for model in models) for name in ("entries", "bytes")}
    document = {"format": 1, "folder": str(root), "limit_bytes": limit, **totals, "models": models}
    return {**document, "unpacked_clips": _unpacked_clips(clear=clear), "cleared": clear}


def _unpacked_clips(*, clear: bool) -> list[dict[str, Any]]:
    folders = []
    for folder in clips_folders():
        sizes = []
        for path in folder.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                sizes += [path.lstat().st_size] if path.is_file() else []
        if sum(sizes):
            folders.append({"folder": str(folder), "bytes": sum(sizes)})
        if clear and folder.is_dir():
            shutil.rmtree(folder)
    return folders


def _limit_bytes() -> int:
    text = os.environ.get(LIMIT) or str(_DEFAULT_GIGABYTES)
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1e12:
            return round(float(text) * 1e9)
    raise InputError(f"{LIMIT}={text}: give a number of gigabytes, or 0 to keep nothing on disk.")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _folders(root: Path) -> list[Path]:
    return sorted(path for path in root.glob("*/") if _OUR_FOLDER.fullmatch(path.name))


def _files(folder: Path) -> Iterator[_File]:
    with contextlib.suppress(OSError):  # gone, or another user's
        for path in (path for path in folder.iterdir() if _OUR_FILE.fullmatch(path.name)):
            with contextlib.suppress(FileNotFoundError):
                stat = path.stat()
                yield _File(stat.st_mtime_ns, stat.st_size, path)


def _about(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return {"model": "(unknown)", **json.loads((folder / _ABOUT).read_bytes())}
    return {"model": "(unknown)"}
