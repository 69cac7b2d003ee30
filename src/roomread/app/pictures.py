"""Small copies of a clip's frames, for a page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from roomread.io import clock
from roomread.media import plan_frames, read_frames
from roomread.media.parts import Frames
from roomread.reports.views import PIXELS, as_jpeg
from roomread.request import Request


def pictures(frames: Frames, captions: Sequence[str] = (), marked: Sequence[bool] = ()) -> list[dict[str, Any]]:
    """Thumbnails of some frames. By default, each one's caption is its time."""
    images = read_frames(replace(frames, max_pixels=PIXELS)).images()
    captions, marked = captions or list(map(clock, frames.seconds)), marked or [False] * len(images)
    return [
        {"jpeg": as_jpeg(image), "caption": caption, "is_marked": is_marked}
        for image, caption, is_marked in zip(images, captions, marked, strict=True)
    ]


def frame_seconds(request: Request) -> list[float]:
    return sorted({seconds for part in request.visuals for seconds in plan_frames(part).seconds})
