"""Making a run of a predictions file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import digest, file_digest
from roomread.runs.folder import VERDICTS, RunFolder
from roomread.runs.judging import cases_of, rubric_of
from roomread.runs.record import JudgeRecord, ModelRecord
from roomread.runs.state import Run
from roomread.tasks.base import Task
from roomread.tasks.configure import Choices, configure, settings_of
from roomread.tasks.locations import Location, open_source
from roomread.tasks.predictions import ImportedReply, PredictionsFile


@dataclass(frozen=True)
class Import:
    run: Run
    path: Path
    predictions: Sequence[ImportedReply]

    @classmethod
    def read(
        cls,
        task: Task,
        path: Path,
        folder: RunFolder,
        *,
        data: Location,
        split: str | None,
        protocol: str,
        settings: Mapping[str, Any],
        name: str | None,
    ) -> "Import":
        """Read and check a predictions file, without writing anything."""
        for setting in settings_of(task):
            if setting.name in settings and not (setting.scoring_only or setting.for_predictions):
                raise InputError(f"--set {setting.name} shapes replies, so it has no effect on a file. Leave it out.")
        config = configure([task], Choices(protocol=protocol, inputs="none", settings=settings, imported=True))[
            task.name
        ]
        source = open_source(task, config, data)
        run = Run.new(folder, task, config, source, split, None)
        file = PredictionsFile(path, run.rows, [row["id"] for row in source.rows(run.record.split)], name)
        wanted = {row["id"] for row in run.rows}
        everything = list(task.read_predictions(file, config))
        predictions = [each for each in everything if each.item in wanted]
        if not predictions:
            raise InputError(f"{path}: every reply for {task.name} is empty. Give a file that holds a model's replies.")
        if others := {each.item for each in everything} - wanted:
            file.remarks.append(f"{len(others)} ids in the file, such as {min(others)}, are no items of this task.")
        replies = sorted((each.reply.key, each.reply.text or "", each.reply.status) for each in predictions)
        run.record.model = ModelRecord(name=file.name or path.name, identity={"predictions": digest(replies)})
        run.record.file_notes = file.remarks
        return cls(run, path, predictions)

    def write(self, *, with_verdicts: bool) -> None:
        run = self.run
        run.save(with_items=True)
        run.add([([each.item], each.reply) for each in self.predictions if each.reply.key not in run.replies])
        judges = dict.fromkeys(judge for each in self.predictions for judge in each.verdicts if with_verdicts)
        if not judges:
            return
        file = file_digest(self.path)
        run.record.judges = [
            JudgeRecord(name=f"{name} in {self.path.name}", id=digest([file, name])) for name in judges
        ]
        cases, rubric = cases_of(run, run.outcomes()), rubric_of(run)
        for name, entry in zip(judges, run.record.judges, strict=True):
            judged = (each for each in self.predictions if name in each.verdicts and each.item in cases)
            given, stored = (
                {cases[each.item][0]: each.verdicts[name] for each in judged},
                rubric.verdicts_in(run.folder, entry),
            )
            run.folder.append(VERDICTS, *(rubric.line(entry, k, v) for k, v in given.items() if k not in stored))
