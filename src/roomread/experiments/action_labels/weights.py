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

_MODEL = "slowonly_r50_8xb16-u48-240e_ntu60-xsub-keypoint"
_PUBLISHED_FILE = f"{_MODEL}_20220815-38db104b.pth"
_PUBLISHED_URL = f"https://download.openmmlab.com/mmaction/v1.0/skeleton/posec3d/{_MODEL}/{_PUBLISHED_FILE}"
_REMEDY = f"Give {_PUBLISHED_FILE} as --weights, or leave that out to download it."
_MOST_FOREIGN_CLASSES = 32


class _Inert:
    """Stands for every class and function that the checkpoint's training log names, and does nothing."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def weights_file(weights: str | Path | None) -> Path:
    """A file, or an address that is downloaded once."""
    location = _PUBLISHED_URL if weights is None else str(weights)
    checksum = _checksum_in_name(location)
    is_url = location.startswith(("http://", "https://"))
    path = _download_once(location, checksum) if is_url else Path(location).expanduser()
    if not path.is_file():
        raise InputError(f"--weights {location}: no such file. {_REMEDY}")
    if checksum and not _sha256(path).startswith(checksum):
        raise InputError(f"{path}: its SHA-256 does not start with {checksum}. Remove it, and fetch it again.")
    return path


def load_network(path: Path) -> PoseC3D:
    network = PoseC3D()
    stored = _tensors_in(_read_checkpoint(path))
    tensors = {}
    for name, expected in network.state_dict().items():
        tensor = stored.get(name)
        if not isinstance(tensor, torch.Tensor):
            raise _wrong_network(path, f"lacks {name}")
        if tensor.shape != expected.shape:
            raise _wrong_network(path, f"has {name} as {list(tensor.shape)}")
        tensors[name] = tensor
    network.load_state_dict(tensors)
    return network.eval()


def _checksum_in_name(location: str) -> str | None:
    """A published file's name ends with the start of its SHA-256."""
    match = re.search(r"-([\da-f]{8,64})\.pth$", location)
    return match[1] if match else None


def _download_once(url: str, checksum: str | None) -> Path:
    if not checksum:
        raise InputError(f"--weights {url}: its name holds no checksum. Download it, and give the file.")
    path = Path(torch.hub.get_dir(), "checkpoints", Path(url).name)
    if path.is_file():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), hash_prefix=checksum)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{url} could not be downloaded ({one_line(error)}). Fetch it, and give the file as --weights."
        ) from None
    return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_checkpoint(path: Path) -> Any:
    """torch reports one unknown class at a time for this older format, so loading is repeated for each."""
    stand_ins: list[Any] = []
    while True:
        try:
            with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
                return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # A file that is no checkpoint fails in many ways.
            class_name = _refused_class(error)
            if class_name is None or len(stand_ins) > _MOST_FOREIGN_CLASSES:
                raise InputError(f"{path} is no checkpoint that can be read safely. {_REMEDY}") from None
            stand_ins.append((_Inert, class_name))


def _refused_class(error: Exception) -> str | None:
    if not isinstance(error, pickle.UnpicklingError):
        return None
    match = re.search(r"GLOBAL (\S+) was not an allowed", str(error))
    return match[1] if match else None


def _tensors_in(checkpoint: Any) -> dict[str, Any]:
    """They stand alone, or under `state_dict` beside the training's log."""
    if not isinstance(checkpoint, dict):
        return {}
    tensors = checkpoint.get("state_dict", checkpoint)
    return tensors if isinstance(tensors, dict) else {}


def _wrong_network(path: Path, problem: str) -> InputError:
    return InputError(f"{path} is not PoseC3D for NTU RGB+D's 60 actions: it {problem}. {_REMEDY}")
