"""One pass of the language model, and copies of its cache."""

import contextlib
import copy
import inspect
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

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
        self.model = model
        self.device = model.device
        self.dtype = model.dtype
        self._can_skip_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        #: Whether its cache can be cropped. Sliding windows and recurrent states cannot be.
        self.can_crop = all(type(layer) is DynamicLayer for layer in self.new_cache().layers)
        #: The configurations that name its layers' attention function.
        self.configs = _attention_configs(model)

    def new_cache(self) -> Any:
        return DynamicCache(config=self.model.config)

    def forward(self, inputs: Mapping[str, Any], cache: Any, *, is_first: bool = False) -> torch.Tensor:
        """The logits after each row's last token."""
        inputs = {**moved(inputs, self.device, self.dtype), "cache": cache, "use_cache": True}
        with contextlib.nullcontext() if is_first else sdpa_kernel(_WITHOUT_CUDNN):
            if self._can_skip_logits:
                return self.model(**inputs, logits_to_keep=1).logits[:, -1]
            # Logits for a whole prefix would take gigabytes.
            with self.model.get_output_embeddings().register_forward_pre_hook(_keep_last_token):
                return self.model(**inputs).logits[:, -1]


class RecurrentState(NamedTuple):
    """Where one of a layer's states lies. It has a row for each sequence."""

    states: dict[int, torch.Tensor]
    key: int

    @property
    def tensor(self) -> torch.Tensor:
        return self.states[self.key]

    def replace(self, tensor: torch.Tensor) -> None:
        self.states[self.key] = tensor


def fork(cache: Any) -> Any:
    """Copy a cache so that it can grow independently. Tensors are shared, since a layer replaces them as it grows."""
    uncopied = {}
    for layer in cache.layers:
        if type(layer) in ATTENTION_LAYERS:
            uncopied[id(layer.keys)] = layer.keys
            uncopied[id(layer.values)] = layer.values
    return copy.deepcopy(cache, uncopied)


def recurrent_states(layer: Any) -> Iterator[RecurrentState]:
    for states in (getattr(layer, "conv_states", {}), getattr(layer, "recurrent_states", {})):
        for key in list(states):
            if states[key] is not None:
                yield RecurrentState(states, key)


def state_bytes(cache: Any) -> int:
    total = 0
    for layer in cache.layers:
        total += sum(state.tensor.nbytes for state in recurrent_states(layer))
    return total


def cache_bytes(cache: Any) -> int:
    total = state_bytes(cache)
    for layer in cache.layers:
        total += size_of([getattr(layer, "keys", None), getattr(layer, "values", None)])
    return total


def token_bytes(layer: Any) -> int:
    """What each further token adds to a layer."""
    keys = getattr(layer, "keys", None)
    if keys is None:
        return 0
    return (keys.nbytes + layer.values.nbytes) // keys.shape[-2]


def _attention_configs(model: Any) -> list[Any]:
    candidates = [model.config.get_text_config()]
    candidates += [getattr(module, "config", None) for module in model.get_decoder().modules()]
    distinct = {id(config): config for config in candidates if hasattr(config, "get_text_config")}
    return list(distinct.values())


def _keep_last_token(head: Any, args: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor]:
    return (args[0][:, -1:],)
