"""Scores on videos with and without writing in the picture, which can give a story away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from roomread.analysis.estimates import Estimates
from roomread.errors import ClipError, SkippableError, import_extra
from roomread.io import file_digest, read_json
from roomread.media import read_frames
from roomread.media.parts import Sampling, Video
from roomread.runs.folder import RunFolder
from roomread.runs.loading import LoadedRun
from roomread.runs.progress import progress
from roomread.runs.scoring import RunScorer

_READINGS = "on_screen_text.json"
_SAMPLING = Sampling(fps=0.5, max_frames=32, max_pixels=640 * 360)
_OCR_PARAMETERS = {"Global.log_level": "error", "Global.use_cls": False, "Det.limit_type": "max"}
_LEAST_CONFIDENCE = 0.9
_LEAST_LETTERS = 3


@dataclass(frozen=True)
class ScreenTextScores:
    """One condition's scores on the videos that show text, or on those that show none."""

    condition: str
    has_text: bool
    video_count: int
    metrics: Estimates

    def to_json(self) -> dict[str, Any]:
        videos = "with text" if self.has_text else "without"
        return {"condition": self.condition, "videos": videos, "count": self.video_count, **self.metrics}


class _Reading(TypedDict):
    #: The hash of the video that was read.
    file: str
    #: The lines in the first frame that has any.
    text: list[str]


def score_by_screen_text(loaded_runs: Sequence[LoadedRun], folder: Path) -> list[ScreenTextScores]:
    """Scores by whether a video shows text. The text is saved in `folder`, where it can be corrected."""
    videos = _videos_shown(loaded_runs)
    if not videos:
        raise SkippableError("no condition shows the videos.")
    readings = _read_videos(videos, folder)
    with_text = {video_id for video_id in videos if readings[video_id]["text"]}
    without_text = videos.keys() - with_text

    scores = []
    for loaded in loaded_runs:
        score = RunScorer(loaded.run, loaded.scorecard)
        for has_text, video_ids in ((True, with_text), (False, without_text)):
            items = [item for item in loaded.scored if item.row["video_id"] in video_ids]
            if items:
                video_count = len({item.row["video_id"] for item in items})
                scores.append(ScreenTextScores(loaded.label, has_text, video_count, score(items)))
    return scores


def _videos_shown(loaded_runs: Sequence[LoadedRun]) -> dict[str, Path]:
    videos = {}
    for loaded in loaded_runs:
        for video_id, files in loaded.run.record.clips.items():
            if "video" in files:
                videos[video_id] = Path(files["video"])
    return videos


def _read_videos(videos: Mapping[str, Path], folder: Path) -> dict[str, _Reading]:
    """The saved readings, with those of the videos that are new or have changed."""
    saved = folder / _READINGS
    readings: dict[str, _Reading] = read_json(saved) if saved.is_file() else {}
    unread = []
    for video_id, path in videos.items():
        if video_id not in readings or readings[video_id].get("file") != file_digest(path):
            unread.append(video_id)
    if not unread:
        return readings

    import_extra("onnxruntime", "ocr")
    engine = import_extra("rapidocr", "ocr").RapidOCR(params=_OCR_PARAMETERS)
    with progress("Reading on-screen text", len(unread), "clips") as bar:
        for video_id in unread:
            path = videos[video_id]
            readings[video_id] = {"file": file_digest(path), "text": _first_text(engine, path)}
            RunFolder(folder).write(_READINGS, readings)
            bar.update()
    return readings


def _first_text(engine: Any, path: Path) -> list[str]:
    try:
        images = read_frames(Video(path, _SAMPLING)).images()
    except ClipError as error:
        raise SkippableError(str(error)) from None
    for image in images:
        recognised = engine(image)
        candidates = zip(recognised.txts or (), recognised.scores or (), strict=True)
        lines = [line for line, confidence in candidates if _is_writing(line, confidence)]
        if lines:
            return lines
    return []


def _is_writing(line: str, confidence: float) -> bool:
    letters = sum(character.isalpha() for character in line)
    return confidence >= _LEAST_CONFIDENCE and letters >= _LEAST_LETTERS
