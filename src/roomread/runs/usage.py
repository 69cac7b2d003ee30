"""Tokens and their price: as reported after a run, and as estimated before one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from roomread.media import plan_audio, plan_frames
from roomread.media.parts import Audio, Frames, Speech
from roomread.models import Backend
from roomread.request import Request
from roomread.runs.folder import REPLIES, VERDICTS
from roomread.runs.state import Run

_CHARACTERS_EACH_TOKEN = 4
_SPOKEN_TOKENS_EACH_SECOND = 5


def reported(run: Run) -> dict[str, Any]:
    """The usage of every attempt, since the failed ones were paid for too."""
    usage = _priced(_total(run.folder.records(REPLIES)), run.record.model.prices)
    verdicts = list(run.folder.records(VERDICTS))
    judges = {
        judge.name: _priced(total, judge.prices)
        for judge in run.record.judges
        if (total := _total(line for line in verdicts if line.get("judge_id") == judge.id))
    }
    return {**usage, **({"judges": judges} if judges else {})}


def estimated(requests: Sequence[Request], model: Backend) -> dict[str, Any]:
    """Estimate the usage, assuming that every reply reaches its token limit."""

    def tokens(request: Request) -> float:
        plans = (
            (plan_frames(p), model.still_tokens if isinstance(p, Frames) else model.frame_tokens)
            for p in request.visuals
        )
        seen = sum(len(plan.indices) * each(plan.height, plan.width) for plan, each in plans)
        rates = {Audio: model.sound_tokens_each_second, Speech: _SPOKEN_TOKENS_EACH_SECOND}
        spans = ((rates[type(part)], *plan_audio(part)) for part in request.parts if isinstance(part, Audio | Speech))
        return (
            len(request.text) / _CHARACTERS_EACH_TOKEN + seen + sum(rate * (end - start) for rate, start, end in spans)
        )

    written = sum(request.decoding.max_tokens + model.reasoning_room(request.decoding) for request in requests)
    return _priced({"input_tokens": round(sum(map(tokens, requests))), "output_tokens": written}, model.prices)


def _total(lines: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for line in lines:
        total.update({name: tokens for name, tokens in line.get("usage", {}).items() if isinstance(tokens, int)})
    return dict(sorted(total.items()))


def _priced(tokens: dict[str, int], prices: Mapping[str, float] | None) -> dict[str, Any]:
    if not prices:
        return tokens
    return {**tokens, "price": round(sum(tokens.get(name, 0) * price for name, price in prices.items()) / 1e6, 6)}
