"""A run's items as people read them."""

import contextlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.analysis.estimates import Metric, take
from roomread.errors import ClipError
from roomread.io import file_digest
from roomread.media import timeline_of
from roomread.runs.loading import LoadedRun
from roomread.runs.state import Run
from roomread.tasks.base import Clip, DatasetRow, Outcome, Span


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
    result: Outcome

    def texts(self) -> dict[str, str]:
        names = ("outcome", "question", "reply", "reference", "verdict")
        return {"id": self.row["id"], **{name: getattr(self, name) for name in names}}


def items_of(loaded: LoadedRun) -> list[Item]:
    run, task, config = loaded.run, loaded.run.task, loaded.run.config
    sharers = Counter(key for outcome in loaded.outcomes for key in run.requests_about(outcome.row))
    names = {outcome.row["id"]: _outcome_name(run, outcome) for outcome in loaded.outcomes}
    scores, items = _scores(run, loaded.scored, names), []
    for outcome in loaded.outcomes:
        row, tokens = outcome.row, dict[str, float]()
        for key in run.requests_about(row):
            for name, count in run.replies[key].usage.items():
                tokens[name] = tokens.get(name, 0) + count / sharers[key]
        question, reference = task.describe(row, config)
        steps = (f"{r.facts['seconds']:g} s: " if "seconds" in r.facts else "" for r in outcome.replies)
        texts = (run.replies[each.key].text for each in outcome.replies)
        item = Item(
            row=row,
            outcome=names[row["id"]],
            question=question,
            reply="\n".join(f"{step}{text}" for step, text in zip(steps, texts, strict=True)),
            reference=reference,
            verdict=", ".join(map(_verdict, outcome.verdicts)) or outcome.error or "",
            prediction=None if outcome.prediction is None else task.describe_prediction(outcome, config),
            score=scores.get(row["id"]),
            groups=task.groups(row, config),
            span=task.question_span(row, config),
            tokens=tokens,
            result=outcome,
        )
        items.append(item)
    return items


def clip_of(run: Run, row: DatasetRow) -> Clip | None:
    """An item's clip, if its file is still in place and unchanged since the run."""
    files = {kind: Path(path) for kind, path in run.record.clips.get(row["video_id"], {}).items()}
    video, asked_about = files.get("video"), run.seen_files.get(row["video_id"], {}).get("video")
    with contextlib.suppress(OSError, ClipError):
        if video and video.is_file() and file_digest(video) == asked_about:
            return Clip([row], files, timeline_of(video).duration_seconds, [row])
    return None


def _outcome_name(run: Run, outcome: Outcome) -> str:
    if outcome.state != "answered":
        return outcome.state
    if None in outcome.verdicts:
        return "unjudged"
    return {True: "right", False: "wrong", None: "answered"}[run.task.is_right(outcome, run.config)]


def _scores(run: Run, scored: Sequence[Outcome], names: Mapping[str, str]) -> dict[str, float | None]:
    if not scored:
        return {}
    formula, columns = Metric(run.task.metric).formula, run.task.columns(scored, run.config)
    options = run.task.metric_options(run.rows, run.config)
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
