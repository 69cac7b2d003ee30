"""Checking the libraries and programs that roomread depends on."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roomread.errors import RoomreadError, SetupError, one_line
from roomread.media.codec import FFMPEG_REMEDY, TORCH_REMEDY, torchcodec


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    #: What was found or, after a failure, its cause and remedy.
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    checks: Sequence[Check]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"format": 1, "ok": self.ok, "checks": [asdict(check) for check in self.checks]}


def diagnose() -> Diagnosis:
    """Run each dependency once."""
    checks = [
        _attempt("torch", _torch, TORCH_REMEDY),
        _attempt("torchcodec", _torchcodec, TORCH_REMEDY),
        _attempt("ffmpeg", _ffmpeg, FFMPEG_REMEDY),
        _attempt("device", _device, "Update the GPU's driver, or run with --model-arg device=cpu."),
    ]
    return Diagnosis(checks)


def _attempt(name: str, try_it: Callable[[], str], remedy: str) -> Check:
    try:
        return Check(name, ok=True, detail=try_it())
    except RoomreadError as error:
        return Check(name, ok=False, detail=str(error))
    except Exception as error:  # A broken native library raises anything.
        return Check(name, ok=False, detail=f"{one_line(error)}. {remedy}")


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
        gpus = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
        described = [f"{gpu.name} ({gpu.total_memory / 2**30:.0f} GiB)" for gpu in gpus]
        return f"{', '.join(described)}, in {dtype}"
    if device == "mps":
        return f"Apple GPU, in {dtype}"
    detail = f"CPU with {torch.get_num_threads()} threads, in {dtype}"
    if Path("/dev/nvidia0").exists():
        detail += ". There is an NVIDIA GPU that torch cannot use: install a CUDA build that suits its driver"
    return detail
