"""Asking FFmpeg's `ffprobe` what torchcodec does not tell: the tags of sound tracks, and the field flags of frames."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

PROBE_REMEDY = "Put FFmpeg's `ffprobe` on the PATH; it comes with `apt-get`, `brew` or `conda install ffmpeg`."

_LONGEST_SECONDS = 60


def has_probe() -> bool:
    return shutil.which("ffprobe") is not None


def probe(path: Path, *options: str) -> dict[str, Any]:
    """What ffprobe reports of a file. Raises ValueError if it cannot read it."""
    # With the prefix, no file's name is taken for an option or an address.
    source = f"file:{path.absolute()}"
    command = ["ffprobe", "-v", "quiet", "-protocol_whitelist", "file", "-of", "json", *options, source]
    try:
        process = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LONGEST_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise ValueError("ffprobe cannot read it") from None
    return dict(json.loads(process.stdout.decode(errors="replace"), strict=False))
