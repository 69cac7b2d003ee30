"""Asking about a clip, round after round, and saving each reply as it comes."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from tqdm import tqdm

from roomread.errors import ClipError, RoomreadError, one_line
from roomread.io import digest, file_digest
from roomread.models import Backend, ask
from roomread.request import Part, Reply, Request, Text
from roomread.runs.clips import due, file_hashes, mark_unavailable
from roomread.runs.speech import Transcriber
from roomread.runs.state import Run
from roomread.tasks.base import Clip


class Asker:
    """The one writer of replies. Several threads may call it, each about clips of its own."""

    def __init__(
        self,
        models: Mapping[Run, Backend],
        speech: Transcriber | None,
        bar: tqdm,
        *,
        reuse: bool,
        max_requests: int | None,
    ) -> None:
        self._models, self._speech, self._bar, self._reuse = models, speech, bar, reuse
        self._requests_left: float = math.inf if max_requests is None else max_requests
        self._writing = threading.Lock()
        self._is_stopped = self.was_cut_short = False

    @property
    def is_over(self) -> bool:
        return self._is_stopped or self.was_cut_short

    def stop(self) -> None:
        """Nothing is written after this, so the run folders can be given up."""
        with self._writing:
            self._is_stopped = True

    def ask_about(self, run: Run, clips: Sequence[Clip], model: Backend) -> None:
        unsettled = {row["id"]: row for clip in clips for row in clip.rows if not run.is_settled(row)}
        tried: set[str] = set()
        try:
            while not self.is_over and (
                round_ := {r.key: (r, clip) for clip in clips for r in due(run, clip) if r.key not in tried}
            ):
                tried |= round_.keys()
                hashes = {key: _content_hash(request) for key, (request, _) in round_.items()}
                for reply in self._replies(run, [request for request, _ in round_.values()], hashes, model):
                    request, clip = round_[reply.key]
                    about = {"clip": clip.rows[0]["video_id"], "files": file_hashes(clip), "asked": hashes[reply.key]}
                    with self._writing:
                        if self._is_stopped:
                            return
                        run.add([(request.items, replace(reply, facts=request.facts))], **about)
                        done = [item for item in request.items if item in unsettled and run.is_settled(unsettled[item])]
                        self._bar.update(len([unsettled.pop(item) for item in done]))
        except ClipError as error:
            if len(clips) > 1:  # One by one, which tells whose fault it is.
                for clip in clips:
                    self.ask_about(run, [clip], model)
                return
            with self._writing:
                mark_unavailable(run, clips[0].rows, str(error))
        if not self.is_over:
            with self._writing:
                self._bar.update(len(unsettled))

    def _replies(
        self, run: Run, requests: Sequence[Request], hashes: Mapping[str, str], model: Backend
    ) -> Iterator[Reply]:
        siblings = [other for other, its in self._models.items() if its is self._models[run] and other is not run]
        new = []
        for request in requests:
            asked_before = (other.by_content.get(hashes[request.key]) for other in siblings if self._reuse)
            if known := next(filter(None, asked_before), None):
                yield replace(known, usage={})
                continue
            if not self._may_ask():
                break
            try:
                new.append(replace(self._speech.written(request, run) if self._speech else request, facts={}))
            except RoomreadError:
                raise
            except Exception as error:  # a recogniser's failure is this request's, like a model's
                yield Reply(request.key, status="failed", error=f"the recogniser failed with {one_line(error)}")
        if new:
            yield from ask(model, new)

    def _may_ask(self) -> bool:
        with self._writing:
            self._requests_left -= 1
            self.was_cut_short = self._requests_left < 0
            return not self.was_cut_short


def _content_hash(request: Request) -> str:
    """All that shapes a reply. The key is part of it, since samples are drawn by it."""

    def content(part: Part) -> object:
        if isinstance(part, Text):
            return part.text
        return [type(part).__name__, asdict(part) | {"path": file_digest(part.path)}]

    try:
        return digest([request.key, list(map(content, request.parts)), asdict(request.decoding), request.choices])
    except OSError as error:
        raise ClipError(f"{error.filename}: cannot be read ({error.strerror}).") from None
