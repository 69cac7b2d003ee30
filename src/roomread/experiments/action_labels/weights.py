"""Finding PoseC3D's checkpoint, and reading its tensors without running any of its code."""

import hashlib
import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import torch

from roomread.errors import InputError, one_line
from roomread.experiments.action_labels.network import PoseC3D

_NAME = "slowonly_r50_8xb16-u48-240e_ntu60-xsub-keypoint"
PUBLISHED = f"https://download.openmmlab.com/mmaction/v1.0/skeleton/posec3d/{_NAME}/{_NAME}_20220815-38db104b.pth"
_REMEDY = f"Give {PUBLISHED.rpartition('/')[2]} as --weights, or leave that out to download it."
_MOST_FOREIGN_CLASSES = 32


class _Inert:
    """Stands for every class and function that the checkpoint's training log names, and does nothing."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def weights_file(weights: str | Path | None) -> Path:
    """A file, or an address that is downloaded once. A published file's name ends with the start of its SHA-256."""
    place = PUBLISHED if weights is None else str(weights)
    checksum = re.search(r"-([\da-f]{8,64})\.pth$", place)
    path = Path(place).expanduser()
    if re.match(r"https?://", place):
        if not checksum:
            raise InputError(f"--weights {place}: its name holds no checksum. Download it, and give the file.")
        if not (path := Path(torch.hub.get_dir(), "checkpoints", path.name)).is_file():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                torch.hub.download_url_to_file(place, str(path), hash_prefix=checksum[1])
            except (OSError, RuntimeError) as error:
                raise InputError(
                    f"{place} could not be downloaded ({one_line(error)}). Fetch it, and give the file as --weights."
                ) from None
    if not path.is_file():
        raise InputError(f"--weights {place}: no such file. {_REMEDY}")
    with path.open("rb") as file:
        if checksum and not hashlib.file_digest(file, "sha256").hexdigest().startswith(checksum[1]):
            raise InputError(f"{path}: its SHA-256 does not start with {checksum[1]}. Remove it, and fetch it again.")
    return path


def load_network(path: Path) -> PoseC3D:
    network, content = PoseC3D(), _read(path)
    tensors = content.get("state_dict", content) if isinstance(content, dict) else None
    wanted = network.state_dict()
    for name, tensor in wanted.items():
        found = tensors.get(name) if isinstance(tensors, dict) else None
        if not isinstance(found, torch.Tensor) or found.shape != tensor.shape:
            problem = f"has {name} as {list(found.shape)}" if isinstance(found, torch.Tensor) else f"lacks {name}"
            raise InputError(f"{path} is not PoseC3D for NTU RGB+D's 60 actions: it {problem}. {_REMEDY}")
        wanted[name] = found
    network.load_state_dict(wanted)
    return network.eval()


def _read(path: Path) -> Any:
    """Load the tensors.

    torch reports one unknown class at a time for this older format, so loading is repeated for each.
    """
    foreign: list[Any] = []
    while True:
        try:
            with torch.serialization.safe_globals(foreign), warnings.catch_warnings(action="ignore"):
                return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # A file that is no checkpoint fails in many ways.
            named = re.search(r"GLOBAL (\S+) was not an allowed", str(error))
            if not (named and isinstance(error, pickle.UnpicklingError)) or len(foreign) > _MOST_FOREIGN_CLASSES:
                raise InputError(f"{path} is no checkpoint that can be read safely. {_REMEDY}") from None
            foreign.append((_Inert, named[1]))
