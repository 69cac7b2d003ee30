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

_DIMENSIONS, _POSITIONS, _CUES = "PIVOTS", "ABCDE", "ABCDEFGHIJ"
_SUBSETS = {"social_iq_2.0": "social_iq", "social_iq": "social_iq", "youtube": "youtube", "own": "own"}
_SCORING = ("data/task1_scoring.jsonl", "task1_scoring.jsonl")
_DESCRIBED_CLIPS = 191
# The release's records were read off the paper's figures, and these are their clips.
_EXAMPLE_CLIPS = {"4AmVjblOvy4_0_30s", "figure1_left", "figure1_right"}

_COLUMNS = (
    *map(
        Column, ("item_id", "subject", "target", "video.video_id", "video.source", "video.start_sec", "video.end_sec")
    ),
    *(Column(f"video.{name}", required=False) for name in ("youtube_id", "clip_file", "transcript_file")),
)
_TEXT, _NUMBER = datasets.Value("string"), datasets.Value("float64")
_FEATURES = {
    **dict.fromkeys(("id", "video_id", "file", "subset", "youtube_id"), _TEXT),
    **dict.fromkeys(("start_seconds", "end_seconds"), _NUMBER),
    **dict.fromkeys(("subject", "target", "dimension"), _TEXT),
}


class _Pivots(LayoutBuilder):
    VIDEO_FOLDERS = ("videos", "siq2/video", "video")
    IS_ON_YOUTUBE = True
    TRIMS, TRIMS_HELP = ("siq2/trims.json", "trims.json"), "Social-IQ 2.0's siq2/trims.json"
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
        names = [row["file"] if kind == "video" else row["transcript_file"], row["video_id"] + suffix]
        # Social-IQ 2.0's own file holds the minute that the clip is part of.
        if row["youtube_id"] and row["subset"] == "social_iq":
            names.append(row["youtube_id"] + suffix)
        return [PurePosixPath(name) for name in dict.fromkeys(names) if name]

    @classmethod
    def youtube_span(cls, row: Mapping[str, Any], trims: Mapping[str, float]) -> YouTubeSpan:
        start, length = row["start_seconds"], row["end_seconds"] - row["start_seconds"]
        if row["subset"] != "social_iq":
            return YouTubeSpan(row["video_id"], row["youtube_id"], start, length, height=720)
        # A Social-IQ clip's times count from the start of that benchmark's minute.
        minute = trims.get(row["youtube_id"])
        start = None if minute is None else minute + start
        return YouTubeSpan(row["video_id"], row["youtube_id"], start, length, height=360)

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        # Only the scoring file names the clips' files.
        named = (row for path in side_files.values() for row in read_table(path, _COLUMNS))
        files = {row.get("video.video_id"): row.get("video.clip_file") for row in named if row.get("video.clip_file")}
        rows: list[dict[str, Any]] = []
        places: dict[str, str] = {}
        problems = Problems()
        for line in read_table(annotations, (*_COLUMNS, *cls.COLUMNS)):
            with problems.noted():
                record = _record(line, unique_id(line, line.require("item_id"), places), files)
                rows += [{**record, **own} for own in cls.items(line, problems)]
        problems.raise_any()
        yield from rows

    @classmethod
    def items(cls, line: Row, problems: Problems) -> Iterator[dict[str, Any]]:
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
        record, transcript = line.get("item_id"), line.get("video.transcript_file")
        for dimension in _DIMENSIONS:
            score = None
            with problems.noted():
                score = line.parse(column, _score) if line.get(column := f"scores.{dimension}.score") else None
            if score is not None:
                names = {"id": f"{record}__{dimension}", "record": record, "dimension": dimension}
                yield {**names, "transcript_file": str(clip_path(transcript)) if transcript else None, "score": score}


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
        positions = line.parse("answer", _list_of(2, _letter(_POSITIONS, "an option's position, not a cue code: ")))
        yield {
            "dimension": line.parse("dimension", _letter(_DIMENSIONS)),
            "frame_seconds": line.parse("frame_sec", parse_seconds),
            "option_cues": line.parse("options", _list_of(5, _letter(_CUES))),
            "answer": sorted(map(_POSITIONS.index, positions)),
        }


def _record(line: Row, item: str, files: Mapping[str, str]) -> dict[str, Any]:
    video, source = line.require("video.video_id"), line.require("video.source")
    if source.casefold() not in _SUBSETS:
        raise line.error(unknown("video.source", source, _SUBSETS))
    start, end = (line.parse(f"video.{name}_sec", parse_seconds) for name in ("start", "end"))
    if end <= start:
        raise line.error(f"end_sec is {end:g} and start_sec {start:g}. Put the start before the end.")
    return {
        "id": item,
        "video_id": video,
        "file": str(clip_path(line.get("video.clip_file") or files.get(video) or f"{video}.mp4")),
        "subset": _SUBSETS[source.casefold()],
        "youtube_id": line.get("video.youtube_id") or None,
        "start_seconds": start,
        "end_seconds": end,
        "subject": line.require("subject"),
        "target": line.require("target"),
    }


def _score(text: str) -> int:
    if (score := parse_number(text)) not in range(-2, 3):
        raise ValueError("give a whole number from -2 to 2, or null")
    return int(score)


def _letter(alphabet: str, meaning: str = "") -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.strip().upper() not in set(alphabet):
            raise ValueError(f"give {meaning}one of {', '.join(alphabet)}")
        return text.strip().upper()

    return parse


def _list_of(count: int, parse_one: Callable[[str], T]) -> Callable[[str], list[T]]:
    def parse(text: str) -> list[T]:
        values = [parse_one(str(value)) for value in parse_list(text)]
        if not len(values) == len(set(values)) == count:
            raise ValueError(f"give a list of {count} different values")
        return values

    return parse
