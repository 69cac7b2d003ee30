"""Recording where the time of asking and judging went, and saying so."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator, Sequence

from roomread.errors import WriteError
from roomread.models import Backend
from roomread.profile import Profile, Totals
from roomread.runs.state import Run

log = logging.getLogger(__name__)

_ON_THE_MODELS_THREAD = {
    "load": "loading",
    "trial": "trying reuse",
    "vision": "vision",
    "prefill": "prefill",
    "generate": "generating",
    "waiting": "waiting",
}
_MEANWHILE = {
    "download": "downloading",
    "decode": "decoding clips",
    "transcribe": "transcribing",
    "preprocess": "preprocessing",
}
_COUNTS = ("frames_decoded", "pictures_encoded", "tokens_prefilled", "decoding_steps", "tokens_generated")


@contextlib.contextmanager
def profiled(activity: str, model: Backend, runs: Sequence[Run]) -> Iterator[None]:
    """Load a model, and add its timings and counts within the block to each run's record, which is then saved."""
    before, start = model.profile.totals(), time.perf_counter()
    try:
        if model.is_local:
            log.info("Loading %s", model.name)
        with model.profile.timing("load"):
            model.load()
        yield
    finally:
        totals = model.profile.totals(since=before)
        totals["seconds"]["total"] = time.perf_counter() - start
        for run in runs:
            stored, summed = run.record.profile, Profile()
            summed.add(stored.get(activity, {}))
            summed.add(totals)
            stored[activity] = summed.totals()
            # On a full disk, the first write that failed is the one to report.
            with contextlib.suppress(*([WriteError] if isinstance(sys.exception(), WriteError) else [])):
                run.save()
    log.info("%s", summary(activity, totals))


def summary(activity: str, totals: Totals) -> str:
    seconds, counts = totals["seconds"], totals["counts"]

    def listed(labels: dict[str, str]) -> str:
        return ", ".join(
            f"{label} {seconds[name]:.1f} s" for name, label in labels.items() if seconds.get(name, 0) >= 0.05
        )

    lines = [
        ": ".join(
            filter(None, [f"{activity.capitalize()} took {seconds['total']:.1f} s", listed(_ON_THE_MODELS_THREAD)])
        )
    ]
    if meanwhile := listed(_MEANWHILE):
        lines.append(f"Meanwhile: {meanwhile}")
    if work := ", ".join(f"{name.replace('_', ' ')} {counts[name]:,}" for name in _COUNTS if name in counts):
        lines.append(f"Work: {work}")
    return "\n  ".join(f"{line}." for line in lines)
