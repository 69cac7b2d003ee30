"""Full-size models with random weights, beside --no-reuse and the floor. Exits 1 if a target is missed.

Without a CUDA GPU the models and the clips are shrunk. That checks the counters, and its times mean nothing.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers
from full_size import MODELS, accepts_audio, save_random_model
from gpu_shapes import STREAM_STEPS, Shape, write_shapes
from measure import verdict

import roomread
from roomread.media.reader import MediaReader
from roomread.models import open_model
from roomread.models.hf import devices
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import read_content
from roomread.models.hf.vision import FasterEncoders

LEAST_BUSY, MOST_TIMES_THE_FLOOR, LEAST_TOKENS_A_SECOND, MOST_STEP_SECONDS = 0.8, 1.5, 1500, 0.25
SHAPES = ("mimeqa", "again", "who", "pivots", "stream", "reasoning")
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Timing:
    #: Of asking, without loading and the trial of reuse.
    seconds: float
    #: The seconds in which a kernel ran, as nvidia-smi samples them.
    busy_seconds: float
    profile: dict[str, dict[str, Any]]


@contextlib.contextmanager
def gpu_samples() -> Iterator[list[float]]:
    """Once the block has ended, the list holds the GPU's utilisation in each interval."""
    samples: list[float] = []
    if not torch.cuda.is_available():
        yield samples
        return
    command = ["nvidia-smi", f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}", "--query-gpu=utilization.gpu"]
    command += ["--format=csv,noheader,nounits", f"--loop-ms={_SAMPLE_SECONDS * 1000:.0f}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            yield samples
        finally:
            watcher.terminate()
        samples += [int(value) / 100 for value in watcher.communicate()[0].split()]


def timed(model: Any, shape: Shape, inputs: str, items: int) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        model.load()
        start = time.perf_counter()
        with gpu_samples() as samples:
            results = roomread.run(shape.task, model=model, inputs=inputs, limit=items, out=out, **shape.options)
        watched = time.perf_counter() - start
        profile = json.loads(Path(out, "run.json").read_text(encoding="utf-8"))["profile"]["asking"]
    if results["counts"]["failed"]:
        sys.exit(f"Some requests failed: {results['notes']}")
    seconds = profile["seconds"]["total"] - sum(profile["seconds"].get(name, 0) for name in ("load", "trial"))
    return Timing(seconds, watched * sum(samples) / max(1, len(samples)), profile)


def floor_seconds(network: Any, processor: Any, shape: Shape, inputs: str) -> float:
    """One vision pass and one prefill of a clip's last prompt, from tensors that are on the device already."""
    requests: list[roomread.Request] = []

    def record(request: roomread.Request) -> str:
        requests.append(request)
        return "No"

    with tempfile.TemporaryDirectory() as out:
        roomread.run(shape.task, model=record, inputs=inputs, limit=1, out=out, **shape.options)
    chat, seconds = Chat("floor", processor, network.config), []
    prompt = chat.encode(read_content(requests[-1].parts, chat.sample_rate, MediaReader()))
    tensors = devices.moved(prompt.inputs, network.device, network.dtype)
    # The head would make logits for every token of the prompt, where a prefill needs those of the last.
    last_only = network.get_output_embeddings().register_forward_pre_hook(lambda _, given: (given[0][:, -1:],))
    with torch.inference_mode(), FasterEncoders(network).vision(), last_only:
        for _ in range(3):
            start = time.perf_counter()
            float(network(**tensors).logits.sum())
            seconds.append(time.perf_counter() - start)
    return median(seconds)


def measure_model(name: str, folder: Path, shapes: dict[str, Shape], clips: int, cache: Path) -> Iterator[bool]:
    fast: Any = open_model(folder)
    fast.load()
    fast.close = lambda: None  # A run ends by freeing its model, and loading is not what is timed.
    processor = transformers.AutoProcessor.from_pretrained(folder)
    for label, shape in shapes.items():
        inputs = "video,audio" if accepts_audio(name) and label in ("who", "stream") else "video"
        count = 1 if label == "stream" else clips
        floor = count * floor_seconds(fast.network, processor, shape, inputs)
        # The plain path shares nothing between questions, so two of them give its rate.
        asked, items = min(2, count * shape.items_a_clip), count * shape.items_a_clip
        apart = timed(open_model((fast.network, processor), reuse=False), shape, inputs, asked).seconds * items / asked
        if not shape.after:
            timed(fast, shape, inputs, 1)  # The trial of reuse, and the kernels' first calls.
            for entry in cache.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        once = timed(fast, shape, inputs, items)
        steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in once.profile["seconds"].items())
        print(f"\n{name}, {label}: {once.seconds:.1f} s; floor {floor:.1f} s; --no-reuse {apart:.1f} s by its rate")
        print(f"       seconds: {steps}\n       counts: {once.profile['counts']}")
        print(f"       reuse: {fast.details()['reuse_by_layout']}")
        yield from targets(label, once, floor, count, has_sound="audio" in inputs)


def targets(label: str, once: Timing, floor: float, clips: int, *, has_sound: bool) -> Iterator[bool]:
    counts = once.profile["counts"]
    passes = [counts.get(name, 0) for name in ("vision_passes", "prefills")]
    expected = {"stream": [STREAM_STEPS] * 2, "again": [0, clips]}.get(label, [clips] * 2)
    yield verdict(f"{expected[0]} vision passes and {expected[1]} prefills", str(passes), passes == expected)
    if not torch.cuda.is_available():
        return
    if label in ("mimeqa", "who", "pivots"):
        busy, ratio = once.busy_seconds / once.seconds, once.seconds / floor
        yield verdict(f"busy {LEAST_BUSY:.0%} of the time", f"{busy:.0%}", busy >= LEAST_BUSY)
        yield verdict(f"at most {MOST_TIMES_THE_FLOOR} times the floor", f"{ratio:.2f}", ratio <= MOST_TIMES_THE_FLOOR)
    elif label == "reasoning":
        rate = counts["tokens_generated"] / once.seconds
        yield verdict(f"{LEAST_TOKENS_A_SECOND} tokens a second", f"{rate:.0f}", rate >= LEAST_TOKENS_A_SECOND)
    elif label == "stream" and has_sound:
        step = once.seconds / STREAM_STEPS
        yield verdict(f"under {MOST_STEP_SECONDS} s a step", f"{step:.3f} s", step < MOST_STEP_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    options, is_shrunk = parser.parse_args(), not torch.cuda.is_available()
    clips = 3 if is_shrunk else 16
    met: list[bool] = []
    print("No CUDA GPU: shrunk models and clips." if is_shrunk else torch.cuda.get_device_name(), flush=True)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as data:
        known = write_shapes(Path(data), clips, is_shrunk=is_shrunk)
        named = {*options.shapes, *(known[label].after for label in options.shapes)}
        shapes = {label: shape for label, shape in known.items() if label in named}
        for name in options.models:
            with tempfile.TemporaryDirectory() as weights, tempfile.TemporaryDirectory() as cache:
                os.environ["ROOMREAD_CACHE"] = cache
                save_random_model(name, Path(weights), is_shrunk=is_shrunk)
                met += measure_model(name, Path(weights), shapes, clips, Path(cache))
            devices.release_memory()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
