"""Choosing a device and a dtype."""

import ctypes
import gc
import sys

import torch

from roomread.errors import InputError, one_line, unknown

DTYPES = ("bfloat16", "float16", "float32")
# Room beside the weights for the cache and the vision encoder's activations.
_MEMORY_HEADROOM = 1.3


def choose_device(asked: str = "auto") -> str:
    if asked == "auto":
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=asked).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"device={asked} cannot be used ({one_line(error, 120)}). "
            "Give auto, cpu, mps, cuda or cuda:N; `roomread doctor` shows what there is."
        ) from None
    return asked


def choose_dtype(device: str, asked: str = "auto") -> str:
    """bfloat16 wherever the hardware has it. Emulated, it is slower than float32."""
    if asked != "auto":
        if asked not in DTYPES:
            raise InputError(unknown("dtype", asked, ("auto", *DTYPES)))
        return asked
    if device.startswith("cuda"):
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if device.startswith("mps"):
        return "bfloat16" if torch.backends.mps.is_macos_or_newer(14, 0) else "float16"
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return "bfloat16" if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else "float32"


def device_map(device: str, weight_bytes: int) -> str:
    """One GPU where the model fits on one, since layers that are split run in turn; otherwise all of them."""
    if device != "cuda":
        return device
    free = [torch.cuda.mem_get_info(index)[0] for index in range(torch.cuda.device_count())]
    return f"cuda:{free.index(max(free))}" if weight_bytes * _MEMORY_HEADROOM <= max(free) else "auto"


def is_out_of_memory(error: BaseException) -> bool:
    text = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and ("out of memory" in text or "can't allocate memory" in text)
    )


def return_free_memory() -> None:
    """glibc keeps freed blocks, and a process would grow over its first clips as they fragment."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None:
        trim(0)


def release_memory() -> None:
    gc.collect()
    return_free_memory()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
