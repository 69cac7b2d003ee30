"""What a run would ask, without asking it."""

from dataclasses import replace
from typing import Any

from roomread.media import plan_audio, plan_frames
from roomread.media.parts import Audio, Frames, Speech, Text, Video
from roomread.models import Backend
from roomread.request import Request
from roomread.runs.folder import FORMAT
from roomread.runs.preflight import Schedule, pending_requests
from roomread.runs.scoring import figure_names
from roomread.runs.shown import part_text
from roomread.runs.usage import estimated
from roomread.tasks.configure import departures


def describe(schedule: Schedule, model: Backend) -> dict[str, Any]:
    run, requests = schedule.run, schedule.requests
    parts = {part for request in requests for part in request.parts}
    frames = {(p.path, index) for p in parts if isinstance(p, Video | Frames) for index in plan_frames(p).indices}
    sounds = [plan_audio(part) for part in parts if isinstance(part, Audio | Speech)]
    waiting = sum(map(len, schedule.not_downloaded))
    notes = list(run.remarks)
    if len(requests) > sum(len(pending_requests(run, clip)) for clip in schedule.clips):
        notes.append("Some requests depend on earlier replies, so these are the most that can be asked.")
    if waiting:
        notes.append(
            f"{len(schedule.not_downloaded)} clips are on the Hub, and a dry run downloads none. "
            f"The requests and frames of their {waiting} items are not counted."
        )
    if run.record.unavailable:
        notes.append(f"The first unavailable clip: {next(iter(run.record.unavailable.values()))}")
    if run.without_reference:
        notes.append(f"{len(run.without_reference)} items have no reference, and are left out.")
    return {
        "format": FORMAT,
        "dry_run": True,
        "task": run.task.name,
        "task_version": run.config.task_version,
        "model": run.record.model.name,
        "protocol": run.config.protocol,
        "judges": [judge.name for judge in run.record.judges],
        "figures": figure_names(run),
        "items": len(run.items),
        "done": sum(run.is_done(row) for row in run.items if row["id"] not in run.without_reference),
        "unavailable": len(run.record.unavailable) + len(run.without_reference),
        "clips": len(schedule.clips) + len(schedule.not_downloaded),
        "requests": len(requests),
        "frames": len(frames),
        "sound_seconds": round(sum(end - start for start, end in sounds), 1),
        "example": "".join(map(part_text, requests[0].parts)) if requests else None,
        "sent_as": model.preview(_written(requests[0])) if requests else None,
        "estimate": estimated(requests, model),
        "departures": departures(run.task, run.config),
        "notes": notes,
    }


def _written(request: Request) -> Request:
    """A request with a placeholder for the speech that would be transcribed."""
    return replace(request, parts=tuple(Text(part_text(p)) if isinstance(p, Speech) else p for p in request.parts))
