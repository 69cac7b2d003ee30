"""A run's items as people read them."""

import contextlib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.analysis.estimates import Metric, take
from roomread.errors import ClipError
from roomread.io import file_digest
from roomread.media import timeline_of
from roomread.runs.loading import LoadedRun
from roomread.runs.stored_run import StoredRun
from roomread.tasks.records import Clip, DatasetRow, ScoredItem, Span


@dataclass(frozen=True)
class Item:
    row: DatasetRow
    #: `right`, `wrong` or `unjudged`, `answered` where there is no right and wrong, or the item's other state.
    outcome: str
    question: str
    reply: str
    reference: str
    verdict: str
    prediction: Any
    #: Its part in the headline figure, where that is a mean; or else 1 if it is right and 0 if not.
    score: float | None
    groups: Mapping[str, str]
    span: Span | None
    #: The usage of a request that answers several items is divided among them.
    tokens: Mapping[str, float]
    result: ScoredItem

    def texts(self) -> dict[str, str]:
        names = ("outcome", "question", "reply", "reference", "verdict")
        return {"id": self.row["id"], **{name: getattr(self, name) for name in names}}


def items_of(loaded: LoadedRun) -> list[Item]:
    run = loaded.run
    sharers = Counter(key for item in loaded.items for key in run.requests_about(item.row))
    names = {item.id: _outcome_name(item) for item in loaded.items}
    scores, items = _scores(loaded, names), []
    for scored in loaded.items:
        tokens: dict[str, float] = {}
        for key in run.requests_about(scored.row):
            for name, count in run.replies[key].usage.items():
                tokens[name] = tokens.get(name, 0) + count / sharers[key]
        item = Item(
            row=scored.row,
            outcome=names[scored.id],
            question=scored.shown_question,
            reply=scored.shown_replies,
            reference=scored.shown_reference,
            verdict=", ".join(map(_verdict, scored.verdicts)) or scored.error or "",
            prediction=scored.shown_prediction,
            score=scores.get(scored.id),
            groups=scored.groups,
            span=scored.span,
            tokens=tokens,
            result=scored,
        )
        items.append(item)
    return items


def clip_of(run: StoredRun, row: DatasetRow) -> Clip | None:
    """An item's clip, if its file is still in place and unchanged since the run."""
    files = {kind: Path(path) for kind, path in run.record.clips.get(row["video_id"], {}).items()}
    video, asked_about = files.get("video"), run.seen_files.get(row["video_id"], {}).get("video")
    with contextlib.suppress(OSError, ClipError):
        if video and video.is_file() and file_digest(video) == asked_about:
            return Clip([row], files, timeline_of(video).duration_seconds, [row])
    return None


def _outcome_name(outcome: ScoredItem) -> str:
    if outcome.state != "answered":
        return outcome.state
    if None in outcome.verdicts:
        return "unjudged"
    return {True: "right", False: "wrong", None: "answered"}[outcome.is_right]


def _scores(loaded: LoadedRun, names: Mapping[str, str]) -> dict[str, float | None]:
    scored = loaded.scored
    if not scored:
        return {}
    formula, columns = Metric(loaded.task.metric).formula, loaded.scorecard.columns(scored)
    options = loaded.scorecard.metric_options
    headline = next(iter(formula.compute(**columns, **options)))
    shares = formula.item_scores(**columns, **options) if hasattr(formula, "item_scores") else {}

    def score(at: int, name: str) -> float | None:
        if headline in shares:
            return None if math.isnan(share := float(shares[headline][at])) else share
        if name == "answered":  # It is graded, and neither right nor wrong.
            return dict(formula.compute(**take(columns, [at]), **options)).get(headline)
        return None if name == "unjudged" else float(name == "right")

    return {outcome.row["id"]: score(at, names[outcome.row["id"]]) for at, outcome in enumerate(scored)}


def _verdict(verdict: Any) -> str:
    if isinstance(verdict, bool):
        return "accepted" if verdict else "rejected"
    return "no verdict" if verdict is None else str(verdict)
