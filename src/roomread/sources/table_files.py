"""Which of the files in a folder or a Hub dataset hold each split's table."""

import fnmatch
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import InputError, SkippableError, unknown
from roomread.io import read_text
from roomread.sources.source import MANIFEST
from roomread.sources.stores import DataStore

TABLE_SUFFIXES = (".parquet", ".jsonl", ".json", ".csv", ".tsv", ".xlsx")

_NOT_TABLES = (".", "~$", MANIFEST, "dataset_info.json", "dataset_infos.json", "state.json")
_SPLIT_WORDS = {"test": "test|testing|eval", "validation": "validation|valid|val|dev", "train": "train|training"}
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?:-\w+)?")
_NUMBERED_SHARD = re.compile(r"(?P<table>.*)-\d{5}-of-(?P<total>\d{5})")
_PLAIN_NAME = re.compile(rf"(?i){'|'.join(_SPLIT_WORDS.values())}|metadata|data|questions|annotations?|qa")

#: The names of each split's files.
SplitFiles = dict[str, list[str]]


def find_tables(store: DataStore, subset: str) -> SplitFiles:
    """Each split's files: as the dataset's card has them, or else by their names.

    `subset` is one of the card's configs, or a pattern for the files, or empty.
    """
    if store.unlisted:
        _check_all_shards_cached(store)
    names = [name for name in store.names() if _is_table(name)]
    configs = _card_configs(store, names)
    if subset in configs:
        return configs[subset]
    if subset:
        chosen = [name for name in names if fnmatch.fnmatchcase(name, subset)]
        if not chosen:
            raise InputError(f"--set subset: {unknown('subset', subset, [*configs, *names[:20]])}")
        return {_split_of(chosen[0]): chosen}
    if len(configs) > 1:
        raise InputError(
            f"{store.location} has several subsets: {', '.join(configs)}. Choose one with --set subset=NAME."
        )
    if configs:
        (only_config,) = configs.values()
        return only_config
    return _by_split(store, names)


def telling_name(path: Path) -> str:
    """The name of a table or its folder, or of the nearest folder above where that is only `test` or the like."""
    name = _SHARD.sub("", path.stem if path.is_file() else path.name)
    for candidate in (name, *reversed(path.parent.parts[1:])):
        if not _PLAIN_NAME.fullmatch(candidate):
            return candidate
    return name


def _is_table(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES) and not PurePosixPath(name).name.startswith(_NOT_TABLES)


def _check_all_shards_cached(store: DataStore) -> None:
    cached_counts: Counter[tuple[str, int]] = Counter()
    for name in store.names():
        shard = _NUMBERED_SHARD.match(name)
        if shard:
            cached_counts[shard["table"], int(shard["total"])] += 1
    if any(count < total for (_, total), count in cached_counts.items()):
        raise SkippableError(
            f"The Hub did not list {store.location}, and only some of its tables are cached. Try again."
        )


def _by_split(store: DataStore, names: Sequence[str]) -> SplitFiles:
    if not names:
        raise SkippableError(f"{store.location} holds no table ({', '.join(TABLE_SUFFIXES)}).")
    by_split: SplitFiles = {}
    for name in names:
        by_split.setdefault(_split_of(name), []).append(name)
    for files in by_split.values():
        tables = {_SHARD.sub("", name) for name in files}
        if len(tables) > 1:
            raise InputError(
                f"{store.location} holds several tables: {', '.join(files[:8])}. "
                f"Choose one with --set subset={files[0]}."
            )
    return by_split


def _split_of(name: str) -> str:
    for split, words in _SPLIT_WORDS.items():
        if re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", name):
            return split
    return "test"


def _card_configs(store: DataStore, names: Sequence[str]) -> dict[str, SplitFiles]:
    """By config, the tables that a card's `data_files` name."""
    from huggingface_hub import DatasetCard

    if not store.has("README.md"):
        return {}
    text = read_text(store.local_path("README.md"))
    if not text.startswith("---"):
        return {}
    configs = {}
    try:
        for config in DatasetCard(text).data.get("configs") or ():
            splits = _config_files(config, names)
            if splits:
                configs[str(config["config_name"])] = splits
    except Exception as error:  # YAML, and whatever a card holds in place of a mapping
        raise InputError(f"{store.location}: the configs in README.md cannot be read ({error!r:.120}).") from None
    return configs


def _config_files(config: Mapping[str, Any], names: Sequence[str]) -> SplitFiles:
    entries = config.get("data_files") or ()
    names_splits = not isinstance(entries, str) and all(isinstance(entry, dict) for entry in entries)
    if not names_splits:
        entries = [{"split": "train", "path": entries}]
    splits = {}
    for entry in entries:
        patterns = [entry["path"]] if isinstance(entry["path"], str) else entry["path"]
        files = [name for name in names if _matches_any(name, patterns)]
        if files:
            splits[str(entry["split"])] = files
    return splits


def _matches_any(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern.replace("**/", "*")) for pattern in patterns)
