"""Timed action labels, as a recogniser such as PoseC3D gives them."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from roomread.errors import SkippableError
from roomread.io import Column, Row, clock, parse_seconds, read_table
from roomread.io.problems import Problems
from roomread.io.values import KnownIds, clip_path, find_id
from roomread.tasks.data_files import find_table
from roomread.tasks.reader import FindFile

_COLUMNS = (
    Column("video", ("file_name", "file", "video_id")),
    Column("start", ("start_seconds", "start_time")),
    Column("end", ("end_seconds", "end_time")),
    Column("label", ("action",)),
)


class _Action(NamedTuple):
    start_seconds: float
    end_seconds: float
    label: str

    def line(self) -> str:
        return f"[{clock(self.start_seconds)} to {clock(self.end_seconds)}] {self.label}\n"


def find_actions(setting: str, find: FindFile) -> Path | None:
    """The table that a value of `--set actions` stands for, or None if it turns the labels off."""
    if setting.casefold() in ("", "false"):
        return None
    if setting.casefold() != "true":
        return Path(setting).expanduser()
    path = find_table("actions.csv", find)
    if path is None:
        raise SkippableError(
            "The data has no actions.csv. Add one with video, start, end and label, or --set actions=FILE."
        )
    return path


def read_actions(path: Path, videos: Collection[str]) -> dict[str, str]:
    """By `video_id`, a line for each action, in the order of time."""
    known_videos = KnownIds(videos)

    def video_of(cell: str) -> str | None:
        file = clip_path(cell)
        return find_id(file.name, known_videos) or find_id(file.stem, known_videos)

    actions_by_video: dict[str, list[_Action]] = defaultdict(list)
    problems = Problems()
    for row in read_table(path, _COLUMNS):
        with problems.noted():
            video = row.parse("video", video_of)
            if video is None:
                raise row.error(f"the data has no video {row.get('video')!r}. Fix the name, or remove the row.")
            actions_by_video[video].append(_read_action(row))
    problems.raise_any()
    return {video: _in_order_of_time(actions) for video, actions in actions_by_video.items()}


def _read_action(row: Row) -> _Action:
    start = row.parse("start", parse_seconds)
    end = row.parse("end", parse_seconds)
    if end < start:
        raise row.error(f"it ends at {end:g} s, and starts at {start:g} s. Put the start before the end.")
    label = " ".join(row.require("label").split())
    return _Action(start, end, label)


def _in_order_of_time(actions: list[_Action]) -> str:
    return "".join(action.line() for action in sorted(actions))
