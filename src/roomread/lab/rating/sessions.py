"""What a participant's browser is told, and what it may do. It learns nothing of any trial but the current one."""

import json
import logging
import secrets
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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


class Register:
    """The links' secrets and each participant's start time, kept across restarts in a hidden file beside --out."""

    def __init__(self, out: Path) -> None:
        self._path, self._lock = out.with_name(f".{out.name}.json"), threading.Lock()
        if self._path.is_file():
            self._record = read_json(self._path)
        else:
            keys = {name: secrets.token_urlsafe(16) for name in ("participants", "researcher")}
            self._record = {"format": FORMAT, "secrets": keys, "started": {}}
            self._save()
        self.secrets: Mapping[str, str] = self._record["secrets"]
        self.started: dict[str, dict[str, str]] = self._record["started"]

    def keep_track(self, track: Track) -> None:
        """Record `--audio-track`, so that all the participants of a study hear the same."""
        earlier = self._record.get("audio_track")
        if earlier == track:
            return
        if earlier is not None and self.started:
            raise InputError(f"This study began with --audio-track {earlier}. Give that again, or another --out.")
        self._record["audio_track"] = track
        self._save()

    def start(self, code: str) -> None:
        with self._lock:
            if code_key(code) not in self.started:
                if len(self.started) >= _MOST_PARTICIPANTS:
                    raise Refused("This study is full.")
                self.started[code_key(code)] = {"code": code, "at": now()}
                self._save()

    def _save(self) -> None:
        with writing(self._path):
            replace_file(self._path, json.dumps(self._record, indent=1).encode(), is_private=True)


class Sessions:
    def __init__(self, collection: Collection, clips: Clips, register: Register, completion_code: str | None) -> None:
        self._collection, self._clips, self._register = collection, clips, register
        self._completion_code = completion_code
        # The participants who have not yet seen the trial after their last answer. After a restart, anyone may have
        # seen it.
        self._unseen: set[str] = set()

    def state(self, code: str) -> dict[str, Any]:
        if code_key(code) not in self._register.started:
            return {"page": "welcome"}
        left = [self._collection.trials[at] for at in self._collection.remaining(code)]
        answered, last = self._collection.answered_by(code), self._correctable(code)
        for trial in left[:2]:
            self._clips.prepare(trial)
        state = {"done": len(answered), "total": len(answered) + len(left), "last": last and self._shown(last)}
        if not left:
            return {**state, "page": "end", "completion_code": self.completion_code(code)}
        if code_key(code) in self._unseen:
            return {**state, "page": "pause"}
        return {**state, "page": "trial", "trial": self._shown(left[0])}

    def start(self, code: str, _: Mapping[str, Any]) -> None:
        self._register.start(code)

    def reveal(self, code: str, _: Mapping[str, Any]) -> None:
        self._unseen.discard(code_key(code))

    def answer(self, code: str, given: Mapping[str, Any]) -> None:
        """Save an answer to the trial that it names. A repeated answer, or one to another trial, changes nothing."""
        corrects, trial = given.get("corrects") is True, self.open_trial(code, given.get("trial"))
        if trial is None:
            return
        if given.get("skips") is True and trial.find_clip:
            cells, facts = {}, {"shown": "did not play"}
            log.warning("%s could not play %s.", code, name_of(trial))
        else:
            cells, facts = self._collection.cells_of(given["answers"]), {"shown": self._clips.kind_of(trial)}
            facts |= {"response_time": f"{float(given['seconds']):.3f}", "replays": str(int(given["replays"]))}
        if self._collection.record(self._code(code), trial.id, cells, facts, corrects=corrects):
            if self._collection.design.hides_the_next:
                self._unseen.add(code_key(code))
            if not corrects and self._collection.next_for(code) is None:
                log.info("%s has finished.", code)

    def open_trial(self, code: str, trial_id: object) -> Trial | None:
        """That trial, if the participant may see it now: their next one, or the one that Back leads to."""
        if code_key(code) not in self._register.started:
            return None
        at = None if code_key(code) in self._unseen else self._collection.next_for(code)
        allowed = (None if at is None else self._collection.trials[at], self._correctable(code))
        return next((trial for trial in allowed if trial and trial.id == trial_id), None)

    def completion_code(self, code: str) -> str:
        return self._completion_code or digest([self._register.secrets["researcher"], code_key(code)])[:8].upper()

    def progress(self) -> list[dict[str, str]]:
        """Each participant's progress, for the researcher's page."""
        started, rows = dict(self._register.started), []
        for key, code in ({key: each["code"] for key, each in started.items()} | self._collection.raters()).items():
            done, left = len(self._collection.answered_by(code)), len(self._collection.remaining(code))
            row = {"participant": code, "rated": f"{done} of {done + left}", "finished": "no" if left else "yes"}
            began = started.get(key, {}).get("at", "").replace("T", " ")[:16]
            rows.append({**row, "began (UTC)": began, "completion code": "" if left else self.completion_code(code)})
        return rows

    def _code(self, code: str) -> str:
        return self._register.started[code_key(code)]["code"]

    def _correctable(self, code: str) -> Trial | None:
        """A prediction cannot be changed by someone who has seen what came next."""
        if self._collection.design.hides_the_next and code_key(code) not in self._unseen:
            return None
        return next(
            (each for each in self._collection.answered_by(code)[-1:] if each.id not in self._collection.problems), None
        )

    def _shown(self, trial: Trial) -> dict[str, Any]:
        return {"id": trial.id, "asked": trial.asked, "lines": trial.lines, "media": self._clips.kind_of(trial)}


def name_of(trial: Trial) -> str:
    return ", ".join(f"{name} {value}" for name, value in trial.about.items() if value and name != "task")
