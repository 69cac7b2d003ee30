"""Putting what was trained onto a base model: an adapter, layers that were trained in full, and added tokens."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import torch

from roomread.errors import InputError
from roomread.models.hf import internals
from roomread.models.hf.tensor_files import unwrapped
from roomread.models.hf.weights import Weights

# What PEFT adds to the name of a tensor that the base model has too.
_PEFT_WRAPPERS = re.compile(
    r"^base_model\.model\.|(?<=\.)(?:base_layer|token_adapter|original_module|modules_to_save(?:\.default)?)\."
)
_LORA_TENSOR = re.compile(r"(?:base_model\.model\.)?(?P<module>.+?)\.(?P<part>lora_.+)")
# A tied head shares the trained tokens of the embeddings, and PEFT saves them under both names.
_TIED_TOKENS = "lm_head.token_adapter.trainable_tokens_delta"


def apply_trained(model: Any, weights: Weights) -> None:
    """Load the extras of these weights, and the weights themselves if they are an adapter."""
    extras = weights.extra_tensors()
    if not (extras or weights.is_adapter):
        return
    config = _adapter_config(weights) if weights.is_adapter else None
    adapter = {}
    if config:
        adapter = {unwrapped(name): tensor for name, tensor in weights.tensors().items()}
    saved = adapter | extras
    model_names = _names_in_model(model, saved)
    _refuse_misfits(weights, extras.keys() - model_names.keys())
    loaded_layers = _load_whole_layers(model, weights, config, saved, model_names)
    if config:
        _load_adapter(model, weights, config, adapter, loaded_layers)


def _load_whole_layers(
    model: Any, weights: Weights, config: Any, saved: Mapping[str, torch.Tensor], model_names: Mapping[str, str]
) -> Collection[str]:
    """Load the saved tensors that replace the model's own, and return their names in the model."""
    _fit_vocabulary(model, weights, {model_name: saved[name] for name, model_name in model_names.items()})
    state = model.state_dict()
    misfits = [name for name, model_name in model_names.items() if saved[name].shape != state[model_name].shape]
    _refuse_misfits(weights, misfits)
    layers = {}
    for name, model_name in model_names.items():
        # A module that PEFT copied for training must not replace its original, to which others may be tied.
        if not _is_trained_copy(name, config):
            layers[model_name] = saved[name]
    model.load_state_dict(layers, strict=False)
    return layers.keys()


def _load_adapter(
    model: Any, weights: Weights, config: Any, adapter: Mapping[str, torch.Tensor], loaded_layers: Collection[str]
) -> None:
    # PEFT may save a module that it copied twice, and transformers takes it by its plain name.
    tensors = {name: tensor for name, tensor in adapter.items() if ".modules_to_save." not in name}
    has_tied_head = model.get_input_embeddings().weight is model.get_output_embeddings().weight
    if has_tied_head:
        tensors = {name: tensor for name, tensor in tensors.items() if not name.endswith(_TIED_TOKENS)}
    tensors = _in_current_names(model, config, tensors)
    report = model.load_adapter(peft_config=config, adapter_state_dict=tensors)
    unused = [name for name in report.unexpected_keys if _PEFT_WRAPPERS.sub("", name) not in loaded_layers]
    _refuse_misfits(weights, [*report.missing_keys, *unused])


def _in_current_names(model: Any, config: Any, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Rename a LoRA adapter that names its modules as an earlier transformers did, or within a whole omni model."""
    lora_names = {}
    for name in tensors:
        match = _LORA_TENSOR.fullmatch(name)
        if match:
            lora_names[name] = match
    saved_weights = {f"{match['module']}.weight" for match in lora_names.values()}
    current_weights = internals.current_names(model, saved_weights)
    if not lora_names or len(current_weights) < len(saved_weights):
        return dict(tensors)

    moves = {old.removesuffix(".weight"): new.removesuffix(".weight") for old, new in current_weights.items()}
    if any(old != new for old, new in moves.items()):
        _follow_moves(config, moves)
    renamed = {name: tensor for name, tensor in tensors.items() if name not in lora_names}
    for name, match in lora_names.items():
        # PEFT saves DoRA's magnitudes under a shorter name than they have in a model.
        suffix = ".weight" if match["part"] == "lora_magnitude_vector" else ""
        renamed[f"base_model.model.{moves[match['module']]}.{match['part']}{suffix}"] = tensors[name]
    return renamed


def _follow_moves(config: Any, moves: Mapping[str, str]) -> None:
    """Make an adapter's configuration name its modules by their new names."""
    from peft.utils.other import get_pattern_key

    def by_new_name(pattern: Mapping[str, Any]) -> dict[str, Any]:
        values = {}
        for old, new in sorted(moves.items()):
            key = get_pattern_key(list(pattern), old)
            if key in pattern:
                values[re.escape(new)] = pattern[key]
        return values

    config.target_modules = "|".join(sorted(re.escape(new) for new in moves.values()))
    config.exclude_modules = None
    config.layers_to_transform = None
    config.layers_pattern = None
    config.rank_pattern = by_new_name(config.rank_pattern)
    config.alpha_pattern = by_new_name(config.alpha_pattern)


def _adapter_config(weights: Weights) -> Any:
    from peft import PeftConfig

    path = weights.checkpoint.file(weights.adapter_config)
    config = PeftConfig.from_pretrained(str(path.parent))
    if getattr(config, "lora_alpha", None) == 0:
        raise InputError(
            f"{path}: lora_alpha is 0, so the adapter would change nothing. verl's merger writes it so. "
            "Set it to the value that was used in training."
        )
    return config


def _is_trained_copy(name: str, config: Any) -> bool:
    copied = getattr(config, "modules_to_save", None) or ()
    return ".original_module." not in name and any(f"{module}." in name for module in copied)


def _names_in_model(model: Any, saved_names: Collection[str]) -> dict[str, str]:
    """The model's own name for each saved tensor that it has."""
    bare = {name: _PEFT_WRAPPERS.sub("", unwrapped(name)) for name in saved_names}
    current = internals.current_names(model, bare.values())
    return {name: current[bare[name]] for name in saved_names if bare[name] in current}


def _fit_vocabulary(model: Any, weights: Weights, layers: Mapping[str, torch.Tensor]) -> None:
    """Resize the embeddings to those that were saved, as training did when it added tokens."""
    tables = [model.get_input_embeddings().weight, model.get_output_embeddings().weight]
    saved_rows = {}
    for name, parameter in model.named_parameters(remove_duplicate=False):
        if name in layers and any(parameter is table for table in tables):
            saved_rows[id(parameter)] = len(layers[name])
    current_rows = len(tables[0])
    rows = max(saved_rows.values(), default=current_rows)
    if rows == current_rows:
        return
    has_every_table = len(saved_rows) == len({id(table) for table in tables})
    if rows > current_rows and not has_every_table:
        raise InputError(
            f"{weights.checkpoint.name} adds {rows - current_rows} tokens, but holds only one of the embeddings "
            "and the head, so their rows in the other would be random. Save it with save_embedding_layers=True."
        )
    model.resize_token_embeddings(rows, mean_resizing=False)


def _refuse_misfits(weights: Weights, names: Collection[str]) -> None:
    # transformers only warns, and would go on with random or unadapted weights.
    if names:
        raise InputError(
            f"{weights.checkpoint.name}: {len(names)} trained weights do not fit the base model, such as "
            f"{min(names)}. For an adapter, name the model that it was trained on with --model-arg base=ID_OR_FOLDER."
        )
