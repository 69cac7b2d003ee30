"""Scores on videos with and without writing in the picture, which can give a story away."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, SkippableError, import_extra
from roomread.io import file_digest, read_json
from roomread.media import read_frames
from roomread.media.parts import Sampling, Video
from roomread.runs.folder import RunFolder
from roomread.runs.loading import LoadedRun
from roomread.runs.progress import progress
from roomread.runs.scoring import RunScorer

FOUND = "on_screen_text.json"

_SAMPLING = Sampling(fps=0.5, max_frames=32, max_pixels=640 * 360)
_LEAST_CONFIDENCE, _LEAST_LETTERS = 0.9, 3


def by_on_screen_text(loaded_runs: Sequence[LoadedRun], root: Path) -> list[dict[str, Any]]:
    """Scores by whether a video shows text. The text that was found is saved in `root`, where it can be corrected."""
    clips = {
        name: Path(files["video"])
        for each in loaded_runs
        for name, files in each.run.record.clips.items()
        if "video" in files
    }
    if not clips:
        raise SkippableError("no condition shows the videos.")
    found = read_json(root / FOUND) if (root / FOUND).is_file() else {}
    if unread := [name for name, path in clips.items() if found.get(name, {}).get("file") != file_digest(path)]:
        import_extra("onnxruntime", "ocr")
        engine = import_extra("rapidocr", "ocr").RapidOCR(
            params={"Global.log_level": "error", "Global.use_cls": False, "Det.limit_type": "max"}
        )
        with progress("Reading on-screen text", len(unread), "clips") as bar:
            for name in unread:
                found[name] = {"file": file_digest(clips[name]), "text": _first_text(engine, clips[name])}
                RunFolder(root).write(FOUND, found)
                bar.update()
    rows = []
    for loaded in loaded_runs:
        score, seen = RunScorer(loaded.run, loaded.scorecard), [o for o in loaded.scored if o.row["video_id"] in clips]
        for title, has_text in (("with text", True), ("without", False)):
            if own := [outcome for outcome in seen if bool(found[outcome.row["video_id"]]["text"]) == has_text]:
                count = len({outcome.row["video_id"] for outcome in own})
                rows.append({"condition": loaded.label, "videos": title, "count": count, **score(own)})
    return rows


def _first_text(engine: Any, path: Path) -> list[str]:
    try:
        images = read_frames(Video(path, _SAMPLING)).images()
    except ClipError as error:
        raise SkippableError(str(error)) from None
    for image in images:
        read = engine(image)
        lines = zip(read.txts or (), read.scores or (), strict=True)
        if sure := [
            t for t, score in lines if score >= _LEAST_CONFIDENCE and sum(map(str.isalpha, t)) >= _LEAST_LETTERS
        ]:
            return sure
    return []
