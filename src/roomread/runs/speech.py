"""Turning a request's `Speech` into text, from the sound of its span alone."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from roomread.io import digest, file_digest
from roomread.media import plan_audio
from roomread.media.parts import Part, Speech, Text, track_key
from roomread.media.reader import MediaReader
from roomread.media.transcript import redact, timed_lines
from roomread.models.asr import Recogniser
from roomread.request import Request
from roomread.runs.folder import TRANSCRIPTS
from roomread.runs.state import Run


class Transcriber:
    """Transcribes each span once, and saves the text in the run folder as a record of what the model was told."""

    def __init__(self, recogniser: Recogniser, runs: Sequence[Run], *, reuse: bool) -> None:
        self._recogniser, self._reuse = recogniser, reuse
        recogniser.load()
        self._stored = {run: {line["sound"]: line["text"] for line in run.folder.records(TRANSCRIPTS)} for run in runs}
        self._recognising, self._writing, self._is_closed = threading.Lock(), threading.Lock(), False

    def close(self) -> None:
        """Stop writing, so that the run folders can be unlocked."""
        with self._writing:
            self._is_closed = True

    def written(self, request: Request, run: Run, reader: MediaReader) -> Request:
        def as_text(part: Part) -> Part:
            if not isinstance(part, Speech):
                return part
            return Text(redact(self._text(part, run, reader), part.redacted) or "(no speech)\n")

        return replace(request, parts=tuple(map(as_text, request.parts)))

    def _text(self, part: Speech, run: Run, reader: MediaReader) -> str:
        start, end = plan_audio(part)
        file = file_digest(part.path)
        key = digest([self._recogniser.identity, file, start, end, *track_key(part)])
        text = next((texts[key] for texts in self._stored.values() if key in texts and self._reuse), None)
        if text is None:
            samples = reader.sound(part).copy()
            if file_digest(part.path) != file:
                raise ValueError(f"{part.path} changed while it was read")
            with self._recognising, reader.profile.timing("transcribe"):
                reader.check_open()
                text = timed_lines(self._recogniser.transcribe(samples))
        with self._writing:
            if key not in self._stored[run] and not self._is_closed:
                self._stored[run][key] = text
                span = {"start_seconds": start, "end_seconds": end}
                run.folder.append(TRANSCRIPTS, {"sound": key, "file": part.path.name, **span, "text": text})
        return text
