"""What PIVOTS' tasks share."""

import functools
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from roomread.errors import InputError
from roomread.io import Column, read_subtitles, read_text
from roomread.io.digests import text_version
from roomread.media.parts import Frames, Part, Sampling, Video
from roomread.request import Decoding
from roomread.tasks.base import Task
from roomread.tasks.pivots import prompts
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import Template, render
from roomread.tasks.reader import DataReader, FindFile
from roomread.tasks.records import Clip, DatasetRow, Span
from roomread.tasks.settings import Condition, Config

RUBRIC = "pivots/rubric"
MORE_FRAMES = {f"frames_{count}": Condition({"frames": count}) for count in (12, 15)}

_RESULT_FILE = (Column("id", ("item_id",)), Column("reply", ("raw",)))
# A download or a cut may fall a little short of the stated length.
_SHORT_BY_SECONDS = 1.0


class PivotsReader(DataReader):
    task: "PivotsTask"

    def dataset_config(self, dataset: str) -> str:
        return self.task.name.partition("/")[2]

    def released_templates(self, find: FindFile) -> Mapping[str, str]:
        prompt_path = find(f"prompts/{prompts.RELEASED_FILES[self.task.form(self.config)]}")
        rubric_path = find("prompts/pivots_definition.md")
        if not (prompt_path and rubric_path):
            return {}
        prompt = read_text(prompt_path)
        self.task.templates(self.config)[self.task.name].check(prompt, str(prompt_path))
        return {self.task.name: prompt + "{media}", RUBRIC: read_text(rubric_path)}


class PivotsPresenter(Presenter):
    def question(self, row: DatasetRow) -> str:
        return f"The {scale_of(row)}"

    def played_span(self, row: DatasetRow, clip: Clip) -> Span:
        return video_span(row, clip) if _video_is_uncut(row, clip) else (0.0, None)

    def key_frames(self, row: DatasetRow, clip: Clip) -> Mapping[str, float]:
        times = dict(zip("ABCDE", row.get("option_seconds", ()), strict=False))
        if "frame_seconds" in row:
            times["The frame"] = row["frame_seconds"]
        start, _ = video_span(row, clip)
        return {caption: start + seconds for caption, seconds in times.items()}


class PivotsTask(Task):
    dataset = "pivots"
    data_help = (
        "Only example records are public so far: clone github.com/ciossayin/pivots-bench and give it as --data. "
        "Put the clips in its videos/, or give a Social-IQ 2.0 folder as --media; `roomread fetch pivots` gets them."
    )
    group_order: ClassVar = {"dimension": tuple(prompts.DIMENSIONS), "subset": ("social_iq", "youtube")}
    reader = PivotsReader
    presenter = PivotsPresenter

    @abstractmethod
    def form(self, config: Config) -> str:
        """The key of its instruction, and of the release's prompt file."""

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        # The toolkit leaves frames at their own size.
        return Sampling(fps=None, max_frames=8, max_pixels=3840 * 2160 if protocol == "paper" else Sampling.max_pixels)

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        reasons = protocol == "paper" or settings.get("setting") in ("multi_stage", "in_context")
        return Decoding(max_tokens=1024 if reasons else 64)

    def templates(self, config: Config) -> Mapping[str, Template]:
        # The rubric comes first, so that a model reads it once for a whole run.
        ending = "{question}\n{options}\n{media}" if config.protocol == "paper" else "{media}\n{question}\n{options}"
        text = f"{{definition}}\n\n{prompts.INSTRUCTIONS[self.form(config)]}\n{{inputs}}\n{ending}"
        optional = ("definition", "inputs", "media", "transcript", "options")
        return {self.name: Template(text, ("question",), optional), RUBRIC: Template(prompts.RUBRIC, ())}

    def departures(self, config: Config) -> list[str]:
        wording = "The question is in roomread's words, since the release has it only in its code."
        if self.name not in config.released:
            wording = "The prompt is in roomread's words: the data has no prompts/ folder, or --prompt replaces it."
        return [
            wording,
            "Replies are read by roomread's parser. The paper's is not known, and the toolkit's misreads many.",
            "The paper sampled with each provider's defaults; here decoding is as in the settings.",
        ]

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {"dimension": row["dimension"], "subset": row["subset"]}

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        if clip.duration_seconds is None:
            return None
        if (end := video_span(row, clip)[1]) > clip.duration_seconds + _SHORT_BY_SECONDS:
            return f"{clip.files['video']} lasts {clip.duration_seconds:g} s, and the item needs it up to {end:g} s."
        return None

    def question_span(self, row: DatasetRow, config: Config) -> None:
        """No span is reported: an item's times say where its clip was cut from, and it asks about the whole clip."""

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        """Parse the toolkit's raw replies again. Its own `pred` and labels are ignored."""
        return file.plain(file.read(PLAIN, _RESULT_FILE))

    def parts(
        self, config: Config, given: Sequence[str], media: Sequence[Part], **fields: str | Sequence[Part]
    ) -> tuple[Part, ...]:
        """A prompt's parts. `given` names the inputs that the media holds, and the prompt mentions no others."""
        listed = " and ".join(filter(None, (", ".join(given[:-1]), *given[-1:])))
        inputs = f"You are given {listed}." if given else ""
        fields = {"definition": config.templates[RUBRIC], "inputs": inputs, "options": "", "transcript": "", **fields}
        return render(config.templates[self.name], media, **fields)


def _is_uncut(row: DatasetRow, path: Path, reaches_past_span: bool) -> bool:
    """Whether a file is the whole source, from which the clip has yet to be cut: by its name, or by its length."""
    is_social_iq = path.stem == row["youtube_id"] and path.stem not in (row["video_id"], Path(row["file"]).stem)
    return bool(row["subset"] == "own" or is_social_iq or reaches_past_span)


def _video_is_uncut(row: DatasetRow, clip: Clip) -> bool:
    duration, end = clip.duration_seconds or 0, row["end_seconds"]
    is_longer = duration > end - row["start_seconds"] + _SHORT_BY_SECONDS and duration >= end - _SHORT_BY_SECONDS
    return "video" in clip.files and _is_uncut(row, clip.files["video"], is_longer)


def _span(row: DatasetRow, is_uncut: bool) -> tuple[float, float]:
    start = row["start_seconds"] if is_uncut else 0.0
    return start, start + row["end_seconds"] - row["start_seconds"]


def video_span(row: DatasetRow, clip: Clip) -> tuple[float, float]:
    return _span(row, _video_is_uncut(row, clip))


def transcript_span(row: DatasetRow, clip: Clip) -> tuple[float, float]:
    """The span of the subtitles to show.

    They cover the whole source if a cue starts after the clip's end, or if they are named like its video.
    """
    path = clip.files["transcript"]
    is_longer = (
        _last_cue_start(path, text_version(path)) > row["end_seconds"] - row["start_seconds"] + _SHORT_BY_SECONDS
    )
    goes_with_video = _video_is_uncut(row, clip) and path.stem == clip.files["video"].stem
    return _span(row, _is_uncut(row, path, is_longer or goes_with_video))


@functools.lru_cache(maxsize=256)
def _last_cue_start(path: Path, version: object) -> float:
    try:
        return max((cue.start_seconds for cue in read_subtitles(path)), default=0)
    except InputError:  # The file has no times, or has an error that is reported when it is read.
        return 0


def clip_frames(row: DatasetRow, clip: Clip, config: Config) -> Part:
    path, sampling = clip.files["video"], config.sampling
    start, end = video_span(row, clip)
    if config.protocol != "paper":
        return Video(path, sampling, start, end)
    count = (
        min(sampling.max_frames, max(1, round((end - start) * sampling.fps))) if sampling.fps else sampling.max_frames
    )
    return frames_at([round(k * (end - start) / (count + 1), 3) for k in range(1, count + 1)], row, clip, config)


def frames_at(seconds: Sequence[float], row: DatasetRow, clip: Clip, config: Config) -> Frames:
    """Frames without their times, since the times would reveal the middle one of five options."""
    path, start = clip.files["video"], video_span(row, clip)[0]
    return Frames(path, tuple(start + each for each in seconds), config.sampling.max_pixels, timed=False)


def scale_of(row: DatasetRow) -> str:
    return (
        f"{row['dimension']} ({prompts.DIMENSIONS[row['dimension']]}) rating from {row['subject']} to {row['target']}"
    )
