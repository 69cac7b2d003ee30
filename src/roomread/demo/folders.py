"""The demo's data folders, which a second demo may write again."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image

from roomread.errors import InputError
from roomread.media.write import write_video
from roomread.sources.source import FORMAT, MANIFEST


def claim(folder: Path, dataset: str) -> None:
    """Mark a folder's data as generated. One that holds anything else is refused."""
    manifest = json.dumps({"format": FORMAT, "dataset": dataset, "kind": "generated"})
    if folder.exists() and not ((folder / MANIFEST).is_file() and (folder / MANIFEST).read_text() == manifest):
        raise InputError(f"{folder} exists, and the demo did not write it. Give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).write_text(manifest)


def write_once(path: Path, frames: Sequence[Image], *, fps: float, sound: Any = None) -> None:
    """An encoder need not give the same bytes twice, and a resumed run checks them."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_video(draft := path.with_name("draft.mp4"), frames, fps=fps, sound=sound)
        draft.replace(path)
