"""Random draws for baselines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random

from roomread.request import Request
from roomread.tasks.records import DatasetRow
from roomread.tasks.settings import Config


def draw_other(random: Random, count: int, own: Sequence[int]) -> int | None:
    """One of `count` positions that is not among `own`, which are sorted. None if there is no other."""
    if count == len(own):
        return None
    drawn = random.randrange(count - len(own))
    return drawn + bisect_right(range(len(own)), drawn, key=lambda at: own[at] - at)


def another_videos_answer(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    """A baseline that gives another video's answer, to show what a judge awards a fluent but uninformed reply."""
    videos, places = {row["id"]: row["video_id"] for row in rows}, defaultdict[str, list[int]](list)
    for at, row in enumerate(rows):
        places[row["video_id"]].append(at)

    def answer(request: Request) -> str:
        at = draw_other(request.random(), len(rows), places[videos[request.items[0]]])
        return "" if at is None else str(rows[at]["reference_answer"])

    return answer
