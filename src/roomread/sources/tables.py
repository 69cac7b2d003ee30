"""Data in no official layout: a table, or a folder or a Hub dataset of tables, with the clips that its rows name."""

import fnmatch
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import ClipError, DownloadError, InputError, SkippableError, unknown
from roomread.io import read_text
from roomread.io.parquet import embedded_files
from roomread.io.values import clip_path
from roomread.sources import archives
from roomread.sources.matching import best_matches, without_suffix
from roomread.sources.source import MANIFEST, VIDEO_SUFFIXES, Place, Source
from roomread.sources.stores import DataStore, Folder, open_store
from roomread.sources.subtitle_cells import file_named_in

SUFFIXES = {"video": (*VIDEO_SUFFIXES, ".jpg", ".jpeg", ".png"), "transcript": (".vtt", ".srt", ".ass", ".txt")}
#: The columns of a row that name its files.
FILE_COLUMNS = {"video": "file", "transcript": "table_subtitles_file"}

_TABLES = (".parquet", ".jsonl", ".json", ".csv", ".tsv", ".xlsx")
_NO_TABLES = (MANIFEST, "dataset_info.json", "dataset_infos.json", "state.json")
_FOLDERS = {"video": ("", "videos", "video", "clips"), "transcript": ("", "subtitles", "subtitle", "transcript")}
_SPLIT_WORDS = {"test": "test|testing|eval", "validation": "validation|valid|val|dev", "train": "train|training"}
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?:-\w+)?")
_PLAIN_NAME = re.compile(rf"(?i){'|'.join(_SPLIT_WORDS.values())}|metadata|data|questions|annotations?|qa")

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
        self._read, self._subset, path = read, subset, Path(data).expanduser()
        if path.is_file():
            if subset:
                raise InputError(f"--set subset picks among several tables, and {data} is one. Leave it out.")
            self.store = Folder(path.parent)
            self.store.location = str(path.absolute())
            self._tables = {"test": [path.name]}
        elif path.suffix.lower() in _TABLES and not path.is_dir():
            raise SkippableError(f"{data}: no such file.")
        else:
            self.store = open_store(data, revision)
            self._tables = self._find_tables()
        self._stores, self._only_archive = [self.store], None
        if media is not None:
            place = Path(media).expanduser()
            if place.is_file() and place.name.lower().endswith(archives.SUFFIXES):
                self._only_archive = place
            elif place.is_dir():
                self._stores.insert(0, Folder(place))
            else:
                raise InputError(f"--media {media}: no such folder or archive. Give the one that holds the clips.")
        #: How many of a path's last parts are needed to identify its clip.
        self._telling_parts: dict[str, int] = {}
        self._by_stem = functools.cache(self._index)
        self._packed = functools.cache(self._open_archives)

    @property
    def name(self) -> str:
        """What tables call the benchmark."""
        if self.store.revision:
            return self.store.location + (f" ({self._subset})" if self._subset else "")
        path = Path(self.store.location)
        names = (_SHARD.sub("", path.stem if path.is_file() else path.name), *reversed(path.parent.parts[1:]))
        name = next((name for name in names if not _PLAIN_NAME.fullmatch(name)), names[0])
        return name + (f" ({self._subset})" if self._subset else "")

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
        rows = self._read([self.store.fetch(name) for name in self._tables[split]])
        self._telling_parts = {row["file"]: row["video_id"].count("/") + 1 for row in rows}
        if self._shows_subtitles:
            self._check_subtitles(rows, split)
        return rows

    def locate(self, kind: str, row: Mapping[str, Any], split: str) -> Place:
        name = row[FILE_COLUMNS[kind]]
        if re.match(r"\w\w+:/", name):
            raise ClipError(f"{name} is an address. Download the clip, and name its file.")
        written, suffixes = PurePosixPath(name), SUFFIXES[kind]
        # A Hub dataset must not name this machine's files.
        may_leave = not self.store.revision or Path(name).resolve().is_relative_to(embedded_files().resolve())
        if may_leave and Path(name).is_absolute() and (own := Folder(Path(name).parent)).has(written.name):
            return own, written.name
        beside, stem = PurePosixPath(self._tables[split][0]).parent, without_suffix(written, suffixes)[-1]
        is_inside = not written.is_absolute() and (may_leave or ".." not in written.parts)
        # Annotations often name a .webm that was later converted, and macOS writes accents apart.
        files = [written, *(written.with_name(stem + suffix) for suffix in suffixes)] if is_inside else []
        files += [PurePosixPath(unicodedata.normalize("NFD", str(file))) for file in files if not name.isascii()]
        for store in self._stores:
            places = (
                str(base / each / file)
                for file in files
                for base in (beside, PurePosixPath())
                for each in _FOLDERS[kind]
            )
            if exact := next(filter(store.has, places), None):
                return store, exact
            namesakes = self._by_stem(store, kind).get(stem, ())
            found = best_matches(written, namesakes, suffixes, self._telling_parts.get(name, 1))
            if len(found) > 1:
                raise ClipError(f"{name} could be {found[0]} or {found[1]}. Write its folder too.")
            if found:
                return store, found[0]
        if self.store.unlisted:
            raise DownloadError(f"{name} is not cached, and the Hub did not list {self.store.location}.")
        if packed := self._packed(kind):
            return packed, name
        folders = (str(store.root.resolve()) if isinstance(store, Folder) else store.location for store in self._stores)
        raise ClipError(f"{name} is not in {' or '.join(folders)}.")

    def _check_subtitles(self, rows: Rows, split: str) -> None:
        """Refuse a cell that would be shown as spoken words, though it names a file."""
        table = PurePosixPath(self._tables[split][0])
        folders = {base / each for base in (table.parent, PurePosixPath()) for each in _FOLDERS["transcript"]}

        def is_file(name: str) -> bool:
            if name.endswith((".", "?", "!")) or "\0" in name:  # a sentence
                return False
            path = clip_path(name)
            places = [f"{folder / path}{suffix}" for folder in folders for suffix in ("", *SUFFIXES["transcript"])]
            return any(store.has(place) for store in self._stores for place in places)

        first_items: dict[str, str] = {}
        for row in rows:
            first_items.setdefault(row["subtitles"] or "", row["id"])
        for cell, item in first_items.items():
            if "-->" not in cell and (name := file_named_in(cell, is_file)):
                raise InputError(
                    f"{table.name}, item {item}: the subtitles cell names the file {name}, and cannot be read as it "
                    "is. Give the whole name of one WebVTT, SRT, ASS or .txt file, converting the file if need be, "
                    "or put the spoken text in the cell."
                )

    def _index(self, store: DataStore, kind: str) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in map(PurePosixPath, store.names()):
            if path.suffix.lower() in SUFFIXES[kind]:
                index.setdefault(path.stem, []).append(str(path))
        return index

    def _open_archives(self, kind: str) -> archives.Archives | None:
        def telling_parts(name: str) -> int:
            return self._telling_parts.get(name, 1)

        if only := self._only_archive:
            return archives.Archives(Folder(only.parent), SUFFIXES[kind], [only.name], telling_parts)
        every = (archives.Archives(store, SUFFIXES[kind], None, telling_parts) for store in self._stores)
        return next((each for each in every if each.names), None)

    def _find_tables(self) -> dict[str, list[str]]:
        """Each split's files: as the dataset's card has them, or else by their names."""
        where = self.store.location
        if self.store.unlisted:
            shards = [found for name in self.store.names() if (found := re.match(r"(.*)-\d{5}-of-(\d{5})", name))]
            if any(count < int(of) for (_, of), count in Counter(each.groups() for each in shards).items()):
                raise SkippableError(
                    f"The Hub did not list {where}, and only some of its tables are cached. Try again."
                )
        names = [
            name
            for name in self.store.names()
            if name.lower().endswith(_TABLES) and not PurePosixPath(name).name.startswith((".", "~$", *_NO_TABLES))
        ]
        configs = _card_configs(self.store, names)
        if self._subset in configs or (len(configs) == 1 and not self._subset):
            return configs[self._subset or next(iter(configs))]
        if len(configs) > 1 and not self._subset:
            raise InputError(f"{where} has several subsets: {', '.join(configs)}. Choose one with --set subset=NAME.")
        if self._subset:
            chosen = [name for name in names if fnmatch.fnmatchcase(name, self._subset)]
            if not chosen:
                raise InputError(f"--set subset: {unknown('subset', self._subset, [*configs, *names[:20]])}")
            return {_split_of(chosen[0]) or "test": chosen}
        if not names:
            raise SkippableError(f"{where} holds no table ({', '.join(_TABLES)}).")
        by_split: dict[str, list[str]] = {}
        for name in names:
            by_split.setdefault(_split_of(name) or "test", []).append(name)
        for own in by_split.values():
            if len({_SHARD.sub("", name) for name in own}) > 1:
                raise InputError(
                    f"{where} holds several tables: {', '.join(own[:8])}. Choose one with --set subset={own[0]}."
                )
        return by_split


def _split_of(name: str) -> str | None:
    found = (split for split, words in _SPLIT_WORDS.items() if re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", name))
    return next(found, None)


def _card_configs(store: DataStore, names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    """By config and split, the tables that a card's `data_files` name."""
    from huggingface_hub import DatasetCard

    def tables(patterns: str | Sequence[str]) -> list[str]:
        listed = [patterns] if isinstance(patterns, str) else patterns
        return [name for name in names if any(fnmatch.fnmatchcase(name, each.replace("**/", "*")) for each in listed)]

    if not store.has("README.md"):
        return {}
    text = read_text(store.fetch("README.md"))
    configs: dict[str, dict[str, list[str]]] = {}
    try:
        if text.startswith("---"):
            for config in DatasetCard(text).data.get("configs") or ():
                files = config.get("data_files") or ()
                if isinstance(files, str) or not all(isinstance(each, dict) for each in files):
                    files = [{"split": "train", "path": files}]
                splits = {str(each["split"]): found for each in files if (found := tables(each["path"]))}
                if splits:
                    configs[str(config["config_name"])] = splits
    except Exception as error:  # YAML, and whatever a card holds in place of a mapping
        raise InputError(f"{store.location}: the configs in README.md cannot be read ({error!r:.120}).") from None
    return configs
