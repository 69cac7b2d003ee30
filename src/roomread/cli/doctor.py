"""Checking the libraries and programs that roomread depends on."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roomread.errors import RoomreadError, SetupError, one_line
from roomread.media.codec import FFMPEG_REMEDY, TORCH_REMEDY, torchcodec


def diagnose() -> dict[str, Any]:
    """Run each dependency once. The report of one that fails includes the remedy."""
    checks = [
        _attempt("torch", _torch, TORCH_REMEDY),
        _attempt("torchcodec", _torchcodec, TORCH_REMEDY),
        _attempt("ffmpeg", _ffmpeg, FFMPEG_REMEDY),
        _attempt("device", _device, "Update the GPU's driver, or run with --model-arg device=cpu."),
    ]
    return {"format": 1, "ok": all(check["ok"] for check in checks), "checks": checks}


def _attempt(name: str, check: Callable[[], str], remedy: str) -> dict[str, Any]:
    try:
        return {"name": name, "ok": True, "detail": check()}
    except Exception as error:  # a broken native library raises anything
        detail = str(error) if isinstance(error, RoomreadError) else f"{one_line(error)}. {remedy}"
        return {"name": name, "ok": False, "detail": detail}


def _torch() -> str:
    import torch
    import torchvision

    return f"{torch.__version__}, with torchvision {torchvision.__version__}"


def _torchcodec() -> str:
    return str(torchcodec().__version__)


def _ffmpeg() -> str:
    from PIL import Image

    from roomread.media import read_frames
    from roomread.media.parts import Video
    from roomread.media.write import write_video

    try:
        version = torchcodec().ffmpeg_major_version
    except SetupError:
        raise SetupError("cannot be tried until torchcodec loads.") from None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "red.mp4")
        write_video(path, [Image.new("RGB", (64, 48), "red")] * 2, fps=2)
        red, green, _ = read_frames(Video(path)).pixels[0, :, 24, 32].tolist()
    if red < 200 or green > 50:
        raise ValueError("a red test clip did not decode as red")
    return f"version {version}; a test clip was written and read back"


def _device() -> str:
    import torch

    from roomread.models.hf.devices import choose_device, choose_dtype

    device = choose_device()
    dtype = choose_dtype(device)
    ones = torch.ones(8, 8, device=device, dtype=getattr(torch, dtype))
    (ones @ ones).sum().item()
    if device == "cuda":
        gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        return f"{', '.join(f'{gpu.name} ({gpu.total_memory / 2**30:.0f} GiB)' for gpu in gpus)}, in {dtype}"
    if device == "mps":
        return f"Apple GPU, in {dtype}"
    detail = f"CPU with {torch.get_num_threads()} threads, in {dtype}"
    if Path("/dev/nvidia0").exists():
        detail += ". There is an NVIDIA GPU that torch cannot use: install a CUDA build that suits its driver"
    return detail
