"""What an adapter was trained on, which is kept beside its weights."""

from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import read_json

RECORD = "roomread_training.json"


def read_training(folder: Path) -> dict[str, Any] | None:
    """An adapter's training `dataset`, and the ids (`videos`) and content hashes (`files`) of its clips."""
    if not (folder / RECORD).is_file():
        return None
    record = read_json(folder / RECORD)
    if not isinstance(record, dict) or not {"dataset", "videos", "files"} <= record.keys():
        raise InputError(f"{folder / RECORD}: not a record of training. Restore or remove it.")
    return record
