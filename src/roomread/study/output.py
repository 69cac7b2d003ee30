"""Writing an imported study in the emotion layout, and summing it up."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roomread.analysis.figures import Metric
from roomread.errors import InputError
from roomread.hub.sources import FORMAT, MANIFEST
from roomread.io import digest, file_digest, read_json
from roomread.io.dialogues import TASKS, Rating
from roomread.io.emotions import Labels
from roomread.io.replacing import replacing_folder
from roomread.io.writing import csv_bytes
from roomread.study.utterances import Utterances

# The hash keeps `datasets` from serving an earlier import of the same name from its cache.
_CARD = """\
---
configs:
- config_name: default
  description: Content {content}
  data_files:
  - split: test
    path: utterances.csv
---

# Emotion in dialogue

Imported by roomread. `utterances.csv` and `ratings.csv` may be edited; `roomread run emotion --data` takes this folder.
"""


def check_destination(folder: Path, out: Path) -> None:
    """Only an earlier import, with nothing added to it or changed, may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    written = read_json(out / MANIFEST).get("imported", {}) if (out / MANIFEST).is_file() else {}
    present = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    changed = [
        name
        for name, path in present.items()
        if name != MANIFEST and not path.name.startswith(".")
        if name not in written or written[name] not in (None, file_digest(path) if written[name] else None)
    ]
    if changed or not written or folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} holds {next(iter(changed), 'files')}, which an import would lose. Give another --out.")


def write(out: Path, spoken: Utterances, ratings: Sequence[Rating], labels: Labels, files: Mapping[str, Path]) -> None:
    named = zip(labels.names, labels.groups, labels.chinese, strict=True)
    order = ("dialogue", "utterance", "speaker", "text", "video", "start", "end", "image")
    tables = {
        "utterances.csv": [{**dict.fromkeys(order), **each} for each in spoken.values()],
        "ratings.csv": list(map(asdict, ratings)),
        "labels.csv": [{"label": name, "group": group, "chinese": word} for name, group, word in named],
    }
    with replacing_folder(out) as draft:
        card = _CARD.format(content=digest(tables["utterances.csv"]))
        contents = {"README.md": card.encode(), **{name: csv_bytes(rows) for name, rows in tables.items() if rows}}
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        for name, path in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(path.resolve(), draft / name)
            except OSError:
                shutil.copyfile(path, draft / name)
        written = {**{name: file_digest(draft / name) for name in contents}, **dict.fromkeys(files)}
        manifest = {"format": FORMAT, "dataset": "emotion", "imported": written}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def summary(spoken: Utterances, ratings: Sequence[Rating], labels: Labels, notes: list[str]) -> dict[str, Any]:
    """Adds to `notes` what the counts do not show."""
    dialogues: list[dict[str, Any]] = []
    for name in dict.fromkeys(dialogue for dialogue, _ in spoken):
        own = [each for (dialogue, _), each in spoken.items() if dialogue == name]
        rated = {task: len({r.utterance for r in ratings if (r.dialogue, r.task) == (name, task)}) for task in TASKS}
        speakers = ", ".join(dict.fromkeys(each["speaker"] for each in own))
        pictured = sum(bool(each["video"] or each["image"]) for each in own)
        dialogues.append(
            {"dialogue": name, "speakers": speakers, "utterances": len(own), "pictured": pictured, **rated}
        )
    if unseen := sum(each["utterances"] - each["pictured"] for each in dialogues):
        notes.append(f"{unseen} utterances have no clip or still, so only --inputs transcript can ask about them.")
    if not ratings:
        notes.append("There are no ratings yet. A model can still be run, and its distributions are exported.")
    by_task = {task: [rating for rating in ratings if rating.task == task] for task in TASKS}
    tasks = {task: _agreement(task, own, labels, notes) for task, own in by_task.items() if own}
    return {
        "utterances": len(spoken),
        "labels": list(labels.names),
        "dialogues": dialogues,
        "ratings": tasks,
        "metrics": next((each["metrics"] for each in tasks.values()), {}),
    }


def _agreement(task: str, ratings: Sequence[Rating], labels: Labels, notes: list[str]) -> dict[str, Any]:
    chosen: dict[tuple[str, int], dict[str, list[Rating]]] = {}
    for rating in ratings:
        chosen.setdefault((rating.dialogue, rating.utterance), {}).setdefault(rating.rater, []).append(rating)
    counts = {"choices": len(ratings), "raters": len({rating.rater for rating in ratings})}
    if not any(len(raters) > 1 for raters in chosen.values()):
        notes.append(f"No utterance has two raters for {task}, so their agreement is unknown.")
        return {**counts, "metrics": {}, "units": {}}
    if any(len(own) > 1 for raters in chosen.values() for own in raters.values()):
        notes.append(f"Some raters chose several emotions for {task}. Agreement is on the weightiest, or the first.")
    votes = [Counter(max(own, key=lambda r: r.weight).emotion for own in raters.values()) for raters in chosen.values()]
    metric = Metric("rater_agreement")
    columns = {"counts": [[each[name] for name in labels.names] for each in votes]}
    figures = metric.figures(columns, [dialogue for dialogue, _ in chosen], {})
    return {**counts, "metrics": figures, "units": {name: metric.unit(name) for name in figures}}
