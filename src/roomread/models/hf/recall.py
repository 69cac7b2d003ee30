"""Vision features from earlier processes, with what the processor made of the same frames."""

import json
import logging
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
import torch
from safetensors import torch as safetensors
from transformers import BatchFeature
from transformers.utils import ModelOutput
from transformers.video_utils import VideoMetadata

from roomread import __version__
from roomread.media.codec import torchcodec
from roomread.models.hf.prompt import Recalled
from roomread.models.store import Store

log = logging.getLogger(__name__)

# Raise this with any change to how frames are decoded, preprocessed or packed, or to the trial.
_LAYOUT = 1
_LIBRARIES = ("torch", "torchvision", "torchcodec", "transformers", "pillow")
# Nothing is unpickled or imported: a file can name only these, and their subclasses that are loaded already.
_CLASSES = (ModelOutput, BatchFeature, VideoMetadata)


class Shelf(Protocol):
    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, content: bytes) -> None: ...


def store_for(name: str, identity: Mapping[str, Any], model: Any) -> Store:
    """`identity` covers the weights, the dtype and the processor's settings."""
    software = {"roomread": __version__, "layout": _LAYOUT, **{each: version(each) for each in _LIBRARIES}}
    running = {"model_type": model.config.model_type, "attention": model.config._attn_implementation}
    running |= {"device": model.device.type, "ffmpeg": torchcodec().ffmpeg_major_version}
    return Store(name, {**identity, **running, **software})


class Recall:
    def __init__(self, shelf: Shelf, device: torch.device) -> None:
        self._shelf, self._device = shelf, device
        self.found = 0

    def load(self, key: str) -> Recalled | None:
        if (content := self._shelf.read(key)) is None:
            return None
        tensors = safetensors.load(content)
        features, processed = json.loads(tensors.pop("outline").numpy().tobytes())
        try:
            recalled = Recalled(_unpacked(features, tensors, self._device), _unpacked(processed, tensors, "cpu"))
        except TypeError as error:
            log.debug("A cached entry is passed over: %s", error)
            return None
        self.found += 1
        return recalled

    def save(self, key: str, features: Mapping[str, Any], processed: Sequence[Any]) -> None:
        tensors: dict[str, torch.Tensor] = {}
        try:
            outline = json.dumps([_packed(dict(features), tensors), _packed(list(processed), tensors)])
        except TypeError as error:
            log.debug("These features are not kept on disk: %s", error)
            return
        tensors["outline"] = torch.frombuffer(bytearray(outline.encode()), dtype=torch.uint8)
        self._shelf.write(key, safetensors.save(tensors))


def _packed(value: Any, tensors: dict[str, torch.Tensor], name: str = "") -> list[Any]:
    """A kind and its content, for JSON. Tensors go to `tensors`, and of pixels only the shape is kept."""
    if isinstance(value, torch.Tensor):
        is_pixels = name.startswith("pixel_")
        kept = value.new_zeros(()) if is_pixels else value.contiguous().clone()
        tensors[str(len(tensors))] = kept.cpu()
        return ["tensor", [str(len(tensors) - 1), list(value.shape)]]
    if isinstance(value, _CLASSES) or type(value) is dict:
        fields = {key: _packed(each, tensors, key) for key, each in value.items()}
        return ["dict" if type(value) is dict else f"{type(value).__module__}:{type(value).__name__}", fields]
    if type(value) in (list, tuple):
        return [type(value).__name__, [_packed(each, tensors, name) for each in value]]
    return ["plain", value.item() if isinstance(value, np.generic) else value]


def _unpacked(packed: Sequence[Any], tensors: Mapping[str, torch.Tensor], device: Any) -> Any:
    kind, content = packed
    if kind == "plain":
        return content
    if kind == "tensor":
        return tensors[content[0]].to(device).expand(content[1])
    if kind in ("list", "tuple"):
        return {"list": list, "tuple": tuple}[kind](_unpacked(each, tensors, device) for each in content)
    fields = {key: _unpacked(each, tensors, device) for key, each in content.items()}
    if kind == "dict":
        return fields
    module, _, name = kind.partition(":")
    made: Any = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if not issubclass(made, _CLASSES):
        raise TypeError(f"{kind} is no output of a model or a processor")
    return made(fields) if issubclass(made, BatchFeature) else made(**fields)
