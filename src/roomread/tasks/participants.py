"""Who rated an imported study, and who was left out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from roomread.io import Column, read_json
from roomread.io.sheets import read_sheets
from roomread.sources.source import MANIFEST

#: An imported study's table of who took part, and why anyone is left out.
PARTICIPANTS = "participants.csv"


def participants_in(find: Callable[[str], Path | None]) -> dict[str, Any]:
    """The number of participants, and each excluded one's reason. Only a file that `roomread import` wrote is read."""
    path, manifest = find(PARTICIPANTS), find(MANIFEST)
    if not (path and manifest and PARTICIPANTS in read_json(manifest).get("imported", ())):
        return {}
    table = read_sheets(path)[0].table((Column("participant"), Column("excluded")))
    if not table:
        return {}
    excluded = {row.text("participant"): row.text("excluded") for row in table if row.get("excluded")}
    return {"count": len(table.rows), "excluded": excluded}
