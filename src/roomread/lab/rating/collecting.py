"""Who has rated what, and which trial each participant gets next."""

import logging
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.lab.rating.design import Design, Trial, design_of, trial_id
from roomread.lab.rating.ratings_file import Cells, RatingsFile

log = logging.getLogger(__name__)

_FACTS = ("shown", "response_time", "replays", "corrected", "saved_at")
_MOST_LETTERS = 80


class Refused(InputError):
    """An error whose message is for the participant. All other errors are for the researcher."""


def tidy_code(code: str) -> str:
    code = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFKC", code).split()))).lstrip("' ")
    if not 0 < len(code) <= _MOST_LETTERS:
        raise Refused(f"Enter your participant code, of at most {_MOST_LETTERS} letters.")
    return code


def code_key(code: str) -> str:
    """`p01`, `P01` and the same in full-width letters are one participant."""
    return " ".join(unicodedata.normalize("NFKC", code).casefold().split())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Collection:
    """A study's progress, read from its ratings file, so that a participant can stop and resume under the same code."""

    def __init__(self, design: Design, out: Path, seed: int = 0) -> None:
        self.design, self._seed, self._lock = design, seed, threading.RLock()
        self.trials = list({trial.id: trial for trial in design.trials}.values())
        if seed and len({trial.block for trial in self.trials}) == 1:
            log.warning("--seed has no effect, since these trials always come in one order.")
        self._positions = {trial.id: at for at, trial in enumerate(self.trials)}
        #: Why a trial is left out, by its id.
        self.problems: dict[str, str] = {}
        self._names, first, *others = list(self.trials[0].about), *(each.column for each in design.questions)
        self._file = RatingsFile(out, [*self._names, "rater", first], [*others, *_FACTS])
        #: By participant, the trials that they have answered, with the latest last; and their code as first written.
        self._done: dict[str, dict[str, None]] = defaultdict(dict)
        self._codes: dict[str, str] = {}
        self._refresh()
        out.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def of(cls, source: str | Path, out: str | Path, task: str | None, seed: int = 0, **options: Any) -> "Collection":
        return cls(design_of(Path(source).expanduser(), task, **options), Path(out).expanduser(), seed)

    def remaining(self, rater: str) -> list[int]:
        """A participant's remaining trials.

        Each participant has their own order of blocks, but a begun block comes first.
        """
        with self._lock:
            self._refresh()
            done = set(self._done.get(key := code_key(rater), ()))
        begun = {trial.block for trial in self.trials if trial.id in done}
        blocks = {each: (each not in begun, digest([self._seed, key, each])) for each in {t.block for t in self.trials}}
        left = [at for at, trial in enumerate(self.trials) if trial.id not in done and trial.id not in self.problems]
        return sorted(left, key=lambda at: blocks[self.trials[at].block])

    def next_for(self, rater: str) -> int | None:
        return next(iter(self.remaining(rater)), None)

    def answered_by(self, rater: str) -> list[Trial]:
        with self._lock:
            return [self.trials[self._positions[each]] for each in self._done.get(code_key(rater), ())]

    def raters(self) -> dict[str, str]:
        with self._lock:
            self._refresh()
            return dict(self._codes)

    def save(self, rater: str, at: int | None, answer: str) -> None:
        """Save an answer to a trial's first question. A second answer to the same trial changes nothing."""
        if at is not None:
            self.record(rater, self.trials[at].id, {self.design.questions[0].column: answer}, {})

    def record(self, rater: str, wanted: str, answers: Cells, facts: Cells, *, corrects: bool = False) -> bool:
        """Save the answers to a participant's next trial, or a correction of their last one."""
        with self._lock:
            key, at = code_key(rater), self.next_for(rater)
            expected = self.answered_by(rater)[-1:] if corrects else [] if at is None else [self.trials[at]]
            if wanted not in (trial.id for trial in expected):
                return False
            row = {**expected[0].about, "rater": self._codes.get(key, rater), **answers, **facts, "saved_at": now()}
            row["corrected"] = "yes" if corrects else ""
            self._file.add(row, (lambda other: self._whose(other) == (key, wanted)) if corrects else None)
            self._note(row)
            return True

    def cells_of(self, given: Mapping[str, Sequence[str]]) -> Cells:
        """A browser's answers as they are saved."""
        cells = {}
        for question in self.design.questions:
            chosen = given.get(question.column) or ()
            known = [option for option in question.options if option in chosen]
            if not known or len(known) != len(chosen) or (len(known) > 1 and not question.takes_several):
                raise Refused("Answer every question. If you have, load the page again.")
            cells[question.column] = "; ".join(known)
        return cells

    def _refresh(self) -> None:
        if self._file.refresh():
            self._done.clear()
            for row in self._file.rows:
                self._note(row)

    def _whose(self, row: Cells) -> tuple[str, str]:
        return code_key(row["rater"]), trial_id({name: row[name] for name in self._names})

    def _note(self, row: Cells) -> None:
        key, rated = self._whose(row)
        if key and rated in self._positions:
            self._codes.setdefault(key, row["rater"])
            self._done[key][rated] = None
