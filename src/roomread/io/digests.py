"""Short content hashes. Run folders store them, so their definitions are part of the format."""

import functools
import hashlib
import json
from pathlib import Path

from roomread.io.encodings import named_encoding

_LENGTH = 16


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    """A hash of a file's bytes, which are read again only if the file changes."""
    return _hash_file(path, file_version(path))


def file_version(path: Path) -> tuple[int, ...]:
    """Facts about a file that change whenever it is rewritten or replaced."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def text_version(path: Path) -> tuple[object, ...]:
    """A key for what is cached of a file's text, which also depends on `--encoding`."""
    return *file_version(path), named_encoding()


@functools.lru_cache(maxsize=2**16)
def _hash_file(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]
