"""Data in no official layout: a table, or a folder or a Hub dataset of tables, with the clips that its rows name."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import ClipError, DownloadError, InputError, SkippableError
from roomread.io.parquet import embedded_files
from roomread.io.values import clip_path
from roomread.sources import archives
from roomread.sources.matching import best_matches, without_suffix
from roomread.sources.source import VIDEO_SUFFIXES, Place, Source
from roomread.sources.stores import DataStore, Folder, open_store
from roomread.sources.subtitle_cells import file_named_in
from roomread.sources.table_files import TABLE_SUFFIXES, find_tables, telling_name

SUFFIXES = {"video": (*VIDEO_SUFFIXES, ".jpg", ".jpeg", ".png"), "transcript": (".vtt", ".srt", ".ass", ".txt")}
#: The columns of a row that name its files.
_FILE_COLUMNS = {"video": "file", "transcript": "table_subtitles_file"}
_FOLDERS = {"video": ("", "videos", "video", "clips"), "transcript": ("", "subtitles", "subtitle", "transcript")}

Rows = list[dict[str, Any]]


class TableSource(Source):
    """`read` makes rows of a split's files. `subset` is one of a Hub dataset's configs, or a pattern for its tables.

    `shows_subtitles` says that a model is to read the rows' subtitles, which are then checked.
    """

    def __init__(
        self,
        read: Callable[[Sequence[Path]], Rows],
        data: str | Path,
        media: str | Path | None = None,
        revision: str | None = None,
        subset: str = "",
        *,
        shows_subtitles: bool = False,
    ) -> None:
        self._shows_subtitles = shows_subtitles
        self._read = read
        self._subset = subset
        self._open_tables(data, revision)
        self._stores = [self.store]
        self._only_archive: Path | None = None
        if media is not None:
            self._add_media(media)
        #: How many of a path's last parts are needed to identify its clip.
        self._telling_parts: dict[str, int] = {}
        self._by_stem = functools.cache(_names_by_stem)
        self._packed = functools.cache(self._open_archives)

    @property
    def name(self) -> str:
        """What tables call the benchmark."""
        name = self.store.location if self.store.revision else telling_name(Path(self.store.location))
        return f"{name} ({self._subset})" if self._subset else name

    @property
    def splits(self) -> list[str]:
        return list(self._tables)

    def default_split(self, usual: str) -> str:
        return self.splits[0] if len(self.splits) == 1 else usual

    def kind(self, split: str, rows: Sequence[Mapping[str, Any]]) -> str:
        return "own"

    def rows(self, split: str) -> Rows:
        if split not in self._tables:
            raise SkippableError(
                f"{self.store.location} has no {split} split. Give --split {' or '.join(self.splits)}."
            )
        rows = self._read([self.store.local_path(name) for name in self._tables[split]])
        self._telling_parts = {row["file"]: row["video_id"].count("/") + 1 for row in rows}
        if self._shows_subtitles:
            self._check_subtitles(rows, split)
        return rows

    def locate(self, kind: str, row: Mapping[str, Any], split: str) -> Place:
        name = row[_FILE_COLUMNS[kind]]
        if re.match(r"\w\w+:/", name):
            raise ClipError(f"{name} is an address. Download the clip, and name its file.")
        written = PurePosixPath(name)
        # A Hub dataset must not name this machine's files.
        may_leave = not self.store.revision or Path(name).resolve().is_relative_to(embedded_files().resolve())
        if may_leave and Path(name).is_absolute():
            folder = Folder(Path(name).parent)
            if folder.has(written.name):
                return Place(folder, written.name)
        may_be_relative = not written.is_absolute() and (may_leave or ".." not in written.parts)
        spellings = _spellings(name, kind) if may_be_relative else []
        for store in self._stores:
            stored_name = self._in_usual_folders(store, spellings, kind, split) or self._by_ending(store, name, kind)
            if stored_name:
                return Place(store, stored_name)
        if self.store.unlisted:
            raise DownloadError(f"{name} is not cached, and the Hub did not list {self.store.location}.")
        packed = self._packed(kind)
        if packed:
            return Place(packed, name)
        raise ClipError(f"{name} is not in {' or '.join(map(_folder_name, self._stores))}.")

    def _open_tables(self, data: str | Path, revision: str | None) -> None:
        path = Path(data).expanduser()
        if path.is_file():
            if self._subset:
                raise InputError(f"--set subset picks among several tables, and {data} is one. Leave it out.")
            self.store = Folder(path.parent)
            self.store.location = str(path.absolute())
            self._tables = {"test": [path.name]}
        elif path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
            raise SkippableError(f"{data}: no such file.")
        else:
            self.store = open_store(data, revision)
            self._tables = find_tables(self.store, self._subset)

    def _add_media(self, media: str | Path) -> None:
        path = Path(media).expanduser()
        if path.is_file() and path.name.lower().endswith(archives.SUFFIXES):
            self._only_archive = path
        elif path.is_dir():
            self._stores.insert(0, Folder(path))
        else:
            raise InputError(f"--media {media}: no such folder or archive. Give the one that holds the clips.")

    def _usual_folders(self, kind: str, split: str) -> list[PurePosixPath]:
        """Where such files tend to lie: beside the table first, and then at the top."""
        beside_table = PurePosixPath(self._tables[split][0]).parent
        bases = dict.fromkeys([beside_table, PurePosixPath()])
        return [base / folder for base, folder in itertools.product(bases, _FOLDERS[kind])]

    def _in_usual_folders(self, store: DataStore, files: Sequence[PurePosixPath], kind: str, split: str) -> str | None:
        for file, folder in itertools.product(files, self._usual_folders(kind, split)):
            name = str(folder / file)
            if store.has(name):
                return name
        return None

    def _by_ending(self, store: DataStore, name: str, kind: str) -> str | None:
        """The one file in a store whose path ends most like the written one."""
        written = PurePosixPath(name)
        stem = without_suffix(written, SUFFIXES[kind])[-1]
        namesakes = self._by_stem(store, kind).get(stem, ())
        matches = best_matches(written, namesakes, SUFFIXES[kind], self._telling_parts_of(name))
        if len(matches) > 1:
            raise ClipError(f"{name} could be {matches[0]} or {matches[1]}. Write its folder too.")
        return matches[0] if matches else None

    def _telling_parts_of(self, name: str) -> int:
        return self._telling_parts.get(name, 1)

    def _check_subtitles(self, rows: Rows, split: str) -> None:
        """Refuse a cell that would be shown as spoken words, though it names a file."""
        table_name = PurePosixPath(self._tables[split][0]).name
        folders = self._usual_folders("transcript", split)

        def is_file(name: str) -> bool:
            if name.endswith((".", "?", "!")) or "\0" in name:  # a sentence
                return False
            path = clip_path(name)
            places = itertools.product(self._stores, folders, ("", *SUFFIXES["transcript"]))
            return any(store.has(f"{folder / path}{suffix}") for store, folder, suffix in places)

        first_items: dict[str, str] = {}
        for row in rows:
            first_items.setdefault(row["subtitles"] or "", row["id"])
        for cell, item in first_items.items():
            if "-->" in cell:
                continue
            name = file_named_in(cell, is_file)
            if name:
                raise InputError(
                    f"{table_name}, item {item}: the subtitles cell names the file {name}, and cannot be read as it "
                    "is. Give the whole name of one WebVTT, SRT, ASS or .txt file, converting the file if need be, "
                    "or put the spoken text in the cell."
                )

    def _open_archives(self, kind: str) -> archives.Archives | None:
        """The archive that `--media` names, or else those of the first store that has any."""
        if self._only_archive:
            folder = Folder(self._only_archive.parent)
            return archives.Archives(folder, SUFFIXES[kind], [self._only_archive.name], self._telling_parts_of)
        for store in self._stores:
            packed = archives.Archives(store, SUFFIXES[kind], None, self._telling_parts_of)
            if packed.names:
                return packed
        return None


def _spellings(name: str, kind: str) -> list[PurePosixPath]:
    """Annotations often name a .webm that was later converted, and macOS writes accents apart."""
    written = PurePosixPath(name)
    stem = without_suffix(written, SUFFIXES[kind])[-1]
    files = [written]
    files += [written.with_name(stem + suffix) for suffix in SUFFIXES[kind]]
    if not name.isascii():
        files += [PurePosixPath(unicodedata.normalize("NFD", str(file))) for file in files]
    return files


def _names_by_stem(store: DataStore, kind: str) -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for path in map(PurePosixPath, store.names()):
        if path.suffix.lower() in SUFFIXES[kind]:
            by_stem.setdefault(path.stem, []).append(str(path))
    return by_stem


def _folder_name(store: DataStore) -> str:
    """The location of a single table is its file, so a message names the folder."""
    return str(store.root.resolve()) if isinstance(store, Folder) else store.location
