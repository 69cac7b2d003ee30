"""Small copies of a clip's frames, for a page."""

from dataclasses import replace
from typing import NamedTuple

from roomread.io import clock
from roomread.media import read_frames
from roomread.media.parts import Frames
from roomread.reports.thumbnails import PIXELS, as_jpeg


class Picture(NamedTuple):
    #: In base64.
    jpeg: str
    caption: str
    is_marked: bool = False


def pictures_of(frames: Frames) -> list[Picture]:
    """Thumbnails of some frames, each with its time as its caption."""
    images = read_frames(replace(frames, max_pixels=PIXELS)).images()
    return [Picture(as_jpeg(image), clock(seconds)) for image, seconds in zip(images, frames.seconds, strict=True)]
