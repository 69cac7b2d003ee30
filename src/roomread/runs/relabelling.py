"""Resuming a run after its data's ratings have changed, which is safe because no model is shown them."""

from roomread.runs.folder import ITEMS
from roomread.runs.record import RunRecord
from roomread.runs.state import Run, item_hash
from roomread.tasks.base import DatasetRow


def take_new_labels(run: Run, stored: RunRecord) -> str | None:
    """Let `run`, which has the new data, keep the replies in its folder. Returns the reason if it cannot."""
    labels = run.task.label_columns(run.config)

    def asked(row: DatasetRow) -> str:
        return item_hash({name: value for name, value in row.items() if name not in labels})

    earlier = {item["id"]: asked(item["row"]) for item in run.folder.records(ITEMS)}
    now = {row["id"]: asked(row) for row in run.rows}
    # A removed item's replies are kept, and must not be mistaken for those of a later item with the same id.
    known = {**stored.set_aside, **earlier}
    answered = (item for item in now if item in known and run.requests_about({"id": item}))
    if changed := next((item for item in answered if known[item] != now[item]), None):
        return f"item {changed} changed in more than its ratings"
    if not earlier.keys() & now.keys():
        return "it has none of the run's items"
    if (stored.model.identity or {}).get("spec") == "baseline:commonest":
        return "the commonest answer may have changed with its ratings"
    run.record.set_aside = {item: content for item, content in known.items() if item not in now}
    run.remarks.append(
        f"The data has changed, and the saved replies are scored against it: {len(now.keys() - known.keys())} items "
        f"are new, and {len(earlier.keys() - now.keys())} are gone."
    )
    return None
