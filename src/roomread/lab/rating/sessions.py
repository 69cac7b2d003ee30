"""What a participant's browser is told, and what it may do. It learns nothing of any trial but the current one."""

import json
import logging
import secrets
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, NotRequired, TypedDict

from roomread.errors import InputError, writing
from roomread.io import digest, read_json
from roomread.io.replacing import replace_file
from roomread.lab.rating.clips import Clips
from roomread.lab.rating.collecting import Collection, Refused, code_key, now
from roomread.lab.rating.design import Trial
from roomread.media.parts import Track
from roomread.runs.folder import FORMAT

log = logging.getLogger(__name__)

_MOST_PARTICIPANTS = 10_000


class _Secrets(TypedDict):
    participants: str
    researcher: str


class _Start(TypedDict):
    #: The participant's code, as they first wrote it.
    code: str
    at: str


class _Record(TypedDict):
    format: int
    secrets: _Secrets
    #: By `code_key`.
    started: dict[str, _Start]
    audio_track: NotRequired[Track]


class Register:
    """The links' secrets and each participant's start time, kept across restarts in a hidden file beside --out."""

    def __init__(self, out: Path) -> None:
        self._path = out.with_name(f".{out.name}.json")
        self._lock = threading.Lock()
        if self._path.is_file():
            self._record: _Record = read_json(self._path)
        else:
            new_secrets = _Secrets(participants=secrets.token_urlsafe(16), researcher=secrets.token_urlsafe(16))
            self._record = _Record(format=FORMAT, secrets=new_secrets, started={})
            self._save()
        self.secrets = self._record["secrets"]
        self.started = self._record["started"]

    def keep_track(self, track: Track) -> None:
        """Record `--audio-track`, so that all the participants of a study hear the same."""
        earlier = self._record.get("audio_track")
        if earlier == track:
            return
        if earlier is not None and self.started:
            raise InputError(f"This study began with --audio-track {earlier}. Give that again, or another --out.")
        self._record["audio_track"] = track
        self._save()

    def has_started(self, code: str) -> bool:
        return code_key(code) in self.started

    def first_spelling(self, code: str) -> str:
        return self.started[code_key(code)]["code"]

    def start(self, code: str) -> None:
        with self._lock:
            if self.has_started(code):
                return
            if len(self.started) >= _MOST_PARTICIPANTS:
                raise Refused("This study is full.")
            self.started[code_key(code)] = _Start(code=code, at=now())
            self._save()

    def _save(self) -> None:
        with writing(self._path):
            replace_file(self._path, json.dumps(self._record, indent=1).encode(), is_private=True)


class _ShownTrial(TypedDict):
    id: str
    asked: str
    lines: Sequence[tuple[str, str]]
    media: str


class State(TypedDict, total=False):
    """What a browser is told after each request. The welcome page gets only `page`."""

    page: Literal["welcome", "trial", "pause", "end"]
    done: int
    total: int
    #: The trial that Back leads to.
    last: _ShownTrial | None
    trial: _ShownTrial
    completion_code: str


class AnswerMessage(TypedDict, total=False):
    """What a browser sends for a trial. Nothing has checked that it has this form."""

    trial: str
    corrects: bool
    #: Whether the clip did not play. The other keys are then absent.
    skips: bool
    #: The chosen options, by the question's column.
    answers: Mapping[str, Sequence[str]]
    seconds: float
    replays: int


class Progress(NamedTuple):
    code: str
    answered: int
    remaining: int
    #: Empty for someone whom only the ratings file knows.
    started_at: str
    completion_code: str

    @property
    def is_finished(self) -> bool:
        return self.remaining == 0


class Sessions:
    def __init__(self, collection: Collection, clips: Clips, register: Register, completion_code: str | None) -> None:
        self.collection = collection
        self.clips = clips
        self.register = register
        self._shared_completion_code = completion_code
        # The participants who have not yet seen the trial after their last answer. After a restart, anyone may have
        # seen it.
        self._paused: set[str] = set()

    def state(self, code: str) -> State:
        if not self.register.has_started(code):
            return State(page="welcome")
        remaining = [self.collection.trials[index] for index in self.collection.remaining(code)]
        answered_count = len(self.collection.answered_by(code))
        correctable = self._correctable(code)
        for trial in remaining[:2]:
            self.clips.prepare(trial)

        state = State(
            done=answered_count,
            total=answered_count + len(remaining),
            last=self._shown(correctable) if correctable else None,
        )
        if not remaining:
            state["page"] = "end"
            state["completion_code"] = self._completion_code(code)
        elif self._is_paused(code):
            state["page"] = "pause"
        else:
            state["page"] = "trial"
            state["trial"] = self._shown(remaining[0])
        return state

    def reveal(self, code: str) -> None:
        self._paused.discard(code_key(code))

    def answer(self, code: str, message: AnswerMessage) -> None:
        """Save an answer to the trial that it names. A repeated answer, or one to another trial, changes nothing."""
        trial = self.open_trial(code, message.get("trial"))
        if trial is None:
            return
        if message.get("skips") is True and trial.find_clip:
            cells = {"shown": "did not play"}
            log.warning("%s could not play %s.", code, name_of(trial))
        else:
            cells = self.collection.cells_of(message["answers"])
            cells["shown"] = self.clips.kind_of(trial)
            cells["response_time"] = f"{float(message['seconds']):.3f}"
            cells["replays"] = str(int(message["replays"]))

        corrects = message.get("corrects") is True
        is_saved = self.collection.record(self.register.first_spelling(code), trial.id, cells, corrects=corrects)
        if not is_saved:
            return
        if self.collection.design.hides_the_next:
            self._paused.add(code_key(code))
        if not corrects and self.collection.next_for(code) is None:
            log.info("%s has finished.", code)

    def open_trial(self, code: str, trial_id: object) -> Trial | None:
        """That trial, if the participant may see it now: their next one, or the one that Back leads to."""
        if not self.register.has_started(code):
            return None
        next_trial = None if self._is_paused(code) else self.collection.next_trial(code)
        for trial in (next_trial, self._correctable(code)):
            if trial and trial.id == trial_id:
                return trial
        return None

    def progress(self) -> list[Progress]:
        """Each participant's progress, for the researcher's page."""
        started = dict(self.register.started)  # A copy, since another thread may add to it.
        codes = {key: start["code"] for key, start in started.items()} | self.collection.raters()
        people = []
        for key, code in codes.items():
            person = Progress(
                code=code,
                answered=len(self.collection.answered_by(code)),
                remaining=len(self.collection.remaining(code)),
                started_at=started[key]["at"] if key in started else "",
                completion_code=self._completion_code(code),
            )
            people.append(person)
        return people

    def _is_paused(self, code: str) -> bool:
        return code_key(code) in self._paused

    def _completion_code(self, code: str) -> str:
        if self._shared_completion_code:
            return self._shared_completion_code
        return digest([self.register.secrets["researcher"], code_key(code)])[:8].upper()

    def _correctable(self, code: str) -> Trial | None:
        """A prediction cannot be changed by someone who has seen what came next."""
        if self.collection.design.hides_the_next and not self._is_paused(code):
            return None
        last = self.collection.last_answered(code)
        if last is None or last.id in self.collection.problems:
            return None
        return last

    def _shown(self, trial: Trial) -> _ShownTrial:
        return _ShownTrial(id=trial.id, asked=trial.asked, lines=trial.lines, media=self.clips.kind_of(trial))


def name_of(trial: Trial) -> str:
    return ", ".join(f"{column} {cell}" for column, cell in trial.about.items() if cell and column != "task")
