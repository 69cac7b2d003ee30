"""Runs of made-up models on made-up data, for every figure that a report can have."""

import json
import random
import shutil

import roomread
from roomread.tasks.emotion.labels import STUDY_LABELS

from support import omni_data, pivots_data
from support.files import write_csv

HOSTILE = '=1+1 <img src=x onerror="document.title=1"> \\input{x} $a_b$ | [l](u) 100%'


def write(root, clip):
    draw, data = random.Random(0), root / "data"
    who = [omni_data.perception(n, draw.choice("ABCD"), consistent=n % 3 > 0) for n in range(1, 13)]
    turns = [omni_data.interaction(n, speak=n % 4 > 0, people=2 + n % 2) for n in range(1, 13)]
    omni_data.write(data / "socialomni", who=who, turns=turns, clip=clip)
    pairs = [(f"v{n}", *names) for n in range(6) for names in (("Ann", "Bob"), ("Bob", "Ann"))]
    pivots_data.write(
        data / "pivots", clip, scoring=[pivots_data.record(*p, draw.choices(range(-2, 3), k=6)) for p in pairs]
    )
    (data / "emotion").mkdir()
    shutil.copy(clip, data / "emotion" / "clip.mp4")
    keys = [(f"电影{d}", u) for d in range(6) for u in (1, 2, 3)]
    lines = [(*key, "AB"[key[1] % 2], "你好", "clip.mp4") for key in keys]
    write_csv(data / "emotion" / "utterances.csv", [("dialogue", "utterance", "speaker", "text", "video"), *lines])
    votes = [(*key, "recognition", rater, draw.choice(STUDY_LABELS.names[:9])) for key in keys for rater in range(4)]
    write_csv(data / "emotion" / "ratings.csv", [("dialogue", "utterance", "task", "rater", "emotion"), *votes])

    def judge(request):
        return random.Random(request.text).choice(["0", "50", "75", "100"])

    judge.name = "made-up judge"
    for name in ("first", "second", "third"):
        options = {"data": data, "model": _model(name), "name": name}
        roomread.run("socialomni", judge=judge, out=root / name / "omni", **options)
    roomread.run("pivots/scoring", out=root / "third" / "pivots", **options)
    roomread.ablate("emotion/recognition", out=root / "ablation", **options)
    return [root / name for name in ("first", "second", "third", "ablation")]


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
