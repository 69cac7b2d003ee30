"""Writing an imported study, and summing it up."""

import itertools
import json
import os
import shlex
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from roomread.analysis.agreement import on_a_scale
from roomread.errors import InputError
from roomread.io import digest, file_digest, read_json
from roomread.io.replacing import replacing_folder
from roomread.io.text import MOST_BYTES, MOST_CELLS
from roomread.io.writing import csv_bytes, csv_of_rows
from roomread.lab.study.ratings import StudyRatings
from roomread.lab.study.utterances import Utterances
from roomread.sources.source import FORMAT, MANIFEST
from roomread.tasks.emotion.agreement import on_emotions
from roomread.tasks.emotion.dialogues import TASKS
from roomread.tasks.emotion.labels import Labels
from roomread.tasks.emotion.rating_scales import SCALE_RATINGS, SCALES
from roomread.tasks.participants import PARTICIPANTS, participants_in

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
    """Refuse to replace anything but an earlier import that has not been changed."""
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


def readmitted(out: Path, kept: Collection[str]) -> list[str]:
    """A note on each of the `kept` participants whom the dataset that is about to be replaced excludes."""
    earlier = participants_in(lambda name: out / name if (out / name).is_file() else None).get("excluded", {})
    return [
        f"{name} was excluded from {out} before, and is now included. To leave them out again, give "
        f"--exclude {shlex.quote(f'{name}={reason}')}."
        for name, reason in earlier.items()
        if name in kept
    ]


def write(out: Path, about: Mapping[str, str], contents: Mapping[str, bytes], files: Mapping[str, Path]) -> None:
    """Write the dataset. `files` are hard-linked where possible, and copied otherwise."""
    with replacing_folder(out) as draft:
        for name in (*contents, *files):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        for name, path in files.items():
            try:
                os.link(path.resolve(), draft / name)
            except OSError:
                shutil.copyfile(path, draft / name)
        written = {**{name: file_digest(draft / name) for name in contents}, **dict.fromkeys(files)}
        manifest = {"format": FORMAT, **about, "imported": written}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def write_emotions(
    out: Path,
    spoken: Utterances,
    study: StudyRatings,
    labels: Labels,
    participants: Sequence[Mapping[str, Any]],
    files: Mapping[str, Path],
) -> None:
    named = zip(labels.names, labels.groups, labels.chinese, strict=True)
    order = ("dialogue", "utterance", "speaker", "text", "video", "start", "end", "image")
    lines = [{**dict.fromkeys(order), **each} for each in spoken.values()]
    tables = {
        "utterances.csv": lines,
        "labels.csv": [{"label": name, "group": group, "chinese": word} for name, group, word in named],
        PARTICIPANTS: participants,
    }
    contents = {"README.md": _CARD.format(content=digest(lines)).encode()}
    contents |= {name: csv_bytes(rows) for name, rows in tables.items() if rows}
    records = {"ratings.csv": study.emotions, SCALE_RATINGS: study.on_scales, SCALES: list(study.scales.values())}
    contents |= {name: _csv_of(name, own) for name, own in records.items() if own}
    write(out, {"dataset": "emotion"}, contents, files)


def _csv_of(name: str, records: Any) -> bytes:
    names = [each.name for each in fields(records[0])]
    content = csv_of_rows(names, map(attrgetter(*names), records))
    if len(records) * len(names) > MOST_CELLS or len(content) > MOST_BYTES:
        raise InputError(
            f"{name} would hold {len(records):,} ratings, and a table has at most {MOST_CELLS:,} cells and "
            f"{MOST_BYTES // 10**6} MB. Import the dialogues in two parts."
        )
    return content


def summary(spoken: Utterances, study: StudyRatings, labels: Labels, notes: list[str]) -> dict[str, Any]:
    """The import's counts. Anything else that the user should know is added to `notes`."""
    rated = Counter((name, task) for name, _, task in {(r.dialogue, r.utterance, r.task) for r in study.emotions})
    dialogues: list[dict[str, Any]] = []
    for name, grouped in itertools.groupby(spoken.values(), key=itemgetter("dialogue")):
        own = list(grouped)
        about = {"dialogue": name, "speakers": ", ".join(dict.fromkeys(each["speaker"] for each in own))}
        about |= {"utterances": len(own), "pictured": sum(bool(each["video"] or each["image"]) for each in own)}
        dialogues.append({**about, **{task: rated[name, task] for task in TASKS}})
    if unseen := sum(each["utterances"] - each["pictured"] for each in dialogues):
        notes.append(f"{unseen} utterances have no clip or still, so only --inputs transcript can ask about them.")
    if not study.emotions and not study.on_scales:
        notes.append("There are no ratings yet. A model can still be run, and its distributions are exported.")
    by_task = {task: [rating for rating in study.emotions if rating.task == task] for task in TASKS}
    tasks = {task: on_emotions(task, own, notes) for task, own in by_task.items() if own}
    on_scales: dict[str, dict[Any, list[float]]] = {name: {} for name in study.scales}
    for each in study.on_scales:
        on_scales[each.scale].setdefault((each.dialogue, each.utterance, each.task), []).append(each.value)
    scales = {
        name: {"low": study.scales[name].low, "high": study.scales[name].high, "ratings": sum(map(len, own.values()))}
        | on_a_scale(own, [unit[0] for unit in own])
        for name, own in on_scales.items()
    }
    return {
        "utterances": len(spoken),
        "labels": list(labels.names),
        "dialogues": dialogues,
        "ratings": tasks,
        "scales": scales,
        "metrics": next((each["metrics"] for each in tasks.values()), {}),
    }
