"""Writing generated clips."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from roomread.media.codec import torchcodec

if TYPE_CHECKING:
    from PIL.Image import Image


def write_video(path: Path, images: Sequence["Image"], *, fps: float) -> None:
    """Encode RGB pictures, which must have an even height and width."""
    import numpy as np
    import torch

    frames = torch.from_numpy(np.stack([np.asarray(image) for image in images])).permute(0, 3, 1, 2)
    encoder = torchcodec().encoders.Encoder()
    stream = encoder.add_video(height=frames.shape[2], width=frames.shape[3], frame_rate=fps, pixel_format="yuv420p")
    with encoder.open_file(path):
        stream.add_frames(frames)
