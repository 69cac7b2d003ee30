"""PIVOTSBench, from its repository."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, TypeVar

import datasets

from roomread.io import Column, Row, parse_seconds, read_table, unknown
from roomread.io.builder import LayoutBuilder, unique_id
from roomread.io.problems import Problems
from roomread.io.values import clip_path, parse_list, parse_number
from roomread.io.youtube import YouTubeSpan

T = TypeVar("T")

_DIMENSIONS = "PIVOTS"
_POSITIONS = "ABCDE"
_CUES = "ABCDEFGHIJ"
_SUBSETS = {"social_iq_2.0": "social_iq", "social_iq": "social_iq", "youtube": "youtube", "own": "own"}
_SCORING = ("data/task1_scoring.jsonl", "task1_scoring.jsonl")
_DESCRIBED_CLIPS = 191
# The release's records were read off the paper's figures, and these are their clips.
_EXAMPLE_CLIPS = {"4AmVjblOvy4_0_30s", "figure1_left", "figure1_right"}

_COLUMNS = (
    Column("item_id"),
    Column("subject"),
    Column("target"),
    Column("video.video_id"),
    Column("video.source"),
    Column("video.start_sec"),
    Column("video.end_sec"),
    Column("video.youtube_id", required=False),
    Column("video.clip_file", required=False),
    Column("video.transcript_file", required=False),
)
_TEXT = datasets.Value("string")
_NUMBER = datasets.Value("float64")
_FEATURES = {
    "id": _TEXT,
    "video_id": _TEXT,
    "file": _TEXT,
    "subset": _TEXT,
    "youtube_id": _TEXT,
    "start_seconds": _NUMBER,
    "end_seconds": _NUMBER,
    "subject": _TEXT,
    "target": _TEXT,
    "dimension": _TEXT,
}


class _Pivots(LayoutBuilder):
    VIDEO_FOLDERS = ("videos", "siq2/video", "video")
    IS_ON_YOUTUBE = True
    TRIMS = ("siq2/trims.json", "trims.json")
    TRIMS_HELP = "Social-IQ 2.0's siq2/trims.json"
    #: The columns that this file has beside those of every record.
    COLUMNS: ClassVar[tuple[Column, ...]]

    @classmethod
    def kind(cls, split: str, rows: Sequence[Mapping[str, Any]]) -> str:
        clips = {row["video_id"] for row in rows}
        if clips <= _EXAMPLE_CLIPS:
            return "example"
        return "benchmark" if len(clips) == _DESCRIBED_CLIPS and clips & _EXAMPLE_CLIPS else "custom"

    @classmethod
    def files(cls, kind: str, row: Mapping[str, Any]) -> list[PurePosixPath]:
        suffix = ".mp4" if kind == "video" else ".vtt"
        named_file = row["file"] if kind == "video" else row["transcript_file"]
        names = [named_file, row["video_id"] + suffix]
        # Social-IQ 2.0's own file holds the minute that the clip is part of.
        if row["youtube_id"] and row["subset"] == "social_iq":
            names.append(row["youtube_id"] + suffix)
        return [PurePosixPath(name) for name in dict.fromkeys(names) if name]

    @classmethod
    def youtube_span(cls, row: Mapping[str, Any], trims: Mapping[str, float]) -> YouTubeSpan:
        start = row["start_seconds"]
        length = row["end_seconds"] - row["start_seconds"]
        if row["subset"] != "social_iq":
            return YouTubeSpan(row["video_id"], row["youtube_id"], start, length, height=720)
        # A Social-IQ clip's times count from the start of that benchmark's minute.
        minute = trims.get(row["youtube_id"])
        start = None if minute is None else minute + start
        return YouTubeSpan(row["video_id"], row["youtube_id"], start, length, height=360)

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        clip_files = _clip_files(side_files)
        rows: list[dict[str, Any]] = []
        places: dict[str, str] = {}
        problems = Problems()
        for line in read_table(annotations, (*_COLUMNS, *cls.COLUMNS)):
            with problems.noted():
                item = unique_id(line, line.require("item_id"), places)
                common = _common_fields(line, item, clip_files)
                rows += [{**common, **fields} for fields in cls.items(line, problems)]
        problems.raise_any()
        yield from rows

    @classmethod
    def items(cls, line: Row, problems: Problems) -> Iterator[dict[str, Any]]:
        """The fields of each item that a record holds, beside the common ones."""
        raise NotImplementedError


class Scoring(_Pivots):
    """How one person relates to another, on one of six scales from -2 to 2."""

    CONFIG = "scoring"
    FEATURES = datasets.Features(
        {**_FEATURES, "record": _TEXT, "transcript_file": _TEXT, "score": datasets.Value("int64")}
    )
    ANNOTATIONS: ClassVar = {"test": _SCORING}
    TRANSCRIPT_FOLDERS = ("transcripts", "siq2/transcript", "transcript")
    COLUMNS = tuple(Column(f"scores.{dimension}.score") for dimension in _DIMENSIONS)

    @classmethod
    def items(cls, line: Row, problems: Problems) -> Iterator[dict[str, Any]]:
        record = line.get("item_id")
        transcript = line.get("video.transcript_file")
        for dimension in _DIMENSIONS:
            column = f"scores.{dimension}.score"
            score = None
            if line.get(column):
                with problems.noted():
                    score = line.parse(column, _score)
            if score is not None:
                yield {
                    "id": f"{record}__{dimension}",
                    "record": record,
                    "dimension": dimension,
                    "transcript_file": str(clip_path(transcript)) if transcript else None,
                    "score": score,
                }


class Keyframe(_Pivots):
    """Which of five frames best shows a rating."""

    CONFIG = "keyframe"
    FEATURES = datasets.Features(
        {**_FEATURES, "option_seconds": datasets.List(_NUMBER), "answer": datasets.Value("int64")}
    )
    ANNOTATIONS: ClassVar = {"test": ("data/task2_keyframe.jsonl", "task2_keyframe.jsonl")}
    SIDE_FILES = _SCORING
    COLUMNS = tuple(map(Column, ("dimension", "options_sec", "answer")))

    @classmethod
    def items(cls, line: Row, problems: Problems) -> Iterator[dict[str, Any]]:
        yield {
            "dimension": line.parse("dimension", _letter(_DIMENSIONS)),
            "option_seconds": line.parse("options_sec", _list_of(5, parse_seconds)),
            "answer": _POSITIONS.index(line.parse("answer", _letter(_POSITIONS))),
        }


class Cues(_Pivots):
    """Which two of five visual cues in a frame best show a rating."""

    CONFIG = "cues"
    FEATURES = datasets.Features(
        {
            **_FEATURES,
            "frame_seconds": _NUMBER,
            "option_cues": datasets.List(_TEXT),
            "answer": datasets.List(datasets.Value("int64")),
        }
    )
    ANNOTATIONS: ClassVar = {"test": ("data/task3_causal.jsonl", "task3_causal.jsonl")}
    SIDE_FILES = _SCORING
    COLUMNS = tuple(map(Column, ("dimension", "frame_sec", "options", "answer")))

    @classmethod
    def items(cls, line: Row, problems: Problems) -> Iterator[dict[str, Any]]:
        parse_position = _letter(_POSITIONS, "an option's position, not a cue code: ")
        positions = line.parse("answer", _list_of(2, parse_position))
        yield {
            "dimension": line.parse("dimension", _letter(_DIMENSIONS)),
            "frame_seconds": line.parse("frame_sec", parse_seconds),
            "option_cues": line.parse("options", _list_of(5, _letter(_CUES))),
            "answer": sorted(map(_POSITIONS.index, positions)),
        }


def _clip_files(scoring_files: Mapping[str, Path]) -> dict[str, str]:
    """Each clip's file, by its id. Only the scoring file names them."""
    files = {}
    for path in scoring_files.values():
        for row in read_table(path, _COLUMNS):
            if row.get("video.clip_file"):
                files[row.get("video.video_id")] = row.get("video.clip_file")
    return files


def _common_fields(line: Row, item: str, clip_files: Mapping[str, str]) -> dict[str, Any]:
    video = line.require("video.video_id")
    source = line.require("video.source")
    if source.casefold() not in _SUBSETS:
        raise line.error(unknown("video.source", source, _SUBSETS))
    start = line.parse("video.start_sec", parse_seconds)
    end = line.parse("video.end_sec", parse_seconds)
    if end <= start:
        raise line.error(f"end_sec is {end:g} and start_sec {start:g}. Put the start before the end.")
    file = line.get("video.clip_file") or clip_files.get(video) or f"{video}.mp4"
    return {
        "id": item,
        "video_id": video,
        "file": str(clip_path(file)),
        "subset": _SUBSETS[source.casefold()],
        "youtube_id": line.get("video.youtube_id") or None,
        "start_seconds": start,
        "end_seconds": end,
        "subject": line.require("subject"),
        "target": line.require("target"),
    }


def _score(text: str) -> int:
    score = parse_number(text)
    if score not in range(-2, 3):
        raise ValueError("give a whole number from -2 to 2, or null")
    return int(score)


def _letter(alphabet: str, meaning: str = "") -> Callable[[str], str]:
    def parse(text: str) -> str:
        letter = text.strip().upper()
        if letter not in set(alphabet):
            raise ValueError(f"give {meaning}one of {', '.join(alphabet)}")
        return letter

    return parse


def _list_of(count: int, parse_one: Callable[[str], T]) -> Callable[[str], list[T]]:
    def parse(text: str) -> list[T]:
        values = [parse_one(str(value)) for value in parse_list(text)]
        if not len(values) == len(set(values)) == count:
            raise ValueError(f"give a list of {count} different values")
        return values

    return parse
