"""24 PIVOTS questions on one clip, with the rubric, against --no-reuse; and scoring a set of the described size."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import MOST_GIGABYTES, measure, verdict, write_clip

LEAST_RATIO = 12
MOST_SCORING_SECONDS = 15
RECORDS, CLIPS = 765, 191
PAIRS = (("Ann", "Bob"), ("Bob", "Ann"), ("Ann", "Cy"), ("Cy", "Ann"), ("Bob", "Cy"))


def write_records(folder: Path, count: int, clips: int, seconds: float = 30) -> list[dict[str, Any]]:
    draw, records = random.Random(0), []
    for number in range(count):
        clip, (subject, target) = number % clips, PAIRS[number // clips]
        video = {
            "video_id": f"v{clip}",
            "source": ("youtube", "social_iq_2.0")[clip % 3 > 0],
            "start_sec": 0,
            "end_sec": seconds,
        }
        scores = {dimension: {"score": draw.randint(-2, 2)} for dimension in "PIVOTS"}
        records.append(
            {"item_id": f"r{number}", "video": video, "subject": subject, "target": target, "scores": scores}
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "task1_scoring.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return records


def write_data(folder: Path) -> Path:
    write_records(folder, 4, 1)
    write_clip(folder / "videos" / "v0.mp4", seconds=30)
    return folder


def scoring_seconds(folder: Path) -> float:
    """The whole command, start-up included."""
    draw, path = random.Random(1), folder / "replies.csv"
    items = [f"{record['item_id']}__{each}" for record in write_records(folder, RECORDS, CLIPS) for each in "PIVOTS"]
    path.write_text("id,reply\n" + "".join(f"{item},###{draw.randint(-2, 2)}###\n" for item in items))
    start = time.perf_counter()
    command = ["score", "pivots/scoring", "--data", str(folder), "--predictions", str(path)]
    subprocess.run([sys.executable, "-m", "roomread", *command], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        seconds, data = scoring_seconds(Path(scratch, "all")), write_data(Path(scratch, "one"))
        met = [
            verdict(
                f"{RECORDS} records scored within {MOST_SCORING_SECONDS} s",
                f"{seconds:.1f} s",
                seconds < MOST_SCORING_SECONDS,
            )
        ]
        once, plain = (
            measure("pivots/scoring", reuse=r, data=data, inputs="video", max_tokens=4) for r in (True, False)
        )
    print(once.hardware)
    for label, run in (("with reuse", once), ("--no-reuse", plain)):
        tokens = max(line["usage"]["input_tokens"] for line in run.replies.values())
        print(
            f"{len(run.replies)} prompts of {tokens} tokens, {label} {run.seconds:6.1f} s  {run.peak_gigabytes:.2f} GB"
        )
    ratio = plain.seconds / once.seconds
    met += [
        verdict(f"at least {LEAST_RATIO} times faster", f"{ratio:.1f}", ratio >= LEAST_RATIO),
        verdict(f"at most {MOST_GIGABYTES} GB", f"{once.peak_gigabytes:.2f} GB", once.peak_gigabytes <= MOST_GIGABYTES),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
