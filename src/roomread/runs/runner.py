"""Asking: several runs at once, clip by clip, on as many lanes as the model has."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from roomread.errors import WorkerLost
from roomread.models import Backend
from roomread.models.asr import Recogniser
from roomread.request import Reply
from roomread.runs.asking import Asker
from roomread.runs.clips import Agenda, Job, due, in_step
from roomread.runs.progress import progress
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run, download_key
from roomread.tasks.base import Clip

log = logging.getLogger(__name__)

# A clip that has ended this many workers is not given to another.
_MOST_LOSSES = 2


@dataclass
class _Turn:
    """What one lane does whole: every run's questions about one file, or one run's about several."""

    steps: list[tuple[Run, list[Clip]]]
    losses: int = 0


def ask_all(
    agendas: Sequence[Agenda],
    models: Mapping[Run, Backend],
    recogniser: Recogniser | None,
    *,
    reuse: bool,
    max_requests: int | None = None,
) -> None:
    """`models` holds each run's model: the same one for all, unless it is a baseline."""
    for agenda in agendas:
        for rows, error in agenda.failed_downloads:
            agenda.run.add([([row["id"]], Reply(download_key(row["id"]), None, "failed", error)) for row in rows])
    files = in_step(agendas)
    runs = list(dict.fromkeys(run for file in files for run, _ in file))
    if not runs:
        log.info("Nothing to ask.")
        return
    speech = Transcriber(recogniser, list(models), reuse=reuse) if recogniser else None
    for model in {models[run] for run in runs}:
        if model.is_local:
            log.info("Loading %s", model.name)
        model.load()
    total = sum(not run.is_settled(row) for file in files for run, clip in file for row in clip.rows)
    with progress("Asking", total, "items") as bar:
        asker = Asker(models, speech, bar, reuse=reuse, max_requests=max_requests)
        try:
            if (lanes := models[runs[0]].lanes()) == [models[runs[0]]]:
                for run, clips in (step for turn in _turns(files, models) for step in turn.steps):
                    asker.ask_about(run, clips, models[run])
            else:
                _Lanes(_turns(files, models), asker, runs).work_on(lanes)
        finally:
            asker.stop()
            for run in runs:
                run.record["backend"] = _details(run, models[run])
                run.remarks += [f"--max-requests {max_requests} ended the asking."] * asker.was_cut_short
                run.save()


def _details(run: Run, model: Backend) -> dict[str, object]:
    """What was noted of earlier replies still holds for them."""
    details, earlier = model.details(), run.record.get("backend", {}).get("notes", [])
    return {**details, "notes": list(dict.fromkeys([*earlier, *details.get("notes", [])]))}


def _turns(files: Sequence[Sequence[Job]], models: Mapping[Run, Backend]) -> Iterator[_Turn]:
    """Several clips go together where each has a single question, and the model gains by it."""
    waiting: dict[Run, list[Clip]] = {}
    for jobs in files:
        run, clip = jobs[0]
        if len(jobs) > 1 or models[run].clips_at_once < 2 or len(due(run, clip)) > 1:
            yield _Turn([(run, [clip]) for run, clip in jobs])
            continue
        waiting.setdefault(run, []).append(clip)
        if len(waiting[run]) >= models[run].clips_at_once:
            yield _Turn([(run, waiting.pop(run))])
    yield from (_Turn([step]) for step in waiting.items())


class _Lanes:
    """A thread for each lane takes the next turn. That of a lost worker goes back to the others."""

    def __init__(self, turns: Iterator[_Turn], asker: Asker, runs: Sequence[Run]) -> None:
        self._turns, self._asker, self._runs = turns, asker, runs
        self._returned: list[_Turn] = []
        self._errors: list[BaseException] = []
        self._busy = 0
        self._changed = threading.Condition()

    def work_on(self, lanes: Sequence[Backend]) -> None:
        threads = [threading.Thread(target=self._work, args=(lane,), daemon=True) for lane in lanes]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.5)  # On Windows, an endless wait is deaf to Ctrl-C.
        if self._errors:
            raise self._errors[0]

    def _take(self) -> _Turn | None:
        with self._changed:
            while not (self._errors or self._asker.is_over):
                if turn := self._returned.pop() if self._returned else next(self._turns, None):
                    self._busy += 1
                    return turn
                if not self._busy:
                    break
                self._changed.wait()
        return None

    def _work(self, lane: Backend) -> None:
        while turn := self._take():
            try:
                for run, clips in turn.steps:
                    self._asker.ask_about(run, clips, lane)
            except WorkerLost as error:
                turn.losses += 1
                self._returned += [turn] * (turn.losses < _MOST_LOSSES)
                log.warning("%s", error)
                for run in self._runs:
                    run.remarks.append(f"A worker was lost on {turn.steps[0][1][0].rows[0]['video_id']}.")
                return
            except BaseException as error:
                self._errors.append(error)
            finally:
                with self._changed:
                    self._busy -= 1
                    self._changed.notify_all()
