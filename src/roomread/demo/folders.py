"""The demo's data folders, which a second demo may write again."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image

from roomread.errors import InputError
from roomread.io.replacing import replacing_file
from roomread.media.write import write_video
from roomread.sources.source import FORMAT, MANIFEST


def claim(folder: Path, dataset: str) -> None:
    """Mark a folder's data as generated. One that holds anything else is refused."""
    manifest = json.dumps({"format": FORMAT, "dataset": dataset, "kind": "generated"})
    manifest_file = folder / MANIFEST
    is_claimed = manifest_file.is_file() and manifest_file.read_text() == manifest
    if folder.exists() and not is_claimed:
        raise InputError(f"{folder} exists, and the demo did not write it. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    manifest_file.write_text(manifest)


def write_once(path: Path, frames: Sequence[Image], *, fps: float, sound: Any = None) -> None:
    """An encoder need not give the same bytes twice, and a resumed run checks them."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path, suffix=path.suffix) as draft:
        write_video(draft, frames, fps=fps, sound=sound)
