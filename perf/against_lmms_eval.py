"""roomread beside lmms-eval, on five shapes of work. Exits 1 if a target is missed.

lmms-eval is installed from PyPI into .venv-lmms-eval. On two cores, the comparison takes an hour and a half.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from measure import MODEL, MOST_GIGABYTES, Measurement, measure, verdict
from shapes import Shape, documents, shapes

from roomread import RoomreadError

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parent / ".venv-lmms-eval"
SHARED_LIBRARIES = ("torch", "torchvision", "torchcodec", "transformers", "tokenizers")


@dataclass(frozen=True)
class Row:
    shape: Shape
    ours: list[Measurement]
    theirs: list[dict[str, Any]]

    def our(self, name: str) -> float:
        return float(median(each.profile[name] if name in each.profile else getattr(each, name) for each in self.ours))

    def their(self, name: str) -> float:
        return float(median(each[name] for each in self.theirs))

    @property
    def ratio(self) -> float:
        return self.their("seconds") / self.our("seconds")

    @property
    def floor(self) -> float:
        return self.our("decode") + self.our("vision") + self.our("prefill_seconds")

    def alike(self, name: str) -> int:
        """In the repeat with the fewest, the replies that are the same on both sides in this."""
        return min(
            sum({**line, **line["usage"]}[name] == theirs["replies"][key][name] for key, line in ours.replies.items())
            for ours, theirs in zip(self.ours, self.theirs, strict=True)
        )


def baseline_python() -> Path:
    python = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    pins = [f"{name}=={version(name)}" for name in SHARED_LIBRARIES]
    requirements = str(HERE / "lmms-eval-requirements.txt")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements, *pins], check=True)
    return python


def time_baseline(python: Path, rows: list[dict[str, str]], shape: Shape, footage: Path) -> dict[str, Any]:
    from roomread.models.hf.devices import choose_device, choose_dtype

    # One frame, as in roomread's own warm-up.
    frame = {"type": "image" if shape.stills else "video", "url": json.dumps([str(footage), [0]])}
    job = {
        "model": MODEL,
        "device": (device := choose_device()),
        "dtype": choose_dtype(device),
        "warm_up": {"key": "", "content": json.dumps([frame, {"type": "text", "text": "Ready?"}])},
        "documents": rows,
        "max_tokens": shape.options["max_tokens"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps({**job, "launched": time.time()}), encoding="utf-8")
        environment = {**os.environ, "HF_DATASETS_CACHE": folder, "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        command = [str(python), str(HERE / "lmms_eval_adapter.py"), folder]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"lmms-eval failed:\n{done.stderr[-3000:]}")
        return dict(json.loads(Path(folder, "result.json").read_text(encoding="utf-8")))


def check_like_for_like(shape: Shape, ours: Measurement, theirs: dict[str, Any]) -> None:
    given = sorted(line["usage"]["input_tokens"] for line in ours.replies.values())
    if ours.replies.keys() != theirs["replies"].keys() or given != sorted(theirs["input_tokens"]):
        sys.exit(f"{shape.title}: the sides got different prompts, of {given} and {theirs['input_tokens']} tokens.")
    if bool(ours.features_from_disk) != bool(shape.after):
        sys.exit(f"{shape.title}: {ours.features_from_disk} features came from disk, which is not what is to be timed.")


def compare(chosen: dict[str, Shape], footage: Path, repeats: int) -> list[Row]:
    """The sides take turns, so that a machine's slow hour falls on both."""
    python, rows = baseline_python(), {name: Row(shape, [], []) for name, shape in chosen.items()}
    asked = {name: documents(shape) for name, shape in chosen.items()}
    for repeat in range(1, repeats + 1):
        with tempfile.TemporaryDirectory() as caches:
            for name, shape in chosen.items():
                cache = Path(caches, shape.after or name)
                ours = measure(shape.task, stills=shape.stills, cache=cache, **shape.options)
                theirs = time_baseline(python, asked[name], shape, footage)
                check_like_for_like(shape, ours, theirs)
                rows[name].ours.append(ours)
                rows[name].theirs.append(theirs)
                print(
                    f"{name}, {repeat} of {repeats}: {ours.seconds:.1f} s, {theirs['seconds']:.1f} s", file=sys.stderr
                )
    return list(rows.values())


def print_tables(rows: Sequence[Row]) -> None:
    def spread(seconds: list[float]) -> str:
        return f"{median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"

    def table(cells: Sequence[dict[str, str]]) -> None:
        lines = [["Shape", *cells[0]], ["---"] * (len(cells[0]) + 1)]
        lines += [[row.shape.title, *own.values()] for row, own in zip(rows, cells, strict=True)]
        print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")

    print(f"{MODEL}; {rows[0].ours[0].hardware}; medians of {len(rows[0].ours)}\n")
    table(
        [
            {
                "lmms-eval": spread([each["seconds"] for each in row.theirs]),
                "roomread": spread([each.seconds for each in row.ours]),
                "Times its speed": f"{row.ratio:.{1 if row.ratio >= 2 else 2}f}",
                "Target": f"{row.shape.target:g}",
                "Same replies": f"{row.alike('reply')} of {len(row.ours[0].replies)}",
            }
            for row in rows
        ]
    )
    table(
        [
            {
                "Start-up: lmms-eval": f"{row.their('start_up_seconds'):.1f} s",
                "Start-up: roomread": f"{row.our('start_up_seconds'):.1f} s",
                "Peak: lmms-eval": f"{max(each['peak_gigabytes'] for each in row.theirs):.1f} GB",
                "Peak: roomread": f"{max(each.peak_gigabytes for each in row.ours):.1f} GB",
            }
            for row in rows
        ]
    )
    table(
        [
            {step.capitalize(): f"{row.our(step):.1f} s" for step in row.ours[0].profile}
            | {"Floor": f"{row.floor:.1f} s", "Times the floor": f"{row.our('seconds') / row.floor:.2f}"}
            for row in rows
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="an H.264 clip of 20 s or more, with square pixels and a fixed rate")
    parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3, metavar="N", help="default: 3")
    parser.add_argument("--shapes", metavar="A,B", help="some of mimeqa, pivots, stream, who and again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        try:
            known = shapes(options.footage, Path(data))
        except RoomreadError as error:
            parser.error(str(error))
        named = set(options.shapes.split(",") if options.shapes else known)
        if named - known.keys():
            parser.error(f"--shapes {options.shapes}: choose from {', '.join(known)}")
        named |= {known[name].after for name in named}
        rows = compare(
            {name: known[name] for name in known if name in named}, options.footage.resolve(), options.repeats
        )
    print_tables(rows)
    peak = max(each.peak_gigabytes for row in rows for each in row.ours)
    same, replies = sum(row.alike("output_tokens") for row in rows), sum(len(row.ours[0].replies) for row in rows)
    print(f"Every prompt had the same number of tokens on both sides, and {same} of {replies} replies had.")
    met = [verdict(row.shape.title, f"{row.ratio:.2f}", row.ratio >= row.shape.target) for row in rows]
    met.append(verdict(f"at most {MOST_GIGABYTES} GB", f"{peak:.2f} GB", peak <= MOST_GIGABYTES))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
