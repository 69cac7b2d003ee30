"""An ablation against its base, a large report, and a real fine-tuning. Exits 1 if a target is missed."""

import csv
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import watch_once
from measure import MODEL, in_own_process, measure, verdict, write_clip

import roomread
from roomread.demo.clips import Scene, draw
from roomread.media.write import write_video

MOST_ABLATION_COST = 1.8
MOST_TRAINING_GIGABYTES = 12
REPORT_ITEMS = 2000
MOST_REPORT_SECONDS = 10
MOST_REPORT_MEGABYTES = 25
#: How many times as long a report may take on ten times the items.
MOST_GROWTH = 12
REPORT_FILES = ("report.html", "main.tex", "compare.md", "items.parquet", "groups.pdf")
COLOURS = ("red", "blue", "green", "orange")
TEAMS = ("Lions", "Otters", "Hawks", "Bears")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def ablation(folder: Path) -> bool:
    watch_once.write_data(folder, clips=2)
    videos = ["0.mp4", "1.mp4"]
    (folder / "file_mapping.json").write_text(json.dumps(dict.fromkeys(videos, "Bars of colour")))
    actions = [(video, start, start + 8, "wave a hand") for video in videos for start in range(0, 50, 10)]
    write_csv(folder / "actions.csv", [("video", "start", "end", "label"), *actions])

    base = measure("mimeqa", data=folder, frames=8, max_tokens=16)
    together = measure("mimeqa", conditions="text_only,title,actions", data=folder, frames=8, max_tokens=16)
    cost = together.seconds / base.seconds
    target = f"four conditions for at most {MOST_ABLATION_COST} times the base"
    measured = f"{cost:.2f} ({together.seconds:.1f} s against {base.seconds:.1f} s)"
    return verdict(target, measured, cost <= MOST_ABLATION_COST)


def guess(request: roomread.Request) -> str:
    return f"I looked at each of the frames in turn, and my answer is {request.random().choice('ABCD')}."


def write_runs(folder: Path, items: int) -> list[Path]:
    """Two runs on a table of questions, four to a clip."""
    write_clip(folder / "0.mp4", seconds=2)
    for video in range(1, items // 4):
        (folder / f"{video}.mp4").hardlink_to(folder / "0.mp4")
    rows: list[Sequence[object]] = [("video", "question", *"ABCD", "answer", "category")]
    for item in range(items):
        rows.append((item // 4, f"Which team is number {item}?", *COLOURS, COLOURS[item % 4], f"kind {item % 7}"))
    write_csv(folder / "questions.csv", rows)

    options: dict[str, Any] = {"data": folder / "questions.csv", "frames": 2, "settings": {"group_by": "category"}}
    runs = [folder / "run-0", folder / "run-1"]
    for seed, run in enumerate(runs):
        roomread.run("choice", model=guess, seed=seed, name=f"seed {seed}", out=run, **options)
    return runs


def time_report_files(folder: Path, items: int) -> dict[str, float]:
    """The seconds that each file takes, for two runs of so many items."""
    runs = write_runs(folder, items)
    seconds = {}
    for name in REPORT_FILES:
        out = folder / name
        start = time.perf_counter()
        if out.suffix == ".html":
            roomread.report(*runs, out=out)
        else:
            roomread.export(*runs, table=out.stem, out=out)
        seconds[name] = time.perf_counter() - start
    return seconds


def report(folder: Path) -> bool:
    time_report_files(folder / "warm-up", 100)  # This one pays for the imports.
    on_few = time_report_files(folder / "few", REPORT_ITEMS)
    on_many = time_report_files(folder / "many", 10 * REPORT_ITEMS)

    megabytes = (folder / "few" / "report.html").stat().st_size / 1e6
    target = f"a page of at most {MOST_REPORT_MEGABYTES} MB"
    verdicts = [verdict(target, f"{megabytes:.1f} MB", megabytes < MOST_REPORT_MEGABYTES)]
    for name in REPORT_FILES:
        target = f"{name} within {MOST_REPORT_SECONDS} s, and {MOST_GROWTH} times that on ten times the items"
        is_met = on_few[name] < MOST_REPORT_SECONDS and on_many[name] <= MOST_GROWTH * on_few[name]
        verdicts.append(verdict(target, f"{on_few[name]:.1f} s, {on_many[name]:.1f} s", is_met))
    return all(verdicts)


def write_teams(folder: Path, clips: int) -> None:
    """A question about each clip, in Social-IQ's layout. Each team carries one colour, which only training can tell."""
    (folder / "video").mkdir(parents=True)
    chance = random.Random(0)
    options = {f"a{position}": team for position, team in enumerate(TEAMS)}
    lines = []
    for number in range(clips):
        team = number % len(TEAMS)
        shape = chance.choice(("ball", "box"))
        traits = [chance.random() < 0.5 for _ in range(3)]
        picture = draw(Scene(COLOURS[team], shape, *traits), chance.random())
        write_video(folder / "video" / f"{number}.mp4", [picture] * 2, fps=2)
        record = {"qid": f"q{number}", "q": "Which team is this?", "vid_name": str(number), "answer_idx": team}
        lines.append(json.dumps(record | options) + "\n")
    (folder / "qa_val.json").write_text("".join(lines))
    (folder / "roomread.json").write_text('{"dataset": "social_iq", "kind": "generated"}')


def finetuning(folder: Path) -> bool:
    write_teams(folder, clips=60)
    start = time.perf_counter()
    document, peak_gigabytes = in_own_process(
        roomread.finetune,
        "social_iq",
        model=MODEL,
        data=folder,
        frames=1,
        max_tokens=4,
        train_args={"epochs": 5, "learning_rate": 1e-3, "batch_size": 4},
        out=folder / "out",
    )
    gain = document["metrics"]["accuracy"]
    print(f"fine-tuned in {time.perf_counter() - start:.0f} s; on {gain['n']} held-out clips: {gain}")
    rises = verdict("held-out accuracy rises", f"{gain['base']:.1%} to {gain['other']:.1%}", gain["low"] > 0)
    fits = verdict(
        f"within {MOST_TRAINING_GIGABYTES} GB", f"{peak_gigabytes:.2f} GB", peak_gigabytes <= MOST_TRAINING_GIGABYTES
    )
    return rises and fits


def main() -> int:
    wanted = sys.argv[1:]
    verdicts = []
    for check in (ablation, report, finetuning):
        if not wanted or check.__name__ in wanted:
            with tempfile.TemporaryDirectory() as folder:
                verdicts.append(check(Path(folder)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
