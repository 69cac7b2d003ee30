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
        towers = [tower for kind in ("image", "audio") if (tower := model.get_encoder(kind)) not in (model, None)]
        self._windowed = [
            tower.config
            for tower in towers
            if any(map(_attends_by_window, tower.modules())) and internals.attention_of(tower.config) == "sdpa"
        ]

    def windows(self) -> contextlib.AbstractContextManager[None]:
        """Batch the attention windows, for which these encoders otherwise call attention once each in every layer."""
        return internals.attention_as(_WINDOWED, self._windowed)

    @contextlib.contextmanager
    def vision(self) -> Iterator[None]:
        tower = self._model.get_encoder("image")
        with self.windows(), contextlib.ExitStack() as stack:
            if self._model.device.type == "cpu" and tower not in (self._model, None):
                # Having freed one large block, glibc keeps smaller ones for use again.
                torch.empty(_REUSED_BLOCK_BYTES, dtype=torch.uint8)
                stack.enter_context(_picture_by_picture(tower))
                stack.enter_context(_GeluBySigmoid())
                for layer in (each for each in tower.modules() if isinstance(each, GradientCheckpointingLayer)):
                    stack.enter_context(layer.register_forward_pre_hook(_row_by_row))
            yield


def _attends_by_window(module: Any) -> bool:
    return type(module).__name__.endswith("Attention") and "cu_seqlens" in inspect.signature(module.forward).parameters


def _windowed_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, cu_seq_lens_q: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    """Windows of the same length form a batch. The states are shaped (1, heads, tokens, size)."""
    if not hasattr(cu_seq_lens_q, "by_length"):  # Every layer is given the same tensor.
        cu_seq_lens_q.by_length = _windows_by_length(cu_seq_lens_q.tolist(), query.device)
    states, output = [each[0].transpose(0, 1) for each in (query, key, value)], None
    for length, tokens in cu_seq_lens_q.by_length.items():
        queries, keys, values = (each[tokens].unflatten(0, (-1, length)).transpose(1, 2) for each in states)
        attended = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, scale=options.get("scaling"), enable_gqa=key.shape[1] != query.shape[1]
        )
        attended = attended.transpose(1, 2).flatten(0, 1)
        if isinstance(tokens, slice):
            return attended[None], None
        output = attended.new_empty(query.shape[2], *attended.shape[1:]) if output is None else output
        output[tokens] = attended
    assert output is not None
    return output[None], None


def _windows_by_length(bounds: list[int], device: torch.device) -> dict[int, torch.Tensor | slice]:
    starts: dict[int, list[int]] = {}
    for start, end in itertools.pairwise(bounds):
        if end > start:
            starts.setdefault(end - start, []).append(start)
    if len(starts) == 1:
        return dict.fromkeys(starts, slice(None))
    return {n: (send(each, device)[:, None] + torch.arange(n, device=device)).flatten() for n, each in starts.items()}


AttentionInterface.register(_WINDOWED, _windowed_attention)


def _row_by_row(layer: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Make the states contiguous. A patch embedding leaves them transposed, and every norm would then copy them."""
    return (args[0].contiguous(), *args[1:]) if args and isinstance(args[0], torch.Tensor) else args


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
    whole, was_replaced = tower.forward, "forward" in vars(tower)

    def forward(*args: Any, **kwargs: Any) -> Any:
        tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]
        count = next((len(tensor) for tensor in tensors if tensor.ndim == 4), 0)
        if count < 2 or any(tensor.shape[:1] != (count,) for tensor in tensors):
            return whole(*args, **kwargs)

        def one(value: Any, at: int) -> Any:
            return value[at : at + 1] if isinstance(value, torch.Tensor) else value

        return _batched(
            [whole(*(one(v, at) for v in args), **{k: one(v, at) for k, v in kwargs.items()}) for at in range(count)]
        )

    tower.forward = forward
    try:
        yield
    finally:
        del tower.forward
        if was_replaced:
            tower.forward = whole


def _batched(outputs: Sequence[Any]) -> Any:
    first = outputs[0]
    if isinstance(first, torch.Tensor):
        return torch.cat(list(outputs))
    if isinstance(first, Mapping):
        return type(first)(**{name: _batched([output[name] for output in outputs]) for name in first})
    return first and type(first)(map(_batched, zip(*outputs, strict=True)))
