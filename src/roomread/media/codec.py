"""Importing torchcodec, with its two common failures put in plain words."""

import functools
import importlib
from types import ModuleType

from roomread.errors import SetupError, one_line

FFMPEG_REMEDY = (
    "Install FFmpeg 4 to 9 with its shared libraries: `apt-get install ffmpeg`, `brew install ffmpeg`, "
    "or without root `conda install -c conda-forge ffmpeg`."
)
TORCH_REMEDY = (
    "Install torch and torchcodec from the same index. PyPI's default builds also run on a CPU: "
    "`pip install --force-reinstall torch torchvision torchcodec`."
)


@functools.cache
def torchcodec() -> ModuleType:
    try:
        for name in ("decoders", "encoders", "transforms"):
            importlib.import_module(f"torchcodec.{name}")
        return importlib.import_module("torchcodec")
    except (ImportError, OSError, RuntimeError) as error:
        raise SetupError(explain_import_failure(error)) from None


def explain_import_failure(error: BaseException) -> str:
    # torchcodec tries every FFmpeg version, so its message names libav* even when torch is the cause.
    text = f"{error} {error.__cause__ or ''}"
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed. {TORCH_REMEDY}"
    if any(name in text for name in ("libnvrtc", "libcudart", "libnpp", "libtorch_cuda", "libc10_cuda")):
        return f"torchcodec was built for CUDA and this torch was not. {TORCH_REMEDY}"
    if "undefined symbol" in text or "Symbol not found" in text:
        return f"torchcodec does not match this version of torch. {TORCH_REMEDY}"
    if "libav" in text or "FFmpeg" in text:
        return f"torchcodec cannot find FFmpeg's shared libraries. {FFMPEG_REMEDY}"
    return f"torchcodec does not load ({one_line(error)}). {TORCH_REMEDY}"
