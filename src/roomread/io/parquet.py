"""The records of a Parquet file."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from roomread.errors import InputError, one_line, writing
from roomread.io.cache_folders import unpacked_clips
from roomread.io.replacing import replace_file
from roomread.io.text import MOST_BYTES, MOST_CELLS, MOST_LINES
from roomread.io.values import clip_path


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def embedded_files() -> Path:
    """Where the files that a table holds as bytes are written out."""
    return unpacked_clips("embedded")


def parquet_records(path: Path, is_wanted: Callable[[str], bool]) -> list[tuple[str, Any]]:
    """Each record with its place.

    Requested columns of embedded files become paths, and other such columns are skipped.
    """
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if (rows := file.metadata.num_rows) > MOST_LINES or rows * len(file.schema_arrow) > MOST_CELLS:
                raise InputError(f"{path}: a table has at most {MOST_LINES:,} rows and {MOST_CELLS:,} cells. Split it.")
            names = [each.name for each in file.schema_arrow]
            for name in (name for name in names if names.count(name) > 1):
                raise InputError(f"{path}: the column {name!r} appears twice. Remove or rename one.")
            with_bytes = [each.name for each in file.schema_arrow if "binary" in str(each.type)]
            records = list(_plain_records(path, file, [name for name in names if name not in with_bytes]))
            for name in filter(is_wanted, with_bytes):
                cells = (cell for batch in file.iter_batches(1, columns=[name]) for cell in batch[name].to_pylist())
                for record, cell in zip(records, cells, strict=True):
                    record[name] = _written_out(cell)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({one_line(error)}). Check the file.") from None
    return [(f"{path}, row {number}", record) for number, record in enumerate(records, 1)]


def _plain_records(path: Path, file: Any, columns: list[str]) -> Iterator[dict[str, Any]]:
    size = 0
    for batch in file.iter_batches(256, columns=columns):
        if (size := size + batch.nbytes) > MOST_BYTES:
            raise InputError(f"{path}: a table holds at most {MOST_BYTES // 10**6} MB of text. Remove some columns.")
        yield from map(_as_json, batch.to_pylist(maps_as_pydicts="strict"))


def _as_json(value: Any) -> Any:
    """The value that the same table would give as JSON."""
    if isinstance(value, dict):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    if value is None or isinstance(value, int | float):
        return value
    return unicodedata.normalize("NFC", str(value).replace("\r\n", "\n"))


def _written_out(cell: Any) -> str | None:
    """The path of an embedded file, which is written out if necessary.

    `datasets` stores its `bytes`, its `path` or both.
    """
    content, name = (cell.get("bytes"), cell.get("path")) if isinstance(cell, dict) else (cell, None)
    if not isinstance(content, bytes):
        return name
    key = hashlib.sha256(content).hexdigest()[:16]
    path = embedded_files() / key / (clip_path(name or "").name.strip(".") or f"{key}.mp4")
    if not path.is_file():
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            replace_file(path, content)
    return str(path)
