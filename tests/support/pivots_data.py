"""Made-up records in PIVOTSBench's layout."""

import json
import shutil

FILES = {"scoring": "task1_scoring", "keyframe": "task2_keyframe", "cues": "task3_causal"}


def record(video="v1", subject="Ann", target="Bob", scores=(0, 1, 2, -1, -2, 0), **about):
    clip = {"video_id": video, "source": "youtube", "start_sec": 0, "end_sec": 4, "transcript_file": f"{video}.txt"}
    return {
        "item_id": f"{video}__{subject}__{target}".lower(),
        "video": {**clip, **about},
        "subject": subject,
        "target": target,
        "scores": {name: {"score": score, "rationale": "SECRET"} for name, score in zip("PIVOTS", scores, strict=True)},
    }


def evidence(video="v1", **fields):
    base = record(video)
    return {**base, "item_id": f"{base['item_id']}__O", "dimension": "O", "score": 2, **fields}


def write(folder, clip=None, transcript="Bob: Yes, sir.", **records):
    for name in ("data", "videos", "transcripts"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for config, lines in records.items():
        (folder / "data" / f"{FILES[config]}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        for video in {line["video"]["video_id"] for line in lines if clip}:
            shutil.copy(clip, folder / "videos" / f"{video}.mp4")
            (folder / "transcripts" / f"{video}.txt").write_text(transcript, encoding="utf-8")
    return folder
