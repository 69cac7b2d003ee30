"""Vision features from earlier processes, with what the processor made of the same frames."""

import json
import logging
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
import torch
from safetensors import torch as safetensors
from transformers import BatchFeature
from transformers.utils import ModelOutput
from transformers.video_utils import VideoMetadata

from roomread import __version__
from roomread.errors import one_line
from roomread.media.codec import torchcodec
from roomread.media.lru import size_of
from roomread.models.hf import internals
from roomread.models.hf.prompt import is_pixels
from roomread.models.store import Store
from roomread.models.threads import keep_torch_to_one_core
from roomread.profile import Profile

log = logging.getLogger(__name__)

# Raise this with any change to how frames are decoded, preprocessed or packed, or to the trial.
_LAYOUT = 5
# The model waits for the disk only when this much is still to be written.
_MOST_UNWRITTEN_BYTES = 2**30
_LIBRARIES = ("torch", "torchvision", "torchcodec", "transformers", "pillow")
# Nothing is unpickled or imported: a file can name only these, and their subclasses that are loaded already.
_CLASSES = (ModelOutput, BatchFeature, VideoMetadata)


class ByteStore(Protocol):
    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, content: bytes) -> None: ...


def store_for(name: str, identity: Mapping[str, Any], model: Any) -> Store:
    """A model's cache on disk. `identity` covers the weights, the dtype and the processor's settings."""
    software = {"roomread": __version__, "layout": _LAYOUT, **{each: version(each) for each in _LIBRARIES}}
    running = {"model_type": model.config.model_type, "attention": internals.attention_of(model.config)}
    running |= {"device": model.device.type, "ffmpeg": torchcodec().ffmpeg_major_version}
    return Store(name, {**identity, **running, **software})


class FeatureCache:
    """The prepare pool reads it, and a thread of its own writes it."""

    def __init__(self, store: ByteStore, profile: Profile) -> None:
        self._store, self._profile = store, profile
        self._writer = ThreadPoolExecutor(1, "roomread-feature-cache", keep_torch_to_one_core)
        self._unwritten: deque[tuple[Future[None], int]] = deque()

    def load(self, key: str) -> tuple[Mapping[str, Any], Sequence[Any]] | None:
        """The features and the processor's outline, on the CPU."""
        if (content := self._store.read(key)) is None:
            return None
        tensors = safetensors.load(content)
        try:
            features, outline = (_unpacked(e, tensors) for e in json.loads(tensors.pop("outline").numpy().tobytes()))
        except TypeError as error:
            log.debug("A cached entry is ignored: %s", error)
            return None
        self._profile.count(features_from_disk=1)
        return features, outline

    def save(self, key: str, features: Mapping[str, Any], outline: Sequence[Any]) -> None:
        self._unwritten.append((self._writer.submit(self._write, key, features, outline), size_of(features)))
        while self._unwritten and (
            self._unwritten[0][0].done() or sum(size for _, size in self._unwritten) > _MOST_UNWRITTEN_BYTES
        ):
            self._unwritten.popleft()[0].result()

    def flush(self) -> None:
        while self._unwritten:
            self._unwritten.popleft()[0].result()

    def cancel(self) -> None:
        while self._unwritten:
            self._unwritten.pop()[0].cancel()

    def _write(self, key: str, features: Mapping[str, Any], outline: Sequence[Any]) -> None:
        tensors: dict[str, torch.Tensor] = {}
        try:
            text = json.dumps([_packed(dict(features), tensors), _packed(list(outline), tensors)])
            tensors["outline"] = torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)
            self._store.write(key, safetensors.save(tensors))
        except (TypeError, MemoryError, RuntimeError) as error:
            log.debug("These features are not kept on disk: %s", one_line(error))


def _packed(value: Any, tensors: dict[str, torch.Tensor], name: str = "") -> list[Any]:
    """A value as JSON, tagged with its kind. Tensors go into `tensors`, and only the shape of pixels is kept."""
    if isinstance(value, torch.Tensor):
        kept = value.new_zeros(()) if is_pixels(name) else value
        tensors[str(len(tensors))] = kept.to("cpu", copy=True).contiguous()
        return ["tensor", [str(len(tensors) - 1), list(value.shape)]]
    if isinstance(value, _CLASSES) or type(value) is dict:
        fields = {key: _packed(each, tensors, key) for key, each in value.items()}
        return ["dict" if type(value) is dict else f"{type(value).__module__}:{type(value).__name__}", fields]
    if type(value) in (list, tuple):
        return [type(value).__name__, [_packed(each, tensors, name) for each in value]]
    return ["plain", value.item() if isinstance(value, np.generic) else value]


def _unpacked(packed: Sequence[Any], tensors: Mapping[str, torch.Tensor]) -> Any:
    kind, content = packed
    if kind == "plain":
        return content
    if kind == "tensor":
        return tensors[content[0]].expand(content[1])
    if kind in ("list", "tuple"):
        return {"list": list, "tuple": tuple}[kind](_unpacked(each, tensors) for each in content)
    fields = {key: _unpacked(each, tensors) for key, each in content.items()}
    if kind == "dict":
        return fields
    module, _, name = kind.partition(":")
    made: Any = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if not issubclass(made, _CLASSES):
        raise TypeError(f"{kind} is no output of a model or a processor")
    return made(fields) if issubclass(made, BatchFeature) else made(**fields)
