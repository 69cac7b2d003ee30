"""A faster vision pass on a CPU."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

# Just under the most that glibc will serve from its heap.
_REUSED_BLOCK_BYTES = 31 * 2**20


@contextlib.contextmanager
def picture_by_picture(model: Any) -> Iterator[None]:
    """Within this, a vision tower that is given a batch of pictures takes them one at a time.

    A batch's activations outgrow the processor's caches, and each is mapped and zeroed afresh by the system.
    """
    tower = model.get_encoder("image")
    if model.device.type != "cpu" or tower is model:
        yield
        return
    # Having freed one large block, glibc keeps smaller ones for use again.
    torch.empty(_REUSED_BLOCK_BYTES, dtype=torch.uint8)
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
