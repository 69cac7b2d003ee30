"""An ablation against its base, a large report, and a real fine-tuning. Exits 1 if a target is missed."""

import csv
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import watch_once
from measure import MODEL, in_own_process, measure, verdict, write_clip

import roomread
from roomread.demo.clips import Scene, draw
from roomread.media.write import write_video

MOST_ABLATION_COST, MOST_TRAINING_GIGABYTES = 1.8, 12
REPORT_ITEMS, MOST_REPORT_SECONDS, MOST_REPORT_MEGABYTES = 2000, 30, 25
COLOURS = ("red", "blue", "green", "orange")


def ablation(folder: Path) -> bool:
    watch_once.write_data(folder, clips=2)
    (folder / "file_mapping.json").write_text(json.dumps({f"{clip}.mp4": "Bars of colour" for clip in range(2)}))
    with (folder / "actions.csv").open("w", newline="") as file:
        actions = ((f"{clip}.mp4", start, start + 8, "wave a hand") for clip in range(2) for start in range(0, 50, 10))
        csv.writer(file).writerows([("video", "start", "end", "label"), *actions])
    base = measure("mimeqa", data=folder, frames=8, max_tokens=16)
    together = measure("mimeqa", conditions="text_only,title,actions", data=folder, frames=8, max_tokens=16)
    cost = together.seconds / base.seconds
    shown = f"{cost:.2f} ({together.seconds:.1f} s against {base.seconds:.1f} s)"
    return verdict(
        f"four conditions for at most {MOST_ABLATION_COST} times the base", shown, cost <= MOST_ABLATION_COST
    )


def write_questions(folder: Path, answers: list[int], options: tuple[str, ...]) -> None:
    """A question about each of the clips `video/0.mp4`, `video/1.mp4` and so on, in Social-IQ's layout."""
    shown = {f"a{at}": option for at, option in enumerate(options)}
    records = (
        {"qid": f"q{n}", "q": "Which team is this?", "vid_name": str(n), "answer_idx": a, **shown}
        for n, a in enumerate(answers)
    )
    (folder / "qa_val.json").write_text("".join(json.dumps(record) + "\n" for record in records))


def report(folder: Path) -> bool:
    write_clip(folder / "video" / "0.mp4", seconds=2)
    for number in range(1, REPORT_ITEMS):
        (folder / "video" / f"{number}.mp4").hardlink_to(folder / "video" / "0.mp4")
    write_questions(folder, [number % 4 for number in range(REPORT_ITEMS)], COLOURS)
    roomread.run("social_iq", data=folder, model=lambda request: "It is A. " * 12, out=folder / "run")
    start = time.perf_counter()
    in_own_process(roomread.report, folder / "run", out=folder / "report.html")
    seconds, megabytes = time.perf_counter() - start, (folder / "report.html").stat().st_size / 1e6
    is_met = seconds < MOST_REPORT_SECONDS and megabytes < MOST_REPORT_MEGABYTES
    return verdict(f"a report on {REPORT_ITEMS} items and clips", f"{seconds:.1f} s, {megabytes:.1f} MB", is_met)


def finetuning(folder: Path) -> bool:
    """Each team carries one colour, which only training can tell."""
    (folder / "video").mkdir(parents=True)
    chance, answers = random.Random(0), [number % 4 for number in range(60)]
    for number, answer in enumerate(answers):
        scene = Scene(COLOURS[answer], chance.choice(("ball", "box")), *(chance.random() < 0.5 for _ in range(3)))
        write_video(folder / "video" / f"{number}.mp4", [draw(scene, chance.random())] * 2, fps=2)
    write_questions(folder, answers, ("Lions", "Otters", "Hawks", "Bears"))
    (folder / "roomread.json").write_text('{"dataset": "social_iq", "kind": "generated"}')
    training = {"epochs": 5, "learning_rate": 1e-3, "batch_size": 4}
    start = time.perf_counter()
    document, peak = in_own_process(
        roomread.finetune,
        "social_iq",
        model=MODEL,
        data=folder,
        frames=1,
        max_tokens=4,
        train_args=training,
        out=folder / "out",
    )
    figure = document["metrics"]["accuracy"]
    print(f"fine-tuned in {time.perf_counter() - start:.0f} s; on {figure['n']} held-out clips: {figure}")
    return all(
        [
            verdict("held-out accuracy rises", f"{figure['base']:.1%} to {figure['other']:.1%}", figure["low"] > 0),
            verdict(f"within {MOST_TRAINING_GIGABYTES} GB", f"{peak:.2f} GB", peak <= MOST_TRAINING_GIGABYTES),
        ]
    )


def main() -> int:
    met = []
    for check in (ablation, report, finetuning):
        if check.__name__ in (sys.argv[1:] or [check.__name__]):
            met.append(check(folder := Path(tempfile.mkdtemp())))
            shutil.rmtree(folder)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
