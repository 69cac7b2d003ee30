"""Image files, which stand wherever a clip of one frame can."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import ClipError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")

# TIFF's tags for the bits of a sample, and for whether 0 is white.
_BITS_TAG = 258
_PHOTOMETRIC_TAG = 262
# Resizing and sharpening push floats a little past black and white.
_OVERSHOOT = 0.25


def is_still(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def open_still(path: Path) -> "Image":
    """Upright, in RGB, with anything transparent shown on white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            tiff_tags = dict(getattr(stored, "tag_v2", {}))
            upright = ImageOps.exif_transpose(stored)
            if upright.mode.startswith(("I", "F")):
                upright = _in_8_bits(upright, tiff_tags, path)
            picture = upright.convert("RGBA")
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _in_8_bits(grey: "Image", tiff_tags: dict[int, Any], path: Path) -> "Image":
    """Scale a deep grey picture. Pillow's own conversion cuts its values off at 255."""
    import numpy as np
    from PIL import Image

    values = np.asarray(grey)
    white = 1
    if grey.mode.startswith("I;16"):
        bits = tiff_tags.get(_BITS_TAG, (16,))[0]
        white = 2**bits - 1
    shares = values.astype(np.float32) / white
    is_in_range = -_OVERSHOOT <= shares.min() <= shares.max() <= 1 + _OVERSHOOT
    if grey.mode == "I" or not is_in_range:
        raise ClipError(
            f"{path}: its values run from {values.min():g} to {values.max():g}, and it does not say which is white. "
            "Save it as a PNG of 8 or 16 bits."
        )
    if tiff_tags.get(_PHOTOMETRIC_TAG) == 0:
        shares = 1 - shares
    picture = Image.fromarray((shares.clip(0, 1) * 255).round().astype(np.uint8))
    if "transparency" in grey.info:
        picture.putalpha(Image.fromarray(values != grey.info["transparency"]))
    return picture
