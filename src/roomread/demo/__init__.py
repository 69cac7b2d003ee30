"""A first run that needs no key and no dataset."""

import logging
import tempfile
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REAL_BENCHMARK = f"roomread run mimeqa --model {MODEL} --judge {JUDGE} --frames 8 --out runs/mimeqa"

log = logging.getLogger(__name__)


def run_demo(out: Path | None = None, *, model: str = MODEL, judge: str = JUDGE) -> dict[str, Any]:
    """Generate clips and run on them. Gives MimeQA's results, with those of `turn_taking` and the `folder`."""
    from roomread.demo.clips import write_clips
    from roomread.demo.turns import DUE_SECONDS, TARGET, write_conversation
    from roomread.reports.reporting import report
    from roomread.runs.api import run

    folder = out or Path(tempfile.mkdtemp(prefix="roomread-demo-"))
    write_clips(folder / "data")
    conversation = folder / "conversation"
    write_conversation(conversation)
    log.info("First, the model and a baseline each watch a generated conversation, and say when to speak.")
    streams = [
        run("socialomni/stream", data=conversation, model=model, inputs="video", max_tokens=8, out=folder / "stream"),
        run("socialomni/stream", data=conversation, model="baseline:pause", out=folder / "stream-pause"),
    ]
    log.info("Now the model answers questions about generated clips, and the judge grades its answers.")
    results = run("mimeqa", data=folder / "data", model=model, judge=judge, frames=4, max_tokens=32, out=folder / "run")
    turn_taking = {"target": TARGET, "due_seconds": DUE_SECONDS, "runs": streams}
    complete = all(run_results["complete"] for run_results in (results, *streams))
    run_folders = [folder / name for name in ("run", "stream", "stream-pause")]
    (page,) = report(*run_folders, out=folder / "report.html")["files"]
    return {**results, "report": page, "complete": complete, "turn_taking": turn_taking, "folder": str(folder)}
