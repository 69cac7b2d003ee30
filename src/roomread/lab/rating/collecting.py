"""Who has rated what, and which trial each participant gets next."""

import logging
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from roomread.errors import InputError
from roomread.io import digest
from roomread.lab.rating.design import Design, Trial, design_of, trial_id
from roomread.lab.rating.ratings_file import Cells, RatingsFile

log = logging.getLogger(__name__)

_FACTS = ("shown", "response_time", "replays", "corrected", "saved_at")
_MOST_LETTERS = 80


class Refused(InputError):
    """An error whose message is for the participant. All other errors are for the researcher."""


class _AnswerId(NamedTuple):
    #: The participant's `code_key`.
    rater: str
    trial: str


def tidy_code(code: str) -> str:
    code = " ".join(unicodedata.normalize("NFKC", code).split())
    code = "".join(character for character in code if character.isprintable())
    code = code.lstrip("' ")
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
        self.design = design
        self._seed = seed
        self._lock = threading.RLock()
        self._trials_by_id = {trial.id: trial for trial in design.trials}
        self.trials = list(self._trials_by_id.values())
        self._blocks = {trial.block for trial in self.trials}
        if seed and len(self._blocks) == 1:
            log.warning("--seed has no effect, since these trials always come in one order.")
        #: Why a trial is left out, by its id.
        self.problems: dict[str, str] = {}

        self._trial_columns = list(self.trials[0].about)
        first_question, *other_questions = [question.column for question in design.questions]
        required_columns = [*self._trial_columns, "rater", first_question]
        self._file = RatingsFile(out, required_columns, optional=[*other_questions, *_FACTS])
        #: By participant, the trials that they have answered, with the latest last.
        self._answered: dict[str, dict[str, Trial]] = defaultdict(dict)
        #: By participant, their code as it was first written.
        self._codes: dict[str, str] = {}
        self._refresh()
        out.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def of(cls, source: str | Path, out: str | Path, task: str | None, seed: int = 0, **options: Any) -> "Collection":
        design = design_of(Path(source).expanduser(), task, **options)
        return cls(design, Path(out).expanduser(), seed)

    def remaining(self, rater: str) -> list[int]:
        """The indexes of a participant's remaining trials.

        Each participant has their own order of blocks, but a begun block comes first.
        """
        key = code_key(rater)
        with self._lock:
            self._refresh()
            answered = dict(self._answered.get(key, {}))
        begun_blocks = {trial.block for trial in answered.values()}
        block_order = {block: (block not in begun_blocks, digest([self._seed, key, block])) for block in self._blocks}
        indexes = []
        for index, trial in enumerate(self.trials):
            if trial.id not in answered and trial.id not in self.problems:
                indexes.append(index)
        return sorted(indexes, key=lambda index: block_order[self.trials[index].block])

    def next_for(self, rater: str) -> int | None:
        remaining = self.remaining(rater)
        return remaining[0] if remaining else None

    def next_trial(self, rater: str) -> Trial | None:
        index = self.next_for(rater)
        return None if index is None else self.trials[index]

    def answered_by(self, rater: str) -> list[Trial]:
        with self._lock:
            return list(self._answered.get(code_key(rater), {}).values())

    def last_answered(self, rater: str) -> Trial | None:
        answered = self.answered_by(rater)
        return answered[-1] if answered else None

    def raters(self) -> dict[str, str]:
        """The code of everyone who has answered, by its `code_key`."""
        with self._lock:
            self._refresh()
            return dict(self._codes)

    def save(self, rater: str, index: int | None, answer: str) -> None:
        """Save an answer to a trial's first question. A second answer to the same trial changes nothing."""
        if index is not None:
            self.record(rater, self.trials[index].id, {self.design.questions[0].column: answer})

    def record(self, rater: str, answered_id: str, cells: Cells, *, corrects: bool = False) -> bool:
        """Save the answers to a participant's next trial, or a correction of their last one. Any other gives False."""
        answer_id = _AnswerId(code_key(rater), answered_id)

        def is_earlier_answer(row: Cells) -> bool:
            return self._answer_id(row) == answer_id

        with self._lock:
            self._refresh()
            trial = self.last_answered(rater) if corrects else self.next_trial(rater)
            if trial is None or trial.id != answered_id:
                return False
            row = {
                **trial.about,
                "rater": self._codes.get(answer_id.rater, rater),
                **cells,
                "corrected": "yes" if corrects else "",
                "saved_at": now(),
            }
            self._file.add(row, replaces=is_earlier_answer if corrects else None)
            self._remember(row)
            return True

    def cells_of(self, answers: Mapping[str, Sequence[str]]) -> Cells:
        """A browser's answers as they are saved."""
        cells = {}
        for question in self.design.questions:
            chosen = answers.get(question.column) or ()
            options = [option for option in question.options if option in chosen]
            are_all_known = len(options) == len(chosen)
            are_too_many = len(options) > 1 and not question.takes_several
            if not options or not are_all_known or are_too_many:
                raise Refused("Answer every question. If you have, load the page again.")
            cells[question.column] = "; ".join(options)
        return cells

    def _refresh(self) -> None:
        if self._file.refresh():
            self._answered.clear()
            for row in self._file.rows:
                self._remember(row)

    def _answer_id(self, row: Cells) -> _AnswerId:
        about = {column: row[column] for column in self._trial_columns}
        return _AnswerId(code_key(row["rater"]), trial_id(about))

    def _remember(self, row: Cells) -> None:
        answer_id = self._answer_id(row)
        trial = self._trials_by_id.get(answer_id.trial)
        if answer_id.rater and trial:
            self._codes.setdefault(answer_id.rater, row["rater"])
            self._answered[answer_id.rater][trial.id] = trial
