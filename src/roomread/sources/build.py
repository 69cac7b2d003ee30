"""Writing a dataset as a folder that plain `datasets.load_dataset` opens."""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import ClipError, InputError
from roomread.io import digest, read_json, read_text
from roomread.io.encodings import is_unicode
from roomread.io.replacing import replacing_folder
from roomread.io.text import read_bytes
from roomread.media.stills import is_still
from roomread.sources.source import FORMAT, MANIFEST, Source

# `datasets` takes a folder for video only by these suffixes. WebM is Matroska, and decoders go by content.
_KNOWN_SUFFIXES = (".mp4", ".mkv", ".avi", ".mpeg", ".mov")


@dataclass
class _Split:
    source: Source
    name: str
    rows: list[dict[str, Any]]
    #: Each copied clip's file, by `video_id`.
    clips: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return self.source.built_name(self.name)


def write_dataset(source: Source, out: Path, *, with_media: bool) -> dict[str, Any]:
    configs = map(source.of, source.builders)
    splits = [_Split(config, name, rows) for config in configs for name in config.splits if (rows := config.rows(name))]
    _check_destination(source, out)
    with replacing_folder(out) as draft:
        copies: dict[Path, Path] = {}
        if with_media:
            for split in splits:
                _copy_media(split, draft / split.folder, copies)
        # One repository cannot mix media folders and plain tables, and `datasets` tells them apart by their files.
        has_video = all(any(not is_still(Path(name)) for name in split.clips.values()) for split in splits)
        tables = {split.folder: f"{split.folder}/{'metadata' if has_video else 'data'}.parquet" for split in splits}
        for split in splits:
            _write_rows(split, draft / tables[split.folder], has_video=has_video)
        manifest = {"format": FORMAT, "dataset": source.folder.name, "splits": tables}
        if source.declared_kind:
            manifest["kind"] = source.declared_kind
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        patterns = {s.folder: [tables[s.folder], *(_video_patterns(s) if has_video else ())] for s in splits}
        (draft / "README.md").write_text(_card(source, patterns, splits), encoding="utf-8")
    counts = {
        split.folder: {
            "rows": len(split.rows),
            "clips": len({row["video_id"] for row in split.rows}),
            "clips_copied": len(split.clips),
        }
        for split in splits
    }
    return {"format": FORMAT, "dataset": source.folder.name, "out": str(out), "splits": counts}


def _check_destination(source: Source, out: Path) -> None:
    """Refuse to replace anything but an earlier build to which nothing was added."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    manifest = read_json(out / MANIFEST) if (out / MANIFEST).is_file() else {}
    ours = {MANIFEST, "README.md", *(folder.partition("/")[0] for folder in manifest.get("splits", ()))}
    if (
        manifest.get("dataset") != source.folder.name
        or "splits" not in manifest
        or any(path.name not in ours for path in out.iterdir())
        or Path(source.store.location).is_relative_to(out.resolve())
    ):
        raise InputError(f"{out} holds files that a build would overwrite. Give a new or empty --out.")


def _copy_media(split: _Split, folder: Path, copies: dict[Path, Path]) -> None:
    """Copy what is there, once for each clip. `copies` holds the first copy of each file, which others link to."""
    clips = {row["video_id"]: row for row in split.rows}
    files = {video_id: PurePosixPath(row["file"] or "") for video_id, row in clips.items()}
    namesakes = Counter(file.stem for file in set(files.values()))
    for video_id, row in clips.items():
        for kind in ("video", "transcript") if split.source.builder.TRANSCRIPT_FOLDERS else ("video",):
            try:
                path = split.source.fetch(kind, row, split.name)
            except ClipError:
                continue
            suffix = path.suffix.lower()
            if kind == "video" and suffix not in _KNOWN_SUFFIXES and not is_still(path):
                suffix = ".mkv" if suffix == ".webm" else ".mp4"
            parent = files[video_id].parent if namesakes[files[video_id].stem] > 1 else PurePosixPath()
            if parent.is_absolute() or ".." in parent.parts:
                raise InputError(f"{row['file']} lies outside the data and shares its name with another. Rename it.")
            name = str(parent / (path.stem + suffix))
            if kind == "video":
                split.clips[video_id] = name
            if kind == "transcript" and not is_unicode(read_bytes(path)):
                _copy_as_utf_8(path, folder / name)
            else:
                _copy(path, folder / name, copies)


def _copy_as_utf_8(path: Path, target: Path) -> None:
    """Whoever gets the built dataset cannot know its transcripts' encoding."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists():
        target.write_bytes(read_text(path).encode())


def _copy(path: Path, target: Path, copies: dict[Path, Path]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        return
    try:
        os.link(copies[path], target)
    except (KeyError, OSError):
        copies[path] = Path(shutil.copyfile(path, target))


def _write_rows(split: _Split, path: Path, *, has_video: bool) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    table = pa.Table.from_pylist(split.rows, schema=split.source.builder.FEATURES.arrow_schema)
    if has_video:
        names = [split.clips.get(row["video_id"]) for row in split.rows]
        videos = pa.array([None if name is None or is_still(Path(name)) else name for name in names], pa.string())
        table = table.append_column("file_name", videos).replace_schema_metadata(None)
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, path)


def _video_patterns(split: _Split) -> list[str]:
    """Patterns that match only the videos. With as many transcripts, `datasets` would load the folder as text."""
    suffixes = {PurePosixPath(name).suffix for name in split.clips.values()} & set(_KNOWN_SUFFIXES)
    return [f"{split.folder}/**/*{suffix}" for suffix in sorted(suffixes)]


def _card(source: Source, patterns: dict[str, list[str]], splits: list[_Split]) -> str:
    import yaml

    script_card = source.folder / "README.md"
    text = read_text(script_card) if script_card.is_file() else f"# {source.folder.name}\n"
    _, header, body = text.split("---\n", 2) if text.startswith("---\n") else ("", "{}", text)
    files: dict[str, list[dict[str, Any]]] = {}
    for split in splits:
        files.setdefault(split.source.builder.CONFIG, []).append({"split": split.name, "path": patterns[split.folder]})
    # `datasets` keys its cache by a folder's name and this header, and would serve an earlier build's rows.
    content = f"Content {digest([(split.rows, split.clips) for split in splits])}"
    configs: list[dict[str, Any]] = [
        {"config_name": name, "description": content, "data_files": each} for name, each in files.items()
    ]
    if len(source.builders) > 1:
        configs[0]["default"] = True
    sizes = ", ".join(
        f"{len(split.rows)} {split.folder} rows ({split.source.kind(split.name, split.rows)} data)" for split in splits
    )
    metadata = yaml.safe_dump({**yaml.safe_load(header), "configs": configs}, sort_keys=False)
    return f"---\n{metadata}---\n\n> This copy holds {sizes}.\n{body}"
