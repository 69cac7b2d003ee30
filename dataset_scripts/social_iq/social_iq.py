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
    TRIMS, TRIMS_HELP = ("siq2/trims.json", "trims.json"), "Social-IQ 2.0's siq2/trims.json"
    PUBLISHED_ROWS: ClassVar = {"train": 6159, "validation": 943, "test": 1715}

    @classmethod
    def youtube_span(cls, row: Mapping[str, Any], trims: Mapping[str, float]) -> YouTubeSpan:
        # The official downloader takes a minute, at no more than this height.
        return YouTubeSpan(row["video_id"], row["video_id"], trims.get(row["video_id"]), length_seconds=60, height=360)

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        labelled = annotations.name != _FILE_NAMES["test"]
        table = read_table(annotations, (*COLUMNS, Column("answer_idx", required=labelled)))
        seen: Counter[str] = Counter()
        for row in table:
            qid, video = row.require("qid"), row.require("vid_name")
            seen[qid] += 1
            start, end = row.parse("ts", parse_span) if row.get("ts") else (None, None)
            yield {
                "id": qid if seen[qid] == 1 else f"{qid}#{seen[qid]}",
                "video_id": video,
                "file": f"{video}.mp4",
                "question": row.require("q"),
                "options": [row.get(option) for option in OPTIONS],
                "answer": option_index(row, "answer_idx", 4) if "answer_idx" in table.columns else None,
                "start_seconds": start,
                "end_seconds": end,
            }
