"""The verdicts behind a leaderboard. They lie in its public folder, so they hold hashes and no text."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.community.submissions import Submission, public_name
from roomread.io import digest, read_json
from roomread.io.replacing import replace_file
from roomread.runs.folder import VERDICTS, RunFolder
from roomread.runs.record import JudgeRecord

_FOLDER, _PANELS = "verdicts", "judges.json"
# Format 1 kept whole runs here, with the data's items.
_WHOLE_RUNS = ".verified"


class VerdictStore:
    def __init__(self, site: Path) -> None:
        self.folder = site / _FOLDER

    def scratch(self, path: Path, submission: Submission) -> RunFolder:
        """A temporary run folder at `path`, whose verdicts are saved in the store.

        Submissions with the same replies share them.
        """
        replies = digest([submission.header["task"], [(items, reply.text) for _, items, reply in submission.replies]])
        return _Scratch(path, [RunFolder(self.folder / name) for name in (submission.content_hash, replies)])

    def panels(self) -> dict[str, list[JudgeRecord]]:
        """By task, the judges of the last rebuild."""
        saved = read_json(self.folder / _PANELS) if (self.folder / _PANELS).is_file() else {}
        return {task: [JudgeRecord(**judge) for judge in judges] for task, judges in saved.items()}

    def save_panels(self, panels: Mapping[str, Sequence[JudgeRecord]]) -> None:
        if panels:
            public = {task: list(map(_public, judges)) for task, judges in {**self.panels(), **panels}.items()}
            self.folder.mkdir(exist_ok=True)
            replace_file(self.folder / _PANELS, json.dumps(public, indent=1).encode())

    def migrate_whole_runs(self, boards: Mapping[str, Any]) -> None:
        """Migrate format 1's stored runs: keep their verdicts and delete the rest. `boards` name each task's judges."""
        old, ids = self.folder.with_name(_WHOLE_RUNS), dict[str, Any]()
        for path in sorted(old.glob(f"*/{VERDICTS}"), key=lambda path: path.stat().st_mtime):
            lines = list(RunFolder(path.parent).records(VERDICTS))
            ids |= {public_name(line["judge"]): line.get("judge_id") for line in lines}
            _Scratch(path.parent, [RunFolder(self.folder / path.parent.name)]).append(VERDICTS, *lines)
        judges = {task: own["boards"][0]["terms"]["judges"] for task, own in boards["tasks"].items() if own["boards"]}
        known = {task: names for task, names in judges.items() if names and set(names) <= ids.keys()}
        self.save_panels(
            {task: [JudgeRecord(name=name, id=ids[name]) for name in names] for task, names in known.items()}
        )
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(old)


def _public(judge: JudgeRecord) -> dict[str, Any]:
    hashes = judge.model_dump(include={"id", "fingerprint", "checkpoints"}, exclude_defaults=True)
    return {"name": public_name(judge.name), **hashes}


class _Scratch(RunFolder):
    def __init__(self, path: Path, kept: Sequence[RunFolder]) -> None:
        super().__init__(path)
        self._kept = kept
        kept[-1].repair_tail(VERDICTS)

    def records(self, name: str) -> Iterator[dict[str, Any]]:
        if name != VERDICTS:
            return super().records(name)
        return (line for folder in self._kept for line in folder.records(VERDICTS))

    def append(self, name: str, *records: Mapping[str, Any]) -> None:
        if name != VERDICTS:
            return super().append(name, *records)
        keys = ("judge_id", "rubric", "reply_hash", "verdict")
        lines = [{"judge": public_name(each["judge"]), **{key: each.get(key) for key in keys}} for each in records]
        self._kept[-1].path.mkdir(parents=True, exist_ok=True)
        return self._kept[-1].append(VERDICTS, *(line for line in lines if line["verdict"] is not None))
