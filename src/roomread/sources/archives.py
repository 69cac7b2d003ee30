"""Clips that a dataset keeps in zip or tar archives. Each archive is unpacked once, when a clip is first wanted."""

import contextlib
import filecmp
import json
import shutil
import tarfile
import threading
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from filelock import FileLock

from roomread.errors import ClipError, DownloadError, one_line
from roomread.io import digest
from roomread.io.cache_folders import unpacked_clips
from roomread.io.digests import file_version
from roomread.io.replacing import replacing_folder
from roomread.sources.matching import best_matches, without_suffix
from roomread.sources.stores import Folder, HubRepository

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_INDEX = "members.json"


class Archives:
    """A store of the files in a dataset's archives, each found by the end of its path."""

    def __init__(
        self,
        store: Folder | HubRepository,
        suffixes: Sequence[str],
        names: Sequence[str] | None = None,
        telling_parts: Callable[[str], int] = lambda name: 1,
    ) -> None:
        self._store, self._suffixes = store, sorted({suffix.lower() for suffix in suffixes})
        self.location, self.revision = store.location, store.revision
        self.names = names or [name for name in store.names() if name.lower().endswith(SUFFIXES)]
        self._telling_parts = telling_parts
        #: What each archive that has been unpacked holds, by the files' stems and then by their paths.
        self._unpacked: dict[str, dict[str, dict[str, Path]]] = {}
        self._lock = threading.Lock()

    def at_hand(self, name: str) -> Path | None:
        """The file, if it needs no download."""
        is_all_here = all(map(self._store.at_hand, self.names))
        return self.fetch(name) if is_all_here else None

    def fetch(self, name: str) -> Path:
        written, namesakes, found = PurePosixPath(name), dict[str, Path](), list[str]()
        stem = without_suffix(written, self._suffixes)[-1]
        with self._lock:
            for archive in sorted(self.names, key=lambda archive: _title(archive) not in written.parts):
                if archive not in self._unpacked:
                    # No further archive is downloaded to look for another file of the same name.
                    if found and self.revision:
                        continue
                    self._unpacked[archive] = self._unpack(self._store.fetch(archive))
                # An archive's name stands for a folder, where the annotation names one like it.
                top = f"{_title(archive)}/" if _title(archive) in written.parts else ""
                for member, path in self._unpacked[archive].get(stem, {}).items():
                    member = member if "/" in member else top + member
                    if namesakes.setdefault(member, path) != path and not filecmp.cmp(namesakes[member], path, False):
                        raise ClipError(f"Two archives hold different clips named {member}. Unpack them, and keep one.")
                found = best_matches(written, namesakes, self._suffixes, self._telling_parts(name))
        if len(found) > 1:
            raise ClipError(f"The archives hold several clips named {name}: {found[0]} and {found[1]}. Keep one.")
        if not found:
            raise ClipError(f"{name} is not in {self.location}, or in its {', '.join(self.names[:3])}.")
        return namesakes[found[0]]

    def _unpack(self, archive: Path) -> dict[str, dict[str, Path]]:
        key = digest([str(archive.resolve()), file_version(archive)[1:3], self._suffixes])
        folder = unpacked_clips("default") / key
        try:
            with FileLock(folder.with_suffix(".lock")):
                if not folder.is_dir():
                    with replacing_folder(folder) as draft:
                        (draft / _INDEX).write_text(json.dumps(self._copy_clips(archive, draft)), encoding="utf-8")
            copies = json.loads((folder / _INDEX).read_text(encoding="utf-8"))
        except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise DownloadError(
                f"{archive} cannot be unpacked into {folder} ({one_line(error, 160)}). Make room, or get it again."
            ) from None
        by_stem: dict[str, dict[str, Path]] = {}
        for member, copy in copies.items():
            by_stem.setdefault(PurePosixPath(member).stem, {})[member] = folder / copy
        return by_stem

    def _copy_clips(self, archive: Path, folder: Path) -> dict[str, str]:
        """Copy each clip into a numbered folder, so that a path in the archive cannot decide where it is written."""
        copies = {}
        for number, (name, size, content) in enumerate(_members(archive)):
            file = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
            if file.suffix.lower() in self._suffixes and not file.name.startswith("."):
                if size > shutil.disk_usage(folder).free:
                    raise OSError(f"{name} has {size / 1e9:.1f} GB")
                (folder / str(number)).mkdir()
                copies[str(file)] = f"{number}/{file.name}"
                with (folder / copies[str(file)]).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        return copies


def _title(archive: str) -> str:
    return PurePosixPath(archive).name.partition(".")[0]


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with contextlib.ExitStack() as stack:
        if archive.suffix.lower() == ".zip":
            packed = stack.enter_context(zipfile.ZipFile(archive))
            yield from ((each.filename, each.file_size, packed.open(each)) for each in packed.infolist())
        else:
            tape = stack.enter_context(tarfile.open(archive))
            for each in tape:
                if each.isfile() and (content := tape.extractfile(each)):
                    yield each.name, each.size, content
