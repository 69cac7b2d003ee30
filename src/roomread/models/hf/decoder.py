"""One pass of the language model, and copies of its cache."""

import contextlib
import copy
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from roomread.media.lru import size_of
from roomread.models.hf.devices import moved

ATTENTION_LAYERS = (DynamicLayer, DynamicSlidingWindowLayer)
# cuDNN plans anew for every shape, and after a cached start nearly every pass has a shape of its own.
_WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Decoder:
    def __init__(self, model: Any) -> None:
        self.model, self.device, self.dtype = model, model.device, model.dtype
        self._can_skip_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        #: Whether its cache can be cropped. Sliding windows and recurrent states cannot be.
        self.can_crop = all(type(layer) is DynamicLayer for layer in self.new_cache().layers)
        configs = [model.config.get_text_config(), *(getattr(m, "config", None) for m in model.get_decoder().modules())]
        #: The configurations that name its layers' attention function.
        self.configs = list({id(each): each for each in configs if hasattr(each, "get_text_config")}.values())

    def new_cache(self) -> Any:
        return DynamicCache(config=self.model.config)

    def forward(self, inputs: Mapping[str, Any], cache: Any, *, is_first: bool = False) -> torch.Tensor:
        """The logits after each row's last token."""
        inputs = {**moved(inputs, self.device, self.dtype), "cache": cache, "use_cache": True}
        with contextlib.nullcontext() if is_first else sdpa_kernel(_WITHOUT_CUDNN):
            if self._can_skip_logits:
                return self.model(**inputs, logits_to_keep=1).logits[:, -1]
            # Logits for a whole prefix would take gigabytes.
            with self.model.get_output_embeddings().register_forward_pre_hook(lambda _, given: (given[0][:, -1:],)):
                return self.model(**inputs).logits[:, -1]


def fork(cache: Any) -> Any:
    """Copy a cache so that it can grow independently. Tensors are shared, since a layer replaces them as it grows."""
    layers = (layer for layer in cache.layers if type(layer) in ATTENTION_LAYERS)
    return copy.deepcopy(cache, {id(each): each for layer in layers for each in (layer.keys, layer.values)})


def recurrent_states(layer: Any) -> Iterator[tuple[dict[int, torch.Tensor], int]]:
    """Where each of a layer's states lies. Each has a row for each sequence."""
    for states in (getattr(layer, "conv_states", {}), getattr(layer, "recurrent_states", {})):
        yield from ((states, at) for at, state in states.items() if state is not None)


def state_bytes(cache: Any) -> int:
    return sum(states[at].nbytes for layer in cache.layers for states, at in recurrent_states(layer))


def cache_bytes(cache: Any) -> int:
    return state_bytes(cache) + size_of(
        [getattr(each, kind, 0) for each in cache.layers for kind in ("keys", "values")]
    )


def token_bytes(layer: Any) -> int:
    """What each further token adds to a layer."""
    keys = getattr(layer, "keys", None)
    return 0 if keys is None else (keys.nbytes + layer.values.nbytes) // keys.shape[-2]
