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
        videos = {line["video"]["video_id"] for line in lines} if clip else ()
        for video in videos:
            shutil.copy(clip, folder / "videos" / f"{video}.mp4")
            (folder / "transcripts" / f"{video}.txt").write_text(transcript, encoding="utf-8")
    return folder


def write_all_tasks(folder, clip):
    """Ann and Bob differ on Valence and Objective. One label is null."""
    return write(
        folder,
        clip,
        scoring=[record(subject="Bob", target="Ann", scores=(0, None, 1, 1, -2, 0)), record()],
        keyframe=[evidence(options_sec=[3.0, 0.5, 2.0, 1.0, 3.9], answer="D")],
        cues=[evidence(frame_sec=1.5, options=list("CFGHJ"), answer=["D", "B"])],
    )
