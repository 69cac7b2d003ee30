"""The files that a command wrote."""

from collections.abc import Mapping
from typing import Any


def files_text(document: Mapping[str, Any]) -> str:
    """The `files`, after any `warnings` and `notes`."""
    lines = [f"Warning: {warning}" for warning in document.get("warnings", ())]
    lines += document.get("notes", ())
    lines += [f"Wrote {file}" for file in document["files"]]
    return "\n".join(lines)
