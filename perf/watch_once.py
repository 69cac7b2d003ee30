"""Watching once against --no-reuse: 8 frames, 8 questions a clip, 16 new tokens. Exits 1 if a target is missed."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import MOST_GIGABYTES, measure, verdict, write_clip

LEAST_RATIO = 5
CLIPS = 10
# Each asks for a description, so that replies run to the token limit.
SUBJECTS = ("the colours", "what moves", "the left side", "the right side", "the start", "the end", "the mood", "it")


def write_data(folder: Path, clips: int = CLIPS) -> None:
    for number in range(clips):
        write_clip(folder / f"{number}.mp4", seconds=60, hue=30 * number)
    write_questions(folder, clips)


def write_questions(folder: Path, clips: int) -> None:
    lines = ["file_name,question,question_type,timestamp,reference_answer"]
    for number in range(clips):
        lines += [f'{number}.mp4,Describe {subject} in detail.,Affect,"(5, 20)",Bars.' for subject in SUBJECTS]
    (folder / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")


def command_seconds(argument: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "roomread", argument], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> int:
    met = []
    for argument in ("--help", "list"):
        seconds = statistics.median(command_seconds(argument) for _ in range(5))
        met.append(verdict(f"roomread {argument} within 1 s", f"{seconds:.2f} s", seconds < 1))
    with tempfile.TemporaryDirectory() as data:
        write_data(Path(data))
        once, plain, many = (
            measure("mimeqa", reuse=reuse, data=data, frames=8, max_tokens=16, limit=clips * len(SUBJECTS))
            for reuse, clips in ((True, 1), (False, 1), (True, CLIPS))
        )
    print(once.hardware)
    for label, run in (("1 clip", once), ("1 clip, --no-reuse", plain), (f"{CLIPS} clips", many)):
        tokens = statistics.mean(line["usage"]["output_tokens"] for line in run.replies.values())
        print(f"{label:20} {run.seconds:6.1f} s  {run.peak_gigabytes:.2f} GB  {tokens:.1f} tokens a reply")
    same = sum(line["reply"] == once.replies[key]["reply"] for key, line in plain.replies.items())
    print(f"{same} of {len(plain.replies)} replies are the same on both paths")
    ratio, growth = plain.seconds / once.seconds, many.peak_gigabytes / once.peak_gigabytes - 1
    peak = max(once.peak_gigabytes, many.peak_gigabytes)
    met += [
        verdict(f"at least {LEAST_RATIO} times faster", f"{ratio:.1f}", ratio >= LEAST_RATIO),
        verdict(f"at most {MOST_GIGABYTES} GB", f"{peak:.2f} GB", peak <= MOST_GIGABYTES),
        verdict(f"the same memory with {CLIPS} clips, within 5%", f"{growth:+.1%}", growth <= 0.05),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
