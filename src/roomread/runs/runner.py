"""Asking: several runs at once, clip by clip."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from tqdm import tqdm

from roomread.errors import ClipError, RoomreadError, one_line
from roomread.io import digest, file_digest
from roomread.models import Backend, ask
from roomread.models.asr import Recogniser
from roomread.request import Reply, Request, Text
from roomread.runs.clips import Agenda, Job, due, file_hashes, in_step, mark_unavailable
from roomread.runs.progress import progress
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run, download_key
from roomread.tasks.base import Clip

log = logging.getLogger(__name__)


def ask_all(
    agendas: Sequence[Agenda], models: Mapping[Run, Backend], recogniser: Recogniser | None, *, reuse: bool
) -> None:
    """`models` holds each run's model: the same one for all, unless it is a baseline."""
    for agenda in agendas:
        for rows, error in agenda.failed_downloads:
            agenda.run.add([([row["id"]], Reply(download_key(row["id"]), None, "failed", error)) for row in rows])
    files = in_step(agendas)
    jobs = [job for file in files for job in file]
    if not jobs:
        log.info("Nothing to ask.")
        return
    speech = Transcriber(recogniser, list(models), reuse=reuse) if recogniser else None
    for model in {models[run] for run, _ in jobs}:
        if model.is_local:
            log.info("Loading %s", model.name)
        model.load()
    total = sum(not run.is_settled(row) for run, clip in jobs for row in clip.rows)
    try:
        with progress("Asking", total, "items") as bar:
            asker = _Asker(models, speech, bar, reuse=reuse)
            for run, clips in _windows(files, models):
                asker.ask_about(run, clips)
    finally:
        for run in {run for run, _ in jobs}:
            run.record["backend"] = models[run].details()
            run.save()


def _windows(files: Sequence[Sequence[Job]], models: Mapping[Run, Backend]) -> Iterator[tuple[Run, list[Clip]]]:
    """A clip at a time; or several of one run, where each has a single question and the model gains by it."""
    waiting: dict[Run, list[Clip]] = {}
    for jobs in files:
        run, clip = jobs[0]
        if len(jobs) > 1 or models[run].clips_at_once < 2 or len(due(run, clip)) > 1:
            yield from ((run, [clip]) for run, clip in jobs)
            continue
        waiting.setdefault(run, []).append(clip)
        if len(waiting[run]) >= models[run].clips_at_once:
            yield run, waiting.pop(run)
    yield from waiting.items()


class _Asker:
    def __init__(self, models: Mapping[Run, Backend], speech: Transcriber | None, bar: tqdm, *, reuse: bool) -> None:
        self._models, self._speech, self._bar, self._reuse = models, speech, bar, reuse

    def ask_about(self, run: Run, clips: Sequence[Clip]) -> None:
        unsettled = {row["id"]: row for clip in clips for row in clip.rows if not run.is_settled(row)}
        tried: set[str] = set()
        try:
            while round_ := {r.key: (r, clip) for clip in clips for r in due(run, clip) if r.key not in tried}:
                tried |= round_.keys()
                hashes = {key: _content_hash(request) for key, (request, _) in round_.items()}
                for reply in self._replies(run, [request for request, _ in round_.values()], hashes):
                    request, clip = round_[reply.key]
                    about = {"clip": clip.rows[0]["video_id"], "files": file_hashes(clip), "asked": hashes[reply.key]}
                    run.add([(request.items, replace(reply, facts=request.facts))], **about)
                    for item in request.items:
                        if item in unsettled and run.is_settled(unsettled[item]):
                            del unsettled[item]
                            self._bar.update()
        except ClipError as error:
            if len(clips) > 1:  # One by one, which tells whose fault it is.
                for clip in clips:
                    self.ask_about(run, [clip])
                return
            mark_unavailable(run, clips[0].rows, str(error))
        self._bar.update(len(unsettled))

    def _replies(self, run: Run, requests: Sequence[Request], hashes: Mapping[str, str]) -> Iterator[Reply]:
        model, new = self._models[run], []
        siblings = [other for other, its in self._models.items() if its is model and other is not run and self._reuse]
        for request in requests:
            if known := next(filter(None, (other.by_content.get(hashes[request.key]) for other in siblings)), None):
                yield replace(known, usage={})
                continue
            try:
                new.append(replace(self._speech.written(request, run) if self._speech else request, facts={}))
            except RoomreadError:
                raise
            except Exception as error:  # a recogniser's failure is this request's, like a model's
                yield Reply(request.key, status="failed", error=f"the recogniser failed with {one_line(error)}")
        if new:
            yield from ask(model, new)


def _content_hash(request: Request) -> str:
    """All that shapes a reply. The key is part of it, since samples are drawn by it."""
    try:
        parts = [
            part.text
            if isinstance(part, Text)
            else [type(part).__name__, asdict(part) | {"path": file_digest(part.path)}]
            for part in request.parts
        ]
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None
    return digest([request.key, parts, asdict(request.decoding), request.choices])
