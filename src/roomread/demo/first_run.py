"""The demo's runs, and its report on them."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.demo.clips import write_clips
from roomread.demo.turns import DUE_SECONDS, TARGET, write_conversation
from roomread.options import RunOptions
from roomread.reports.report_page import report
from roomread.runs.api import run_tasks
from roomread.runs.results import Results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Demo:
    folder: Path
    report: str
    mimeqa: Results
    #: The model's and a baseline's runs on a generated conversation.
    streams: Sequence[Results]

    @property
    def complete(self) -> bool:
        return all(results.complete for results in (self.mimeqa, *self.streams))

    def to_json(self) -> dict[str, Any]:
        """MimeQA's results, with the others under `turn_taking`."""
        streams = [results.to_json() for results in self.streams]
        return {
            **self.mimeqa.to_json(),
            "report": self.report,
            "complete": self.complete,
            "turn_taking": {"target": TARGET, "due_seconds": DUE_SECONDS, "runs": streams},
            "folder": str(self.folder),
        }


def run_demo(out: Path | None, *, model: str, judge: str) -> Demo:
    """Generate clips and run on them."""
    folder = out or Path(tempfile.mkdtemp(prefix="roomread-demo-"))
    write_clips(folder / "data")
    conversation = folder / "conversation"
    write_conversation(conversation)
    log.info("First, the model and a baseline each watch a generated conversation, and say when to speak.")
    streams = [
        _run("socialomni/stream", folder / "stream", data=conversation, model=model, inputs="video", max_tokens=8),
        _run("socialomni/stream", folder / "stream-pause", data=conversation, model="baseline:pause"),
    ]
    log.info("Now the model answers questions about generated clips, and the judge grades its answers.")
    mimeqa = _run("mimeqa", folder / "run", data=folder / "data", model=model, judge=judge, frames=4, max_tokens=32)
    run_folders = [folder / name for name in ("run", "stream", "stream-pause")]
    (page,) = report(*run_folders, out=folder / "report.html")["files"]
    return Demo(folder, page, mimeqa, streams)


def _run(task: str, out: Path, **options: Any) -> Results:
    results = run_tasks(task, out, RunOptions.parse(options)).by_name[task]
    assert isinstance(results, Results), "the demo makes no dry run"
    return results
