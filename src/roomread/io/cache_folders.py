"""Where roomread keeps what it can make again."""

import os
from pathlib import Path

#: The environment variable that names another folder.
PLACE = "ROOMREAD_CACHE"

_CLIPS = "roomread-clips"


def features_folder() -> Path:
    """By default it is beside the Hub's downloads, which on clusters are already on a large disk."""
    named = os.environ.get(PLACE)
    return Path(named).expanduser() if named else _assets() / "roomread"


def clips_folders() -> list[Path]:
    """Every folder that may hold unpacked clips. New ones go into the first."""
    default = _assets() / _CLIPS
    return [features_folder() / _CLIPS, default] if os.environ.get(PLACE) else [default]


def unpacked_clips(kind: str) -> Path:
    """The folder for clips from archives or from within tables. Only its owner can read it."""
    root = clips_folders()[0]
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / kind / "default"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _assets() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE)
