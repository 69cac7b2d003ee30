"""Looking into a file of weights without reading all of it."""

import hashlib
import json
import re
from pathlib import Path

import torch
from safetensors.torch import load_file

from roomread.errors import InputError, one_line

#: What DistributedDataParallel, torch.compile, FSDP and activation checkpointing add to a tensor's name.
WRAPPERS = (r"^module\.", r"_orig_mod\.", r"_fsdp_wrapped_module\.", r"_checkpoint_wrapped_module\.")

_SAMPLE_BYTES = 4096
_MOST_HEADER_BYTES = 2**27


def tensors_in(path: Path) -> dict[str, torch.Tensor]:
    """A file's tensors by name. They are mapped, so only those that are used are read."""
    try:
        if path.suffix == ".safetensors":
            return dict(load_file(path))
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"  # torch's oldest format cannot be mapped
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
    except Exception as error:  # safetensors, pickle and zip errors share no base class
        raise InputError(f"{path}: damaged ({one_line(error, 160)}). Copy or download it again.") from None
    if not isinstance(content, dict) or not all(isinstance(value, torch.Tensor) for value in content.values()):
        raise InputError(f"{path} holds more than weights by name. Save the model with save_pretrained.")
    return content


def unwrapped(name: str) -> str:
    """A tensor's name as it would be without the wrappers of training."""
    count = 1
    while count:
        name, count = re.subn("|".join(WRAPPERS), "", name)
    return name


def sampled_digest(path: Path) -> str:
    """Hash the start, middle and end of every tensor, since reading 140 GB at every start would be too slow."""
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = file.read(min(header_bytes, _MOST_HEADER_BYTES))
        hasher.update(header)
        try:
            tensors = [entry for entry in json.loads(header).values() if "data_offsets" in entry]
        except ValueError:
            raise InputError(f"{path}: damaged. Copy or download it again.") from None
        for entry in tensors:
            start, end = entry["data_offsets"]
            for offset in (start, (start + end) // 2, max(start, end - _SAMPLE_BYTES)):
                file.seek(8 + len(header) + offset)
                hasher.update(file.read(min(_SAMPLE_BYTES, end - offset)))
    return hasher.hexdigest()
