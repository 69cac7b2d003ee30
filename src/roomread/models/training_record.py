"""What an adapter was trained on, which is kept beside its weights."""

from pathlib import Path
from typing import TypedDict, cast

from roomread.errors import InputError
from roomread.io import read_json

RECORD = "roomread_training.json"


class TrainingRecord(TypedDict):
    dataset: str
    #: The ids of the clips.
    videos: list[str]
    #: The content hashes of the clips.
    files: list[str]


def read_training(folder: Path) -> TrainingRecord | None:
    path = folder / RECORD
    if not path.is_file():
        return None
    record = read_json(path)
    if not isinstance(record, dict) or not record.keys() >= TrainingRecord.__required_keys__:
        raise InputError(f"{path}: not a record of training. Restore or remove it.")
    return cast(TrainingRecord, record)
