"""Asking for several runs at once: loading the model, running the scheduler, and recording how it went."""

import logging
from collections.abc import Mapping, Sequence

from roomread.models import Backend
from roomread.models.asr import Recogniser
from roomread.runs.preflight import Schedule
from roomread.runs.profiling import profiled
from roomread.runs.progress import progress
from roomread.runs.scheduler import RequestLimit, Scheduler, fail_download
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run

log = logging.getLogger(__name__)


def ask_all(
    schedules: Sequence[Schedule],
    models: Mapping[Run, Backend],
    recogniser: Recogniser | None,
    *,
    reuse: bool,
    max_requests: int | None = None,
) -> None:
    """Ask every pending request. `models` holds each run's model, which is the same for all unless it is a baseline."""
    by_model: dict[Backend, list[Schedule]] = {}
    for schedule in schedules:
        for rows, error in schedule.failed_downloads:
            fail_download(schedule.run, rows, error)
        if schedule.entries:
            by_model.setdefault(models[schedule.run], []).append(schedule)
    if not by_model:
        log.info("Nothing to ask.")
        return
    speech = Transcriber(recogniser, list(models), reuse=reuse) if recogniser else None
    limit = RequestLimit(max_requests)
    try:
        for model, own in by_model.items():
            # A run that was finished by an earlier command may hold replies that the others need too.
            sharing = [run for run in models if models[run] is model and reuse]
            _ask(own, model, speech, limit, sharing)
    finally:
        if speech:
            speech.close()
    for schedule in schedules:
        if schedule.entries and limit.was_reached:
            schedule.run.remarks.append(f"--max-requests {max_requests} ended the asking.")


def _ask(
    schedules: Sequence[Schedule],
    model: Backend,
    speech: Transcriber | None,
    limit: RequestLimit,
    sharing: Sequence[Run],
) -> None:
    runs = [schedule.run for schedule in schedules]
    total = sum(not a.run.is_done(row) for a in schedules for entry in a.entries for row in entry.clip.rows)
    model.is_proven |= any(reply.status == "ok" for run in runs for reply in run.replies.values())
    with profiled("asking", model, runs), progress("Asking", total, "items") as bar:
        try:
            Scheduler(schedules, model, speech, limit, bar, sharing=sharing).ask()
        finally:
            details = model.details()
            for run in runs:
                # Notes about earlier replies still apply, so they are kept.
                notes = [*run.record.backend.get("notes", []), *details.get("notes", [])]
                run.record.backend = {**details, "notes": list(dict.fromkeys(notes))}
