"""Collecting participants' ratings, one saved row for each click."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.hub.sources import Source
from roomread.io import Column, read_table
from roomread.io.writing import csv_bytes
from roomread.tasks.configure import Choices, configure
from roomread.tasks.locations import open_source
from roomread.tasks.registry import select


@dataclass(frozen=True)
class Trial:
    #: The columns that name it in the file.
    about: Mapping[str, str]
    #: What a participant reads, by heading.
    shown: Mapping[str, str]
    row: Mapping[str, Any] | None = None


class Collection:
    """The file is the only state, so a participant can stop and go on under the same name."""

    def __init__(
        self, trials: Sequence[Trial], column: str, answers: Sequence[str], out: Path, source: Source | None = None
    ) -> None:
        self.trials, self.column, self.answers, self.source, self._out = trials, column, answers, source, out
        self._names, self._lock = list(trials[0].about), threading.Lock()
        rows = read_table(out, [*map(Column, (*self._names, "rater", column))]).rows if out.exists() else []
        self._done = {(row.text("rater"), *map(row.text, self._names)) for row in rows}
        if (
            rows
            and csv_bytes([dict.fromkeys([*self._names, "rater", column])]).splitlines()[0]
            != out.read_bytes().splitlines()[0]
        ):
            raise InputError(
                f"{out} was written or saved by something else, so rows cannot be added. Give another --out."
            )
        out.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def of(cls, source: str | Path, out: str | Path, task: str) -> "Collection":
        """An emotion dataset, or a sample of replies from `roomread export`."""
        path, out = Path(source).expanduser(), Path(out).expanduser()
        return cls._of_replies(path, out) if path.is_file() else cls._of_emotions(path, out, task)

    @classmethod
    def _of_replies(cls, path: Path, out: Path) -> "Collection":
        names = ("context", "question", "reference", "candidate")
        table = read_table(path, [Column(name, required=name != "context") for name in names])
        cases = [{name: row.text(name) for name in names if name in table.columns} for row in table]
        column, answers = (
            ("grade", ("0", "25", "50", "75", "100")) if "context" in table.columns else ("correct", ("yes", "no"))
        )
        asked = {"your task": "Grade the candidate line." if column == "grade" else "Is the candidate answer correct?"}
        return cls([Trial(case, {**case, **asked}) for case in cases], column, answers, out)

    @classmethod
    def _of_emotions(cls, path: Path, out: Path, kind: str) -> "Collection":
        (task,), _ = select(f"emotion/{kind}")
        config = configure([task], Choices())[task.name]
        source = open_source(task, config, path)
        trials = []
        # The model's own items, so that people see just what it sees.
        for row in task.items([{**row, kind: []} for row in source.rows(task.split)], config):
            said = "\n".join(f"{name}: {text or ''}" for name, text in (*row["earlier"], (row["speaker"], row["text"])))
            question = f"What does {row['speaker']} feel in the last line?"
            if kind == "prediction":
                question = f"What will {row['listener'] or 'the listener'} feel when they next speak?"
            about = {"dialogue": row["dialogue"], "utterance": str(row["utterance"]), "task": kind}
            trials.append(Trial(about, {"so far": said, "your task": question}, row))
        if not trials:
            raise InputError(f"{path} has no utterances to rate for {kind}.")
        return cls(trials, "emotion", (trials[0].row or {})["labels"], out, source)

    def next_for(self, rater: str) -> int | None:
        return next(
            (at for at, trial in enumerate(self.trials) if (rater, *trial.about.values()) not in self._done), None
        )

    def save(self, rater: str, at: int | None, answer: str) -> None:
        """A second click on the same trial changes nothing."""
        with self._lock:
            if at is not None and at == self.next_for(rater) and answer in self.answers:
                content = csv_bytes([{**self.trials[at].about, "rater": rater, self.column: answer}])
                with self._out.open("ab") as file:
                    file.write(content.partition(b"\r\n")[2] if file.tell() else content)
                self._done.add((rater, *self.trials[at].about.values()))
