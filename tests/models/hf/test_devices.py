"""Choosing a device and a dtype."""

import pytest
import torch

from roomread.models.hf import devices


@pytest.mark.parametrize(
    ("cuda", "mps", "half", "expected"),
    [
        (True, False, True, ("cuda", "bfloat16")),
        (True, False, False, ("cuda", "float16")),
        (False, True, True, ("mps", "bfloat16")),
        (False, True, False, ("mps", "float16")),
        (False, False, True, ("cpu", "bfloat16")),
        (False, False, False, ("cpu", "float32")),
    ],
)
def test_device_and_dtype(cuda, mps, half, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: half or including_emulation)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: half)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": half})
    device = devices.choose_device()
    assert (device, devices.choose_dtype(device)) == expected


@pytest.mark.parametrize(("gigabytes", "expected"), [(16, "cuda:1"), (144, "auto")])
def test_a_model_is_split_only_if_no_gpu_holds_it(gigabytes, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda index: ((10e9, 80e9, 70e9)[index], 80e9))
    assert devices.device_map("cuda", gigabytes * 10**9) == expected
