"""Every use of transformers' private names, so that an upgrade has one place to break."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightRenaming, rename_source_key


def position_ids(model: Any, inputs: Mapping[str, Any]) -> torch.Tensor:
    """A whole prompt's positions, as `generate` would make them."""
    others = {name: value for name, value in inputs.items() if name != "input_ids"}
    with _chunks_from_lists(model):
        return model._prepare_position_ids_for_generation(inputs["input_ids"], others)


@contextlib.contextmanager
def _chunks_from_lists(model: Any) -> Iterator[None]:
    """Qwen2.5-Omni interleaves video and sound in a loop over every token, which is slow on a tensor."""
    get_chunks = getattr(model, "get_chunked_index", None)
    if get_chunks is None:
        yield
        return
    model.get_chunked_index = lambda positions, size, start: get_chunks(positions.tolist(), size, int(start))
    try:
        yield
    finally:
        del model.get_chunked_index


def takes_features(model: Any) -> bool:
    """Whether its forward pass can be given the vision encoder's outputs in place of pixels."""
    return bool(model._supports_mm_encoder_outputs())


def encode_pictures(model: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The vision encoder's outputs, by modality."""
    return model._prepare_multimodal_encoder_kwargs_for_generation(dict(inputs))["mm_encoder_outputs"]


def attention_of(config: Any) -> str:
    return str(config._attn_implementation)


@contextlib.contextmanager
def attention_as(name: str, configs: Iterable[Any]) -> Iterator[None]:
    """Use a registered attention function for a while. `set_attn_implementation` is too slow to call at each step."""
    before = [(config, config._attn_implementation) for config in configs]
    for config, _ in before:
        config._attn_implementation_internal = name
    try:
        yield
    finally:
        for config, implementation in before:
            config._attn_implementation_internal = implementation


def video_tokens(processor: Any, frames: int, height: int, width: int) -> int:
    counts = processor._get_num_multimodal_tokens(video_sizes=[[frames, height, width]])
    return int(counts["num_video_tokens"][0])


def current_names(model: Any, saved_names: Iterable[str]) -> dict[str, str]:
    """The model's name for each of these tensors that it has. Checkpoints keep the names of earlier releases."""
    known = model.state_dict()
    renamings = [rule for rule in get_model_conversion_mapping(model) if isinstance(rule, WeightRenaming)]
    names = {}
    for saved in saved_names:
        name = saved
        if name not in known:
            name = rename_source_key(saved, renamings, [], model.base_model_prefix, known)[0]
        if name in known:
            names[saved] = name
    return names


def train_on_one_gpu(options: Any) -> None:
    """Stop `Trainer` from copying a model that fits on one GPU to all the others."""
    options._n_gpu = min(1, options.n_gpu)
