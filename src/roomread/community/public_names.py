"""What a model or a judge is called in public."""

import re
from pathlib import Path

from roomread.community.submission_header import MOST_NAME_LENGTH
from roomread.runs.naming import own_parts, path_parts

_ADDRESS = re.compile(r"@https?://.*")
_LOOKS_LIKE_PATH = re.compile(r"\\|^[./~]|^python:|/.*/")


def public_name(name: str) -> str:
    """A model's name without the address or the folders that it was reached by."""
    name = _ADDRESS.sub("", name)
    if _LOOKS_LIKE_PATH.search(name) or Path(name).exists():
        name = "/".join(path_parts(name)[-own_parts(name) :])
    return name[:MOST_NAME_LENGTH]
