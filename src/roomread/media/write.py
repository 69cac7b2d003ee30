"""Writing generated clips."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.media.audio import SAMPLE_RATE
from roomread.media.codec import torchcodec

if TYPE_CHECKING:
    from PIL.Image import Image


def write_video(path: Path, images: Sequence["Image"], *, fps: float, sound: Any = None) -> None:
    """Encode RGB pictures, which must have an even height and width, and any mono samples at 16 kHz."""
    import numpy as np
    import torch

    frames = torch.from_numpy(np.stack([np.asarray(image) for image in images])).permute(0, 3, 1, 2)
    encoder = torchcodec().encoders.Encoder()
    stream = encoder.add_video(height=frames.shape[2], width=frames.shape[3], frame_rate=fps, pixel_format="yuv420p")
    track = None if sound is None else encoder.add_audio(sample_rate=SAMPLE_RATE, num_channels=1)
    with encoder.open_file(path):
        stream.add_frames(frames)
        if track:
            track.add_samples(torch.as_tensor(sound, dtype=torch.float32)[None])
