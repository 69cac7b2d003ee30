"""Asking: several runs at once, clip by clip."""

import logging
from collections.abc import Mapping, Sequence

from tqdm import tqdm

from roomread.errors import ClipError
from roomread.models import Backend, ask
from roomread.request import Reply
from roomread.runs.clips import Agenda, due, file_hashes, in_step, mark_unavailable
from roomread.runs.progress import progress
from roomread.runs.state import Run, download_key
from roomread.tasks.base import Clip

log = logging.getLogger(__name__)


def ask_all(agendas: Sequence[Agenda], models: Mapping[str, Backend]) -> None:
    """`models` holds each task's model: the same one for all, unless it is a baseline."""
    for agenda in agendas:
        for rows, error in agenda.failed_downloads:
            agenda.run.add([([row["id"]], Reply(download_key(row["id"]), None, "failed", error)) for row in rows])
    work = list(in_step(agendas))
    if not work:
        log.info("Nothing to ask.")
        return
    for model in {models[run.task.name] for run, _ in work}:
        log.info("Loading %s", model.name)
        model.load()
    total = sum(not run.is_settled(row) for run, clip in work for row in clip.rows)
    try:
        with progress("Asking", total, "items") as bar:
            for run, clip in work:
                _ask_about(run, clip, models[run.task.name], bar)
    finally:
        for run in {run for run, _ in work}:
            run.record["backend"] = models[run.task.name].details()
            run.save()


def _ask_about(run: Run, clip: Clip, model: Backend, bar: tqdm) -> None:
    open_rows = {row["id"]: row for row in clip.rows if not run.is_settled(row)}
    tried: set[str] = set()
    try:
        files = file_hashes(clip)
        while requests := {request.key: request for request in due(run, clip) if request.key not in tried}:
            tried |= requests.keys()
            for reply in ask(model, list(requests.values())):
                items = requests[reply.key].items
                run.add([(items, reply)], clip=clip.rows[0]["video_id"], files=files)
                for item in items:
                    if item in open_rows and run.is_settled(open_rows[item]):
                        del open_rows[item]
                        bar.update()
    except ClipError as error:
        mark_unavailable(run, clip.rows, error)
    bar.update(len(open_rows))
