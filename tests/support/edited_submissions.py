"""Changing a submission's file, as its submitter could."""

import json
from pathlib import Path


def edited(path, change):
    """`change` takes the file's lines as a list of dicts, with the header first, and changes it in place."""
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    change(lines)
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path
