"""Image files, which stand wherever a clip of one frame can."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")


def is_still(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def open_still(path: Path) -> "Image":
    """Upright, in RGB, with anything transparent shown on white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            picture = ImageOps.exif_transpose(stored).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
