"""Social-IQ 2.0, from the challenge's repository."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import datasets

from roomread.io import Column, parse_span, read_table
from roomread.io.builder import LayoutBuilder, option_index
from roomread.io.youtube import YouTubeSpan

OPTIONS = ("a0", "a1", "a2", "a3")
COLUMNS = (
    *map(Column, ("qid", "q", "vid_name", *OPTIONS)),
    Column("ts", required=False),
)
_FILE_NAMES = {"train": "qa_train.json", "validation": "qa_val.json", "test": "qa_test.json"}


class SocialIQ(LayoutBuilder):
    """Four-option questions about one-minute videos of people talking."""

    FEATURES = datasets.Features(
        {
            "id": datasets.Value("string"),
            "video_id": datasets.Value("string"),
            "file": datasets.Value("string"),
            "question": datasets.Value("string"),
            "options": datasets.List(datasets.Value("string")),
            "answer": datasets.Value("int64"),
            "start_seconds": datasets.Value("float64"),
            "end_seconds": datasets.Value("float64"),
        }
    )
    ANNOTATIONS: ClassVar = {split: (f"siq2/qa/{name}", f"qa/{name}", name) for split, name in _FILE_NAMES.items()}
    VIDEO_FOLDERS = ("siq2/video", "video", "videos")
    TRANSCRIPT_FOLDERS = ("siq2/transcript", "transcript", "transcripts")
    IS_ON_YOUTUBE = True
    TRIMS = ("siq2/trims.json", "trims.json")
    TRIMS_HELP = "Social-IQ 2.0's siq2/trims.json"
    PUBLISHED_ROWS: ClassVar = {"train": 6159, "validation": 943, "test": 1715}

    @classmethod
    def youtube_span(cls, row: Mapping[str, Any], trims: Mapping[str, float]) -> YouTubeSpan:
        video = row["video_id"]
        # The official downloader takes a minute, at no more than this height.
        return YouTubeSpan(video, video, trims.get(video), length_seconds=60, height=360)

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        is_labelled = annotations.name != _FILE_NAMES["test"]
        table = read_table(annotations, (*COLUMNS, Column("answer_idx", required=is_labelled)))
        has_answers = "answer_idx" in table.columns
        times_seen: Counter[str] = Counter()
        for row in table:
            qid = row.require("qid")
            video = row.require("vid_name")
            times_seen[qid] += 1
            start, end = row.parse("ts", parse_span) if row.get("ts") else (None, None)
            yield {
                "id": qid if times_seen[qid] == 1 else f"{qid}#{times_seen[qid]}",
                "video_id": video,
                "file": f"{video}.mp4",
                "question": row.require("q"),
                "options": [row.get(option) for option in OPTIONS],
                "answer": option_index(row, "answer_idx", len(OPTIONS)) if has_answers else None,
                "start_seconds": start,
                "end_seconds": end,
            }
