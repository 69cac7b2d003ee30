"""Runs of made-up models on made-up data, for every figure that a report can have."""

import json
import random
import shutil
from pathlib import Path
from typing import NamedTuple

import roomread
from roomread.tasks.emotion.labels import STUDY_LABELS

from support import omni_data, pivots_data
from support.files import write_csv

HOSTILE = '=1+1 <img src=x onerror="document.title=1"> \\input{x} $a_b$ | [l](u) 100%'


class SampleRuns(NamedTuple):
    #: Three models on SocialOmni, under `omni`. The third also has `pivots`.
    first: Path
    second: Path
    third: Path
    #: The third model's conditions on emotion/recognition.
    ablation: Path


def write(root, clip):
    """Write the data into `root`/data, and the runs beside it."""
    draw = random.Random(0)
    data = root / "data"
    _write_socialomni(data / "socialomni", clip, draw)
    _write_pivots(data / "pivots", clip, draw)
    _write_emotion(data / "emotion", clip, draw)

    def options(name):
        return {"data": data, "model": _model(name), "name": name}

    for name in ("first", "second", "third"):
        roomread.run("socialomni", judge=_judge, out=root / name / "omni", **options(name))
    roomread.run("pivots/scoring", out=root / "third" / "pivots", **options("third"))
    roomread.ablate("emotion/recognition", out=root / "ablation", **options("third"))
    return SampleRuns(root / "first", root / "second", root / "third", root / "ablation")


def _write_socialomni(folder, clip, draw):
    who = [omni_data.perception(n, draw.choice("ABCD"), consistent=n % 3 > 0) for n in range(1, 13)]
    turns = [omni_data.interaction(n, speak=n % 4 > 0, people=2 + n % 2) for n in range(1, 13)]
    omni_data.write(folder, who=who, turns=turns, clip=clip)


def _write_pivots(folder, clip, draw):
    records = []
    for number in range(6):
        for names in (("Ann", "Bob"), ("Bob", "Ann")):
            records.append(pivots_data.record(f"v{number}", *names, draw.choices(range(-2, 3), k=6)))
    pivots_data.write(folder, clip, scoring=records)


def _write_emotion(folder, clip, draw):
    folder.mkdir()
    shutil.copy(clip, folder / "clip.mp4")
    utterances = [("dialogue", "utterance", "speaker", "text", "video")]
    ratings = [("dialogue", "utterance", "task", "rater", "emotion")]
    for number in range(6):
        dialogue = f"电影{number}"
        for utterance in (1, 2, 3):
            utterances.append((dialogue, utterance, "AB"[utterance % 2], "你好", "clip.mp4"))
            for rater in range(4):
                ratings.append((dialogue, utterance, "recognition", rater, draw.choice(STUDY_LABELS.names[:9])))
    write_csv(folder / "utterances.csv", utterances)
    write_csv(folder / "ratings.csv", ratings)


def _judge(request):
    return random.Random(request.text).choice(["0", "50", "75", "100"])


_judge.name = "made-up judge"


def _model(name):
    def answer(request):
        draw = random.Random(json.dumps([name, request.key, request.text]))
        if "emotions" in request.text:
            return draw.choice(STUDY_LABELS.names[2:12])
        if "PIVOTS" in request.text:
            return str(draw.choice([-1, 0, 0, 1, 1, 2]))
        if request.key.endswith(":line"):
            return f"{HOSTILE} {draw.random():.2f}"
        return draw.choice("ABCD" if request.key.isdigit() else ["Yes", "No", "No"])

    return answer
