"""What reports and exports say of a scored item, beyond its own fields."""

import math
from collections import Counter
from typing import Any

from roomread.analysis.scorer import Metric, take
from roomread.runs.loading import LoadedRun
from roomread.tasks.records import ScoredItem


def outcome_name(item: ScoredItem) -> str:
    """`right`, `wrong` or `unjudged`, `answered` where there is no right and wrong, or the item's other state."""
    if item.state != "answered":
        return item.state
    if None in item.verdicts:
        return "unjudged"
    if item.shown.is_right is None:
        return "answered"
    return "right" if item.shown.is_right else "wrong"


def verdict_text(item: ScoredItem) -> str:
    """The judges' verdicts, or for an item without any, what went wrong."""
    return ", ".join(map(_verdict_word, item.verdicts)) or item.error or ""


def item_scores(loaded: LoadedRun) -> dict[str, float | None]:
    """By id, each scored item's part in the headline score, where that is a mean; or else 1 if it is right."""
    if not loaded.scored:
        return {}
    formula = Metric(loaded.task.metric).formula
    columns = loaded.scorecard.columns(loaded.scored)
    options = loaded.scorecard.metric_options
    headline = next(iter(formula.compute(**columns, **options)))
    shares = formula.item_scores(**columns, **options) if hasattr(formula, "item_scores") else {}

    def score(position: int, item: ScoredItem) -> float | None:
        if headline in shares:
            share = float(shares[headline][position])
            return None if math.isnan(share) else share
        outcome = outcome_name(item)
        if outcome == "answered":  # It is graded, and neither right nor wrong.
            alone: dict[str, float | None] = formula.compute(**take(columns, [position]), **options)
            return alone.get(headline)
        return None if outcome == "unjudged" else float(outcome == "right")

    return {item.id: score(position, item) for position, item in enumerate(loaded.scored)}


def item_tokens(loaded: LoadedRun) -> dict[str, dict[str, float]]:
    """By id, each item's tokens of each kind. Those of a request about several items are divided among them."""
    requests_by_item = {item.id: loaded.run.requests_about(item.row) for item in loaded.items}
    item_counts: Counter[str] = Counter()
    for keys in requests_by_item.values():
        item_counts.update(keys)
    by_item = {}
    for item_id, keys in requests_by_item.items():
        tokens: dict[str, float] = {}
        for key in keys:
            for kind, count in loaded.run.replies[key].usage.items():
                tokens[kind] = tokens.get(kind, 0) + count / item_counts[key]
        by_item[item_id] = tokens
    return by_item


def _verdict_word(verdict: Any) -> str:
    if isinstance(verdict, bool):
        return "accepted" if verdict else "rejected"
    return "no verdict" if verdict is None else str(verdict)
