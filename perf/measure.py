"""What the benchmarks share: generated clips, and timing a run in a process of its own."""

import json
import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
MOST_GIGABYTES = 4
_MOST_LOGITS = 24


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gigabytes: float
    #: The lines of replies.jsonl, by request.
    replies: dict[str, dict[str, Any]]
    hardware: str
    #: Each request's first logits.
    logits: dict[str, Any]


def write_clip(path: Path, seconds: int, hue: int = 0) -> None:
    """A 720p test pattern at 30 frames a second. Clips of different hues share nothing in a cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"testsrc2=s=1280x720:r=30:d={seconds},hue=h={hue}"
    options = ["-v", "error", "-f", "lavfi", "-i", source, "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-nostdin", *options, path], check=True)


def measure(task: Any, *, reuse: bool = True, stills: bool = False, **options: Any) -> Measurement:
    """Time `roomread.run` on a loaded model. Peak memory is the whole process's, start-up included.

    `stills` says that the task shows frames as pictures of their own, a layout with its own trial at start-up.
    """
    return in_own_process(_measure, task, reuse, stills, options)[0]


def in_own_process(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """A function's result, and its process's peak gigabytes."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **options).result(), pool.submit(_peak_gigabytes).result()


def _peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def verdict(label: str, figure: str, met: bool) -> bool:
    print(f"{'ok    ' if met else 'MISSED'} {label}: {figure}", flush=True)
    return met


def _measure(task: Any, reuse: bool, stills: bool, options: dict[str, Any]) -> Measurement:
    os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")
    import torch

    import roomread
    from roomread.models import open_model

    model = open_model(MODEL, options.pop("model_args", None), reuse=reuse)
    with tempfile.TemporaryDirectory() as scratch:
        # Start-up: imports, the weights, and the trial that shows reuse to be safe.
        write_clip(clip := Path(scratch, "warm-up.mp4"), seconds=1, hue=5)
        parts = (roomread.Frames(clip, (0.0,)) if stills else roomread.Video(clip), roomread.Text("Ready?"))
        list(model.answer([roomread.Request(key="", items=(), parts=parts, decoding=roomread.Decoding(max_tokens=2))]))
        list(model.answer([roomread.Request(key="", items=(), parts=parts[1:])] * ("conditions" in options)))
        roomread.load_metric("judged_accuracy")
        logits = _record_logits()
        start = time.perf_counter()
        command: Any = roomread.ablate if "conditions" in options else roomread.run
        results = command(task, model=model, out=Path(scratch, "run"), **options)
        seconds = time.perf_counter() - start
        results = results["conditions"]["base"] if "conditions" in options else results
        texts = [path.read_text(encoding="utf-8") for path in Path(scratch, "run").rglob("replies.jsonl")]
        lines = map(json.loads, "".join(texts).splitlines())
    if results["counts"]["failed"] or model.details()["reuse"] != reuse:
        raise RuntimeError(f"the run did not take the path that was to be timed: {results['notes']}")
    hardware = (
        f"{platform.machine()}, {torch.get_num_threads()} threads, {model.details()['device']}, "
        f"{(model.identity or {})['dtype']}, torch {torch.__version__}"
    )
    return Measurement(seconds, _peak_gigabytes(), {line["request"]: line for line in lines}, hardware, logits)


def _record_logits() -> dict[str, Any]:
    from roomread.models.hf.decoding import Answer

    logits: dict[str, Any] = {}
    pick = Answer.pick

    def recording(answer: Answer, row: Any) -> int:
        if not answer.tokens and len(logits) < _MOST_LOGITS:
            logits[answer.request.key] = row.float().cpu().numpy().copy()
        return pick(answer, row)

    setattr(Answer, "pick", recording)  # noqa: B010
    return logits
