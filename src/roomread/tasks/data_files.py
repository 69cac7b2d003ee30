"""Finding a table that lies in a task's data beside its rows."""

from pathlib import Path

from roomread.io import table_names
from roomread.tasks.reader import FindFile


def find_table(name: str, find: FindFile) -> Path | None:
    """The table of this name, such as `actions.csv`, in whichever format it was saved."""
    for file_name in table_names(name):
        path = find(file_name)
        if path:
            return path
    return None
