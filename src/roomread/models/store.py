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
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from roomread.errors import InputError
from roomread.io import digest
from roomread.io.cache_folders import PLACE, clips_folders, features_folder

log = logging.getLogger(__name__)

_LIMIT_VARIABLE = "ROOMREAD_CACHE_GB"
_DEFAULT_GIGABYTES = 10
_DESCRIPTION_FILE = "model.json"
_ENTRY_SUFFIX = ".features"
_DRAFT_SUFFIX = ".draft"
# The folder may be one that holds other things, so only files named like ours are ever removed.
_OUR_FOLDER = re.compile(r"[0-9a-f]{16}")
_OUR_FILE = re.compile(r"[0-9a-f]{16}\.features|[0-9a-f]{32}\.draft")
# A process looks at the whole cache after writing each hundredth of the limit, and leaves a tenth free for the others.
_SCAN_EVERY_SHARE = 0.01
_TRIM_TO_SHARE = 0.9
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _File(NamedTuple):
    last_used_ns: int
    size_bytes: int
    path: Path


class _ClipsFolder(TypedDict):
    folder: str
    bytes: int


class Store:
    """One model's entries on disk. A disk error is treated as a cache miss."""

    def __init__(self, name: str, identity: Mapping[str, Any]) -> None:
        """`identity` is everything that affects an entry, other than its key."""
        self._description = json.dumps({"model": name, **identity}, indent=2).encode()
        self._folder = features_folder() / digest(identity)
        self._limit_bytes = _limit_bytes()
        self._bytes_since_scan = math.inf
        self._can_write = True

    def read(self, key: str) -> bytes | None:
        if not self._limit_bytes:
            return None
        path = self._folder / (key + _ENTRY_SUFFIX)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        content = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, content):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        return content

    def write(self, key: str, content: bytes) -> None:
        size_bytes = _CHECKSUM_BYTES + len(content)
        if not self._can_write or size_bytes > self._limit_bytes * _TRIM_TO_SHARE:
            return
        try:
            self._make_room(size_bytes)
            # Features tell much of what a clip shows, and a study's clips are often confidential.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self._folder / _DESCRIPTION_FILE).exists():
                self._write_file(_DESCRIPTION_FILE, self._description)
            self._write_file(key + _ENTRY_SUFFIX, _checksum(key, content) + content)
        except (FileNotFoundError, FileExistsError):
            pass  # cleared meanwhile; mkdir raises the second if the folder goes just as it is found
        except OSError as error:
            self._can_write = False
            log.warning(
                "%s cannot be written (%s), so this run keeps no more vision features. %s names another folder.",
                self._folder.parent,
                error.strerror,
                PLACE,
            )

    def _write_file(self, name: str, content: bytes) -> None:
        draft = self._folder / (uuid.uuid4().hex + _DRAFT_SUFFIX)
        try:
            draft.write_bytes(content)
            draft.replace(self._folder / name)
        finally:
            draft.unlink(missing_ok=True)

    def _make_room(self, size_bytes: int) -> None:
        """Evict the oldest entries. Temporary files that a killed process left are evicted like any entry."""
        self._bytes_since_scan += size_bytes
        if self._bytes_since_scan < self._limit_bytes * _SCAN_EVERY_SHARE:
            return
        self._bytes_since_scan = 0
        files: list[_File] = []
        for folder in _model_folders(self._folder.parent):
            files += _files_in(folder)
        needed_bytes = sum(file.size_bytes for file in files) + size_bytes
        excess_bytes = needed_bytes - self._limit_bytes * _TRIM_TO_SHARE
        for file in sorted(files):
            if excess_bytes <= 0:
                break
            with contextlib.suppress(PermissionError):  # on Windows, another process is reading it
                file.path.unlink(missing_ok=True)
                excess_bytes -= file.size_bytes


def cache(*, clear: bool = False) -> dict[str, Any]:
    """List what roomread keeps on disk: vision features by model, and clips that it unpacked from archives and tables.

    `ROOMREAD_CACHE` moves the cache, and `ROOMREAD_CACHE_GB` limits the features.

    Args:
        clear: Empty the cache, and return what it held. A run that is under way unpacks its clips again when
            it is resumed.

    Example:
        roomread.cache(clear=True)
    """
    root = features_folder()
    limit_bytes = _limit_bytes()
    models = []
    for folder in _model_folders(root):
        files = _files_in(folder)
        description = _read_description(folder)
        if files:
            entries = sum(file.path.suffix == _ENTRY_SUFFIX for file in files)
            size_bytes = sum(file.size_bytes for file in files)
            models.append({**description, "entries": entries, "bytes": size_bytes})
        is_ours = bool(files) or "model_type" in description
        if clear and is_ours:
            _remove_folder(folder, files)
    return {
        "format": 1,
        "folder": str(root),
        "limit_bytes": limit_bytes,
        "entries": sum(model["entries"] for model in models),
        "bytes": sum(model["bytes"] for model in models),
        "models": models,
        "unpacked_clips": _unpacked_clips(clear=clear),
        "cleared": clear,
    }


def _remove_folder(folder: Path, files: Iterable[_File]) -> None:
    for file in files:
        file.path.unlink(missing_ok=True)
    (folder / _DESCRIPTION_FILE).unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # It holds something else.
        folder.rmdir()


def _unpacked_clips(*, clear: bool) -> list[_ClipsFolder]:
    listed = []
    for folder in clips_folders():
        size_bytes = _folder_bytes(folder)
        if size_bytes:
            listed.append(_ClipsFolder(folder=str(folder), bytes=size_bytes))
        if clear and folder.is_dir():
            shutil.rmtree(folder)
    return listed


def _folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file():
                total += path.lstat().st_size
    return total


def _limit_bytes() -> int:
    text = os.environ.get(_LIMIT_VARIABLE) or str(_DEFAULT_GIGABYTES)
    with contextlib.suppress(ValueError):
        gigabytes = float(text)
        if 0 <= gigabytes < 1e12:
            return round(gigabytes * 1e9)
    raise InputError(f"{_LIMIT_VARIABLE}={text}: give a number of gigabytes, or 0 to keep nothing on disk.")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _model_folders(root: Path) -> list[Path]:
    return sorted(path for path in root.glob("*/") if _OUR_FOLDER.fullmatch(path.name))


def _files_in(folder: Path) -> list[_File]:
    files = []
    with contextlib.suppress(OSError):  # gone, or another user's
        for path in folder.iterdir():
            if not _OUR_FILE.fullmatch(path.name):
                continue
            with contextlib.suppress(FileNotFoundError):
                stat = path.stat()
                files.append(_File(stat.st_mtime_ns, stat.st_size, path))
    return files


def _read_description(folder: Path) -> dict[str, Any]:
    description = {"model": "(unknown)"}
    with contextlib.suppress(OSError, ValueError, TypeError):
        return {**description, **json.loads((folder / _DESCRIPTION_FILE).read_bytes())}
    return description
