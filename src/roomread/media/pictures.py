"""From a decoder's frame to the picture that a viewer sees: upright, unstretched, and in ordinary colours."""

from typing import Any

import torch
from torch.nn.functional import interpolate, pad

from roomread.media.codec import torchcodec
from roomread.media.fields import field_picture

# The two transfer functions of HDR video.
_PQ = "smpte2084"
_HLG = "arib-std-b67"
# ITU-R BT.2408 puts a white sheet of paper at this brightness.
_WHITE_NITS = 203
# Up to this share of white, brightness is kept. Highlights are squeezed into the rest.
_KNEE = 0.75
_BT2020_TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))


class PictureMaker:
    """Converts the frames of one video."""

    def __init__(self, stored_size: tuple[int, int], first_field: int | None) -> None:
        self._stored_size = stored_size
        self._first_field = first_field
        converter = torchcodec().decoders.ColorConverter
        self._to_bytes = converter("cpu")
        self._to_floats = converter("cpu", torch.float32)

    def picture(self, frame: Any, height: int, width: int) -> torch.Tensor:
        """A frame as uint8 RGB. One whose shape differs from the video's first frame gets black bars."""
        transfer = frame.color_transfer_characteristic
        is_hdr = transfer in (_PQ, _HLG)
        converter = self._to_floats if is_hdr else self._to_bytes
        if self._first_field is None:
            pixels = converter.convert(frame).data
        else:
            pixels = field_picture(frame, self._first_field, converter)
        inner_size = self._size_within(pixels, height, width)
        if pixels.shape[1:] != inner_size:
            pixels = interpolate(pixels[None], inner_size, mode="bilinear", antialias=True)[0]
        if is_hdr:
            pixels = _in_sdr(pixels, transfer, is_wide=frame.color_primaries != "bt709")
        if inner_size == (height, width):
            return pixels
        return _with_bars(pixels, height, width)

    def _size_within(self, pixels: torch.Tensor, height: int, width: int) -> tuple[int, int]:
        """How much of the picture a frame fills. One that is shaped like the video's first frame fills it all."""
        first_height, first_width = self._stored_size
        height_ratio = pixels.shape[1] / first_height
        width_ratio = pixels.shape[2] / first_width
        inner_height = round(height * min(1, height_ratio / width_ratio))
        inner_width = round(width * min(1, width_ratio / height_ratio))
        return max(1, inner_height), max(1, inner_width)


def _with_bars(pixels: torch.Tensor, height: int, width: int) -> torch.Tensor:
    missing_rows = height - pixels.shape[1]
    missing_columns = width - pixels.shape[2]
    top = missing_rows // 2
    left = missing_columns // 2
    return pad(pixels, (left, missing_columns - left, top, missing_rows - top))


def _in_sdr(signal: torch.Tensor, transfer: str, *, is_wide: bool) -> torch.Tensor:
    to_nits = _pq_nits if transfer == _PQ else _hlg_nits
    light = to_nits(signal.clamp(0, 1)) / _WHITE_NITS
    if is_wide:
        light = torch.einsum("ij,jhw->ihw", torch.tensor(_BT2020_TO_BT709), light).clamp(min=0)
    # Scaling the three channels alike keeps the hue.
    peak = light.amax(0).clamp(min=_KNEE)
    squeezed = _KNEE + (1 - _KNEE) * torch.tanh((peak - _KNEE) / (1 - _KNEE))
    return ((light * squeezed / peak) ** (1 / 2.4) * 255).round().to(torch.uint8)


def _pq_nits(signal: torch.Tensor) -> torch.Tensor:
    """The constants here and below are those of ITU-R BT.2100."""
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clamp(min=0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: torch.Tensor) -> torch.Tensor:
    """HLG values in nits, on a display of 1,000 nits. Gamma is applied to each channel, as in FFmpeg's zscale."""
    shadows = signal**2 / 3
    highlights = (((signal - 0.55991073) / 0.17883277).exp() + 0.28466892) / 12
    scene = torch.where(signal <= 0.5, shadows, highlights)
    return 1000 * scene**1.2
