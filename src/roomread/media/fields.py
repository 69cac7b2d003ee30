"""Interlaced video, whose even and odd rows are two moments. A frame is shown as the earlier of these fields.

The later field may come from after a cut, so nothing is taken from it or from any other frame.
"""

import functools
import re
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import SetupError
from roomread.io.digests import file_version
from roomread.media.codec import torchcodec
from roomread.media.packets import open_demuxer
from roomread.media.probe import PROBE_REMEDY, has_probe, probe

if TYPE_CHECKING:
    import torch

_TOP = 0
_BOTTOM = 1
_HEADER_ORDERS = {"tt": _TOP, "tb": _TOP, "bb": _BOTTOM, "bt": _BOTTOM}
# These flag their frames, and often leave the header without a field order.
_FLAGGED_IN_FRAMES = ("dvvideo", "mpeg4", "vc1")
# A recording that starts between keyframes needs more packets before it gives a frame.
_PROBED_PACKETS = (4, 300)
# Here two rows share their colour, so in RGB the fields are already mixed.
_SHARED_COLOUR = re.compile(r"yuv[aj]?4[124]0p.*")


def first_field(path: Path) -> int | None:
    """The first row of an interlaced video's earlier field, 0 or 1. None for progressive video."""
    return _first_field(path, file_version(path))


@functools.lru_cache(maxsize=2**12)
def _first_field(path: Path, version: tuple[int, ...]) -> int | None:
    with open_demuxer(path) as demuxer:
        (stream,) = demuxer.streams
        stream_index = stream.index
        parameters = stream.codec_parameters
    codec = parameters.codec
    stated = _HEADER_ORDERS.get(parameters.field_order)
    if stated is None and codec not in _FLAGGED_IN_FRAMES:
        return None
    if not has_probe():
        if stated is None and codec != "dvvideo":
            return None
        raise SetupError(f"{path} is interlaced, and its field order cannot be read. {PROBE_REMEDY}")
    # The frames outrank the header, which may give the wrong order.
    for frame in _leading_frames(path, stream_index):
        if frame.get("interlaced_frame"):
            return _TOP if frame.get("top_field_first") else _BOTTOM
    return stated


def _leading_frames(path: Path, stream_index: int) -> list[dict[str, Any]]:
    wanted = ("-select_streams", str(stream_index), "-show_entries", "frame=interlaced_frame,top_field_first")
    for count in _PROBED_PACKETS:
        frames = probe(path, *wanted, "-read_intervals", f"%+#{count}").get("frames")
        if frames:
            return list(frames)
    return []


def field_picture(frame: Any, first_row: int, converter: Any) -> "torch.Tensor":
    """One field of a decoder's frame as upright RGB, at the whole frame's size."""
    turns = round(frame.rotation / 90)
    if _SHARED_COLOUR.fullmatch(frame.pixel_format):
        planes = [_filled(plane, first_row) for plane in frame.planes]
        pixels = converter.convert(_frame_of(planes, like=frame)).data
    else:
        as_stored = converter.convert(frame).data.rot90(-turns, (1, 2))
        pixels = _filled(as_stored, first_row)
    upright: torch.Tensor = pixels.rot90(turns, (1, 2))
    return upright


def _filled(rows: "torch.Tensor", first_row: int) -> "torch.Tensor":
    """A copy in which each row of the other field is the mean of its neighbours."""
    import torch

    height = rows.shape[-2]
    if height < 2:
        return rows
    filled = rows.float().clone()
    missing = torch.arange(1 - first_row, height, 2)
    above = torch.where(missing > 0, missing - 1, missing + 1)
    below = torch.where(missing < height - 1, missing + 1, missing - 1)
    filled[..., missing, :] = (filled[..., above, :] + filled[..., below, :]) / 2
    return filled if rows.is_floating_point() else filled.round().to(rows.dtype)


def _frame_of(planes: list["torch.Tensor"], *, like: Any) -> Any:
    """A new frame, so that FFmpeg converts its colours. The decoder's own must stay as it is: others build on it."""
    decoders = torchcodec().decoders
    height, width = planes[0].shape
    parameters = decoders.VideoCodecParameters(
        codec="rawvideo",
        time_base=Fraction(1),
        height=height,
        width=width,
        pixel_format=like.pixel_format,
        color_space=like.color_space,
        color_range=like.color_range,
    )
    packet = decoders.Packet.from_bytes(b"".join(plane.numpy().tobytes() for plane in planes))
    (frame,) = decoders.VideoPacketDecoder(parameters, "cpu").decode(packet)
    return frame
