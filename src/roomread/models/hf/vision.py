"""A faster vision pass on a CPU. It changes features by rounding only."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers.modeling_layers import GradientCheckpointingLayer

# Just under the most that glibc will serve from its heap.
_REUSED_BLOCK_BYTES = 31 * 2**20
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)


@contextlib.contextmanager
def faster_vision(model: Any) -> Iterator[None]:
    tower = model.get_encoder("image")
    with contextlib.ExitStack() as stack:
        if model.device.type == "cpu" and tower is not model:
            # Having freed one large block, glibc keeps smaller ones for use again.
            torch.empty(_REUSED_BLOCK_BYTES, dtype=torch.uint8)
            stack.enter_context(_picture_by_picture(tower))
            stack.enter_context(_GeluBySigmoid())
            for layer in (each for each in tower.modules() if isinstance(each, GradientCheckpointingLayer)):
                stack.enter_context(layer.register_forward_pre_hook(_row_by_row))
        yield


def _row_by_row(layer: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A patch embedding leaves the states transposed, and every norm in every layer would copy them."""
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
    """A batch's activations outgrow the processor's caches, and each is mapped and zeroed afresh by the system."""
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
