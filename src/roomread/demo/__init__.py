"""A first run that needs no key and no dataset."""

import tempfile
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REAL_BENCHMARK = f"roomread run mimeqa --model {MODEL} --judge {JUDGE} --frames 8 --out runs/mimeqa"


def run_demo(out: Path | None = None, *, model: str = MODEL, judge: str = JUDGE) -> tuple[dict[str, Any], Path]:
    """Generate clips in MimeQA's layout and run on them. Gives the results, and the folder that holds both."""
    from roomread.demo.clips import write_clips
    from roomread.runs.running import run

    folder = out or Path(tempfile.mkdtemp(prefix="roomread-demo-"))
    write_clips(folder / "data")
    results = run("mimeqa", data=folder / "data", model=model, judge=judge, frames=4, max_tokens=32, out=folder / "run")
    return results, folder
