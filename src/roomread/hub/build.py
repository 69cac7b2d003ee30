"""Writing a dataset as a folder that plain `datasets.load_dataset` opens."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError
from roomread.hub.sources import FORMAT, MANIFEST, Source
from roomread.io import read_json, read_text

# `datasets` takes a folder for video only by these suffixes. WebM is Matroska, and decoders go by content.
_KNOWN_SUFFIXES = (".mp4", ".mkv", ".avi", ".mpeg", ".mov")


def write_dataset(source: Source, out: Path, *, with_media: bool) -> dict[str, Any]:
    """Build beside `out` and move into place, so that a failure leaves nothing half written."""
    splits = {split: source.rows(split) for split in source.splits or source.builder.ANNOTATIONS}
    _check_destination(source, out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        draft = Path(scratch, "new")
        clips = {
            split: _copy_media(source, split, rows, draft / split) if with_media else {}
            for split, rows in splits.items()
        }
        has_media = any(clips.values())
        tables = {split: f"{split}/{'metadata' if has_media else 'data'}.parquet" for split in splits}
        for split, rows in splits.items():
            _write_rows(source, rows, clips[split] if has_media else None, draft / tables[split])
        manifest = {"format": FORMAT, "dataset": source.folder.name, "splits": tables}
        if source.declared_kind:
            manifest["kind"] = source.declared_kind
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        patterns = {split: f"{split}/*" if has_media else table for split, table in tables.items()}
        (draft / "README.md").write_text(_card(source, patterns, splits), encoding="utf-8")
        if out.exists():
            out.rename(Path(scratch, "old"))
        draft.rename(out)
    return {
        "format": FORMAT,
        "dataset": source.folder.name,
        "out": str(out),
        "splits": {
            split: {
                "rows": len(rows),
                "clips": len({row["video_id"] for row in rows}),
                "clips_copied": len(clips[split]),
            }
            for split, rows in splits.items()
        },
    }


def _check_destination(source: Source, out: Path) -> None:
    """Only an earlier build, with nothing added to it, may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    manifest = read_json(out / MANIFEST) if (out / MANIFEST).is_file() else {}
    ours = {MANIFEST, "README.md", *manifest.get("splits", ())}
    if (
        manifest.get("dataset") != source.folder.name
        or "splits" not in manifest
        or any(path.name not in ours for path in out.iterdir())
        or Path(source.store.location).is_relative_to(out.resolve())
    ):
        raise InputError(f"{out} holds files that a build would overwrite. Give a new or empty --out.")


def _copy_media(source: Source, split: str, rows: list[dict[str, Any]], folder: Path) -> dict[str, str]:
    """Copy what is there, once for each clip. Gives each copied clip's name."""
    folder.mkdir(parents=True)
    names = {}
    for video_id, row in {row["video_id"]: row for row in rows}.items():
        for kind in ("video", "transcript") if source.builder.TRANSCRIPT_FOLDERS else ("video",):
            try:
                path = source.fetch(kind, row, split)
            except ClipError:
                continue
            suffix = path.suffix.lower()
            if kind == "video":
                suffix = suffix if suffix in _KNOWN_SUFFIXES else ".mkv" if suffix == ".webm" else ".mp4"
                names[video_id] = path.stem + suffix
            shutil.copyfile(path, folder / (path.stem + suffix))
    return names


def _write_rows(source: Source, rows: list[dict[str, Any]], clips: dict[str, str] | None, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    table = pa.Table.from_pylist(rows, schema=source.builder.FEATURES.arrow_schema)
    if clips is not None:
        names = pa.array([clips.get(row["video_id"]) for row in rows], pa.string())
        table = table.append_column("file_name", names).replace_schema_metadata(None)
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, path)


def _card(source: Source, patterns: dict[str, str], splits: dict[str, list[dict[str, Any]]]) -> str:
    import yaml

    script_card = source.folder / "README.md"
    text = read_text(script_card) if script_card.is_file() else f"# {source.folder.name}\n"
    _, header, body = text.split("---\n", 2) if text.startswith("---\n") else ("", "{}", text)
    files = [{"split": split, "path": pattern} for split, pattern in patterns.items()]
    metadata = {**yaml.safe_load(header), "configs": [{"config_name": "default", "data_files": files}]}
    sizes = ", ".join(
        f"{len(rows)} {split} rows ({source.kind(split, len(rows))} data)" for split, rows in splits.items()
    )
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n> This copy holds {sizes}.\n{body}"
