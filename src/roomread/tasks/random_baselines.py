"""Random draws for baselines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from roomread.request import Request
from roomread.tasks.baselines import Responder
from roomread.tasks.records import DatasetRow
from roomread.tasks.settings import Config


def draw_other(random: Random, count: int, excluded: Sequence[int]) -> int | None:
    """One of `count` positions that is not among the `excluded`, which are sorted. None if there is no other."""
    if count == len(excluded):
        return None

    def allowed_before(index: int) -> int:
        return excluded[index] - index

    rank_among_allowed = random.randrange(count - len(excluded))
    skipped = bisect_right(range(len(excluded)), rank_among_allowed, key=allowed_before)
    return rank_among_allowed + skipped


def another_videos_answer(rows: Sequence[DatasetRow], config: Config) -> Responder:
    """A baseline that gives another video's answer, to show what a judge awards a fluent but uninformed reply."""
    video_by_item = {row["id"]: row["video_id"] for row in rows}
    positions_by_video: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        positions_by_video[row["video_id"]].append(position)

    def answer(request: Request) -> str:
        video = video_by_item[request.items[0]]
        position = draw_other(request.random(), len(rows), positions_by_video[video])
        return "" if position is None else str(rows[position]["reference_answer"])

    return answer
