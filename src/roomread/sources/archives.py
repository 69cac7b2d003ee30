"""Clips that a dataset keeps in zip or tar archives. Each archive is unpacked once, when a clip is first wanted."""

import filecmp
import json
import shutil
import tarfile
import threading
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from roomread.errors import ClipError, DownloadError, one_line
from roomread.io import digest
from roomread.io.cache_folders import unpacked_clips
from roomread.io.replacing import holding_lock, replacing_folder
from roomread.sources.matching import best_matches, without_suffix
from roomread.sources.stores import Folder, HubRepository

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_INDEX = "members.json"

#: An archive's unpacked files, by their stems and then by their paths in the archive.
_Unpacked = dict[str, dict[str, Path]]


class Archives:
    """A store of the files in a dataset's archives, each found by the end of its path.

    `names` are the archives, by default all that the store has. `telling_parts` gives, for a name, how many of its last
    parts are needed to identify its clip.
    """

    def __init__(
        self,
        store: Folder | HubRepository,
        suffixes: Sequence[str],
        names: Sequence[str] | None = None,
        telling_parts: Callable[[str], int] = lambda name: 1,
    ) -> None:
        self._store = store
        self._suffixes = sorted({suffix.lower() for suffix in suffixes})
        self.location = store.location
        self.revision = store.revision
        self.names = names or [name for name in store.names() if name.lower().endswith(SUFFIXES)]
        self._telling_parts = telling_parts
        self._unpacked: dict[str, _Unpacked] = {}
        self._lock = threading.Lock()

    def cached_path(self, name: str) -> Path | None:
        """The file, if it needs no download."""
        is_all_here = all(map(self._store.cached_path, self.names))
        return self.local_path(name) if is_all_here else None

    def local_path(self, name: str) -> Path:
        """The file's local path, once its archive is downloaded and unpacked."""
        written = PurePosixPath(name)
        namesakes: dict[str, Path] = {}
        matches: list[str] = []
        likeliest_first = sorted(self.names, key=lambda archive: _title(archive) not in written.parts)
        with self._lock:
            for archive in likeliest_first:
                if archive not in self._unpacked:
                    # No further archive is downloaded to look for another file of the same name.
                    if matches and self.revision:
                        continue
                    self._unpacked[archive] = self._unpack(self._store.local_path(archive))
                self._add_namesakes(namesakes, archive, written)
                matches = best_matches(written, namesakes, self._suffixes, self._telling_parts(name))
        if len(matches) > 1:
            raise ClipError(f"The archives hold several clips named {name}: {matches[0]} and {matches[1]}. Keep one.")
        if not matches:
            raise ClipError(f"{name} is not in {self.location}, or in its {', '.join(self.names[:3])}.")
        return namesakes[matches[0]]

    def _add_namesakes(self, namesakes: dict[str, Path], archive: str, written: PurePosixPath) -> None:
        """Add an archive's files that have the written path's stem, by their paths in the archive."""
        stem = without_suffix(written, self._suffixes)[-1]
        title = _title(archive)
        for member, path in self._unpacked[archive].get(stem, {}).items():
            # An archive's name stands for a folder, where the annotation names one like it.
            if "/" not in member and title in written.parts:
                member = f"{title}/{member}"
            first_path = namesakes.setdefault(member, path)
            if first_path != path and not filecmp.cmp(first_path, path, shallow=False):
                raise ClipError(f"Two archives hold different clips named {member}. Unpack them, and keep one.")

    def _unpack(self, archive: Path) -> _Unpacked:
        status = archive.stat()
        key = digest([str(archive.resolve()), [status.st_size, status.st_mtime_ns], self._suffixes])
        folder = unpacked_clips("default") / key
        try:
            with holding_lock(folder.with_suffix(".lock")):
                if not folder.is_dir():
                    with replacing_folder(folder) as draft:
                        copies = self._copy_clips(archive, draft)
                        (draft / _INDEX).write_text(json.dumps(copies), encoding="utf-8")
            copies = json.loads((folder / _INDEX).read_text(encoding="utf-8"))
        except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise DownloadError(
                f"{archive} cannot be unpacked into {folder} ({one_line(error, 160)}). Make room, or get it again."
            ) from None
        by_stem: _Unpacked = {}
        for member, copy in copies.items():
            by_stem.setdefault(PurePosixPath(member).stem, {})[member] = folder / copy
        return by_stem

    def _copy_clips(self, archive: Path, folder: Path) -> dict[str, str]:
        """Copy each clip into a numbered folder, so that a path in the archive cannot decide where it is written."""
        copies = {}
        for number, member in enumerate(_members(archive)):
            file = PurePosixPath(unicodedata.normalize("NFC", member.name).replace("\\", "/"))
            if file.suffix.lower() not in self._suffixes or file.name.startswith("."):
                continue
            if member.size > shutil.disk_usage(folder).free:
                raise OSError(f"{member.name} has {member.size / 1e9:.1f} GB")
            copy_name = f"{number}/{file.name}"
            (folder / str(number)).mkdir()
            with (folder / copy_name).open("wb") as copy:
                shutil.copyfileobj(member.content, copy)
            copies[str(file)] = copy_name
        return copies


def _title(archive: str) -> str:
    return PurePosixPath(archive).name.partition(".")[0]


class _Member(NamedTuple):
    name: str
    size: int
    content: IO[bytes]


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zip_file:
            for entry in zip_file.infolist():
                yield _Member(entry.filename, entry.file_size, zip_file.open(entry))
        return
    with tarfile.open(archive) as tar_file:
        for header in tar_file:
            content = tar_file.extractfile(header) if header.isfile() else None
            if content:
                yield _Member(header.name, header.size, content)
