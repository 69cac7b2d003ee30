"""Who rated an imported study, and who was left out."""

from typing import Any

from roomread.io import Column, read_json
from roomread.io.sheets import read_sheets
from roomread.sources.source import MANIFEST
from roomread.tasks.reader import FindFile

#: An imported study's table of who took part, and why anyone is left out.
PARTICIPANTS = "participants.csv"


def participants_in(find: FindFile) -> dict[str, Any]:
    """The number of participants, and each excluded one's reason. Only a file that `roomread import` wrote is read."""
    path = find(PARTICIPANTS)
    manifest_path = find(MANIFEST)
    if path is None or manifest_path is None:
        return {}
    if PARTICIPANTS not in read_json(manifest_path).get("imported", ()):
        return {}
    table = read_sheets(path)[0].table((Column("participant"), Column("excluded")))
    if not table:
        return {}
    reasons = {row.text("participant"): row.text("excluded") for row in table if row.get("excluded")}
    return {"count": len(table.rows), "excluded": reasons}
