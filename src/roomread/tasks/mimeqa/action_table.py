"""Timed action labels, as a recogniser such as PoseC3D gives them."""

from collections.abc import Collection
from pathlib import Path

from roomread.io import Column, clock, parse_seconds, read_table
from roomread.io.problems import Problems
from roomread.io.values import KnownIds, clip_path, find_id

_COLUMNS = (
    Column("video", ("file_name", "file", "video_id")),
    Column("start", ("start_seconds", "start_time")),
    Column("end", ("end_seconds", "end_time")),
    Column("label", ("action",)),
)


def read_actions(path: Path, videos: Collection[str]) -> dict[str, str]:
    """By `video_id`, a line for each action, in the order of time."""
    known = KnownIds(videos)

    def video_of(cell: str) -> str | None:
        return find_id(clip_path(cell).name, known) or find_id(clip_path(cell).stem, known)

    actions: dict[str, list[tuple[float, float, str]]] = {}
    problems = Problems()
    for row in read_table(path, _COLUMNS):
        with problems.noted():
            if (video := row.parse("video", video_of)) is None:
                raise row.error(f"the data has no video {row.get('video')!r}. Fix the name, or remove the row.")
            start, end = row.parse("start", parse_seconds), row.parse("end", parse_seconds)
            if end < start:
                raise row.error(f"it ends at {end:g} s, and starts at {start:g} s. Put the start before the end.")
            actions.setdefault(video, []).append((start, end, " ".join(row.require("label").split())))
    problems.raise_any()
    return {
        video: "".join(f"[{clock(start)} to {clock(end)}] {label}\n" for start, end, label in sorted(own))
        for video, own in actions.items()
    }
