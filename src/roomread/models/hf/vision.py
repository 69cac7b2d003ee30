"""Faster passes of the vision and audio encoders. They change features by rounding only."""

import contextlib
import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import AttentionInterface
from transformers.modeling_layers import GradientCheckpointingLayer

from roomread.models.hf import internals
from roomread.models.hf.devices import send

# An encoder gives all its windows in one call only to a function with "flash" in its name.
_WINDOWED = "roomread_flash_style_windows"
# Just under the most that glibc will serve from its heap.
_REUSED_BLOCK_BYTES = 31 * 2**20
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)


class FasterEncoders:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._windowed_configs = []
        for modality in ("image", "audio"):
            tower = _tower(model, modality)
            if tower is not None and _can_batch_windows(tower):
                self._windowed_configs.append(tower.config)

    def windows(self) -> contextlib.AbstractContextManager[None]:
        """Batch the attention windows, for which these encoders otherwise call attention once each in every layer."""
        return internals.attention_as(_WINDOWED, self._windowed_configs)

    @contextlib.contextmanager
    def vision(self) -> Iterator[None]:
        tower = _tower(self._model, "image")
        with self.windows(), contextlib.ExitStack() as stack:
            if self._model.device.type == "cpu" and tower is not None:
                # Having freed one large block, glibc keeps smaller ones for use again.
                torch.empty(_REUSED_BLOCK_BYTES, dtype=torch.uint8)
                stack.enter_context(_picture_by_picture(tower))
                stack.enter_context(_GeluBySigmoid())
                for module in tower.modules():
                    if isinstance(module, GradientCheckpointingLayer):
                        stack.enter_context(module.register_forward_pre_hook(_make_contiguous))
            yield


def _tower(model: Any, modality: str) -> Any:
    """A model's encoder for a modality, or None. transformers gives the model itself where there is none."""
    tower = model.get_encoder(modality)
    return None if tower is model else tower


def _can_batch_windows(tower: Any) -> bool:
    has_windows = any(_attends_by_window(module) for module in tower.modules())
    return has_windows and internals.attention_of(tower.config) == "sdpa"


def _attends_by_window(module: Any) -> bool:
    return type(module).__name__.endswith("Attention") and "cu_seqlens" in inspect.signature(module.forward).parameters


def _windowed_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, cu_seq_lens_q: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    """Windows of the same length form a batch. The states are shaped (1, heads, tokens, size)."""
    if not hasattr(cu_seq_lens_q, "by_length"):  # Every layer is given the same tensor.
        cu_seq_lens_q.by_length = _windows_by_length(cu_seq_lens_q.tolist(), query.device)
    by_token = [states[0].transpose(0, 1) for states in (query, key, value)]
    output = None
    for length, tokens in cu_seq_lens_q.by_length.items():
        queries, keys, values = [states[tokens].unflatten(0, (-1, length)).transpose(1, 2) for states in by_token]
        attended = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, scale=options.get("scaling"), enable_gqa=key.shape[1] != query.shape[1]
        )
        attended = attended.transpose(1, 2).flatten(0, 1)
        if isinstance(tokens, slice):
            return attended[None], None
        if output is None:
            output = attended.new_empty(query.shape[2], *attended.shape[1:])
        output[tokens] = attended
    assert output is not None
    return output[None], None


def _windows_by_length(bounds: list[int], device: torch.device) -> dict[int, torch.Tensor | slice]:
    """For each length of window, the indices of the tokens in such windows."""
    starts_by_length: dict[int, list[int]] = {}
    for start, end in itertools.pairwise(bounds):
        if end > start:
            starts_by_length.setdefault(end - start, []).append(start)
    if len(starts_by_length) == 1:
        return dict.fromkeys(starts_by_length, slice(None))
    tokens_by_length: dict[int, torch.Tensor | slice] = {}
    for length, starts in starts_by_length.items():
        windows = send(starts, device)[:, None] + torch.arange(length, device=device)
        tokens_by_length[length] = windows.flatten()
    return tokens_by_length


AttentionInterface.register(_WINDOWED, _windowed_attention)


def _make_contiguous(layer: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make the states contiguous. A patch embedding leaves them transposed, and every norm would then copy them."""
    if args and isinstance(args[0], torch.Tensor):
        return (args[0].contiguous(), *args[1:])
    return args


class _GeluBySigmoid(TorchFunctionMode):
    """The same function, as (1 + tanh z) / 2 is sigmoid 2z, and torch's sigmoid is several times as fast."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_tanh_gelu = function is torch.nn.functional.gelu and kwargs == {"approximate": "tanh"}
        # In half precision each step would round.
        if not is_tanh_gelu or args[0].dtype != torch.float32 or args[0].requires_grad:
            return function(*args, **kwargs or {})
        (x,) = args
        return x.square().mul_(0.044715 * _GELU_SCALE).add_(_GELU_SCALE).mul_(x).sigmoid_().mul_(x)


@contextlib.contextmanager
def _picture_by_picture(tower: Any) -> Iterator[None]:
    """Encode one picture at a time on a CPU, since a batch's activations outgrow its caches and are reallocated."""
    batch_forward = tower.forward
    was_replaced = "forward" in vars(tower)

    def forward(*args: Any, **kwargs: Any) -> Any:
        count = _separable_pictures([*args, *kwargs.values()])
        if count < 2:
            return batch_forward(*args, **kwargs)
        outputs = []
        for index in range(count):
            picture_args = [_row_of(value, index) for value in args]
            picture_kwargs = {name: _row_of(value, index) for name, value in kwargs.items()}
            outputs.append(batch_forward(*picture_args, **picture_kwargs))
        return _batched(outputs)

    tower.forward = forward
    try:
        yield
    finally:
        del tower.forward
        if was_replaced:
            tower.forward = batch_forward


def _separable_pictures(arguments: Sequence[Any]) -> int:
    """The number of pictures in a call, if every tensor has a row for each. Otherwise 0."""
    tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
    pixels = [tensor for tensor in tensors if tensor.ndim == 4]
    if not pixels:
        return 0
    count = len(pixels[0])
    return count if all(tensor.shape[:1] == (count,) for tensor in tensors) else 0


def _row_of(value: Any, index: int) -> Any:
    return value[index : index + 1] if isinstance(value, torch.Tensor) else value


def _batched(outputs: Sequence[Any]) -> Any:
    first = outputs[0]
    if isinstance(first, torch.Tensor):
        return torch.cat(list(outputs))
    if isinstance(first, Mapping):
        fields = {}
        for name in first:
            fields[name] = _batched([output[name] for output in outputs])
        return type(first)(**fields)
    if not first:
        return first
    return type(first)(_batched(members) for members in zip(*outputs, strict=True))
