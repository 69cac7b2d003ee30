"""`roomread.actions`."""

import functools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError, SkippableError, writing
from roomread.io import Column, Row, file_digest, read_json, read_table
from roomread.io.encodings import takes_encoding
from roomread.io.replacing import only_writer, replace_file
from roomread.io.writing import csv_of_rows
from roomread.runs.folder import FORMAT
from roomread.runs.progress import progress
from roomread.sources.source import VIDEO_SUFFIXES
from roomread.tasks.locations import open_dataset

DETECTOR, POSE = "PekingU/rtdetr_r50vd", "usyd-community/vitpose-base-simple"

_DATASET = "mimeqa"
_COLUMNS = ("video", "start", "end", "label", "probability")
_MOST_PEOPLE, _MOST_FPS, _MOST_WINDOW_SECONDS = 20, 60, 120


@takes_encoding
def actions(
    source: str | Path,
    *,
    out: str | Path,
    weights: str | Path | None = None,
    detector: str | Path = DETECTOR,
    pose: str | Path = POSE,
    window: float = 3,
    stride: float = 1.5,
    fps: float = 8,
    threshold: float = 0.7,
    people: int = 2,
    all_views: bool = False,
    draw: str | Path | None = None,
    limit: int | None = None,
    device: str = "auto",
    encoding: str | None = None,
) -> dict[str, Any]:
    """Write the table of timed action labels that MimeQA's `actions` condition reads. The same call resumes.

    Args:
        source: `mimeqa`, a folder or Hub dataset in its form, or any folder of clips.
        out: The CSV file. Its settings are kept beside it, in the same name with `.json` added.
        weights: PoseC3D's checkpoint. By default, the published one is downloaded.
        detector, pose: The models that find people and their joints, by Hub id or folder.
        window, stride: The seconds that one label covers, and those between two labels' starts.
        fps: The frames a second in which poses are found.
        threshold, people: The detector's least score, and how many of the largest people count.
        all_views: Average twenty views of each window, in place of one.
        draw: A folder for copies of the clips with their skeletons.
        limit: Take only the first so many clips.
        device: `auto`, `cpu`, `cuda` or another of torch's devices.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.actions("mimeqa", out="actions.csv")
    """
    limits: dict[str, tuple[float, float]] = {
        "window": (window, _MOST_WINDOW_SECONDS),
        "stride": (stride, _MOST_WINDOW_SECONDS),
        "fps": (fps, _MOST_FPS),
    }
    limits |= {
        "threshold": (threshold, 1),
        "people": (people, _MOST_PEOPLE),
        "limit": (1 if limit is None else limit, math.inf),
    }
    for name, (value, most) in limits.items():
        if not 0 < value <= most:
            raise InputError(
                f"--{name} {value}: give a number above 0{f' and up to {most}' if most < math.inf else ''}."
            )
    if (out := Path(out).expanduser()).suffix.lower() != ".csv":
        raise InputError(f"--out {out}: give a .csv file.")
    drawings = Path(draw).expanduser() if draw else None
    clips = dict(list(_clips(source).items())[:limit])

    from roomread.experiments.action_labels.classifying import ActionClassifier
    from roomread.experiments.action_labels.poses import PoseEstimator
    from roomread.experiments.action_labels.windows import Windows, frame_count, label_clip, poses_in
    from roomread.models.hf.devices import choose_device

    classify = ActionClassifier(weights, device := choose_device(device), all_views=all_views)
    estimate = PoseEstimator(str(detector), str(pose), device, threshold=threshold, most_people=people)
    settings = {"window": window, "stride": stride, "fps": fps, "threshold": threshold, "people": people}
    settings_and_models = {
        **settings,
        "all_views": all_views,
        "weights": file_digest(classify.path),
        **estimate.identity,
    }
    with writing(out):
        for folder in filter(None, (out.parent, drawings)):
            folder.mkdir(parents=True, exist_ok=True)
    failed, files = {}, [str(out)]
    with only_writer(out, f"Another process is writing {out}. Wait for it, or give another --out."):
        table = _Table(out, settings_and_models)
        for number, (name, fetch) in enumerate(clips.items(), 1):
            drawing = drawings / f"{Path(name).stem}-skeletons.mp4" if drawings else None
            if name in table.done and not (drawing and not drawing.exists()):
                continue
            try:
                with progress(f"Clip {number} of {len(clips)}", frame_count(path := fetch(), fps), "frames") as bar:
                    poses = _counted(poses_in(path, fps, estimate, drawing), bar)
                    table.add(name, label_clip(path, poses, Windows(window, stride, fps), classify))
                if drawing:
                    files.append(str(drawing))
            except ClipError as error:
                failed[name] = str(error)
        table.save()
    labelled = {row[0] for row in table.rows}
    nobody = [name for name in clips if name in table.done and name not in labelled]
    notes = [f"{len(labelled & clips.keys())} of {len(clips)} clips have labels, made by a model."]
    if nobody:
        notes.append(f"Nobody was found in {len(nobody)}, such as {nobody[0]}.")
    notes += [f"{name} failed, and the same command tries it again: {why}" for name, why in failed.items()]
    return {
        "format": FORMAT,
        "complete": not failed,
        "rows": len(table.rows),
        "failed": failed,
        "notes": notes,
        "files": files,
    }


def _counted(frames: Iterable[Any], bar: Any) -> Iterator[Any]:
    for frame in frames:
        yield frame
        bar.update()


def _clips(source: str | Path) -> dict[str, Callable[[], Path]]:
    """A function that fetches each clip, by the clip's name in the table. Nothing is downloaded yet."""
    folder = Path(source).expanduser()
    try:
        data = open_dataset(_DATASET, None if source == _DATASET and not folder.is_dir() else source)
        rows = ((row, split) for split in data.splits for row in data.rows(split))
        return {row["video_id"]: functools.partial(data.fetch, "video", row, split) for row, split in rows}
    except SkippableError:
        if not folder.is_dir():
            raise
    paths: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        is_drawing = path.stem.endswith("-skeletons")
        is_clip = path.suffix in VIDEO_SUFFIXES and not (path.name.startswith(".") or is_drawing)
        if is_clip and paths.setdefault(path.stem, path) != path:
            raise InputError(
                f"{paths[path.stem]} and {path} have the same name, so the table could not tell them apart. Rename one."
            )
    if not paths:
        raise InputError(f"{folder} holds no clips. Give a folder of videos, or {_DATASET}.")
    return {path.name: functools.partial(Path, path) for path in paths.values()}


def _cell_of(row: Row, column: str) -> str:
    """A cell to write back. Times get a decimal point, since beside `1,5` a new row's `1.250` would be thousands."""
    is_time = column in ("start", "end") and row.get(column)
    return row.number(column, str) if is_time else row.text(column)


class _Table:
    """The labels so far, which the user may have corrected. A JSON file beside them lists the finished clips."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self._path, self._record, self._settings = path, Path(f"{path}.json"), dict(settings)
        self.rows: list[list[Any]] = []
        self.done: set[str] = set()
        if self._path.exists():
            if not self._record.is_file():
                raise InputError(f"{self._path} exists, and `roomread actions` did not write it. Give another --out.")
            record = read_json(self._record)
            if changed := [name for name, value in self._settings.items() if record["settings"].get(name) != value]:
                raise InputError(f"{self._path} was made with another {changed[0]}. Give the same, or another --out.")
            table = read_table(self._path, list(map(Column, _COLUMNS)), may_be_empty=True)
            self.rows = [[_cell_of(row, name) for name in _COLUMNS] for row in table]
            self.done = {*record["clips"], *(row[0] for row in self.rows)}
        else:
            self._save_record()

    def add(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if name not in self.done:
            self.rows += [[name, *(row[column] for column in _COLUMNS[1:])] for row in rows]
            self.done.add(name)
            self._save_rows()

    def save(self) -> None:
        if not self._path.exists():
            self._save_rows()

    def _save_rows(self) -> None:
        with writing(self._path):
            replace_file(self._path, csv_of_rows(_COLUMNS, self.rows))
        self._save_record()

    def _save_record(self) -> None:
        record = {"format": FORMAT, "settings": self._settings, "clips": sorted(self.done)}
        with writing(self._record):
            replace_file(self._record, json.dumps(record, indent=1).encode())
