"""Intercepting a processor's components, and joining their outputs for single pictures."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from transformers.image_utils import make_flat_list_of_images

from roomread.models.hf.prompt import is_pixels

PICTURE_PARTS = ("image_processor", "video_processor")
SOUND_PARTS = ("feature_extractor", "audio_processor")

#: A handler gets the component's own function, with its options bound, and the media.
Handler = Callable[[Callable[[Any], Any], Any], Any]


class _StandIn:
    def __init__(self, part: Any, handler: Handler) -> None:
        self._part, self._handler = part, handler

    def __call__(self, media: Any = None, *args: Any, **options: Any) -> Any:
        if media is None:
            media = options.pop(next(name for name in ("images", "videos", "audio", "raw_speech") if name in options))
        # A processor takes entries out of what it is given.
        return copy.copy(self._handler(lambda given: self._part(given, *args, **options), media))

    preprocess = __call__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._part, name)


def with_handlers(processor: Any, handlers: Mapping[str, Handler]) -> Any:
    """A shallow copy of a processor whose components go through handlers. Its tokens are the same as the original's."""
    own = copy.copy(processor)
    for name, handler in handlers.items():
        if (part := vars(processor).get(name)) is not None:
            setattr(own, name, _StandIn(part, handler))
    return own


def without_pixels(output: Any) -> Any:
    """A component's output, with pixel tensors reduced to their shape."""
    light = copy.copy(output)
    for name, value in output.items():
        if is_pixels(name) and isinstance(value, torch.Tensor):
            light[name] = value.new_zeros(()).expand(value.shape)
    return light


def learn_axes(run: Callable[[Any], Any], pictures: Any) -> dict[str, int]:
    """The axis along which each output of single pictures joins up to that of several.

    It is empty for a processor that treats a picture otherwise when there are more.
    """
    pair = make_flat_list_of_images(pictures)
    together, apart = run(pictures), [run([picture]) for picture in pair]
    axes = {name: _axis([each[name] for each in apart], whole) for name, whole in together.items()}
    return {} if None in axes.values() else {name: axis or 0 for name, axis in axes.items()}


def joined(singles: Sequence[Any], axes: Mapping[str, int], *, pixels: bool = True) -> Any:
    """Join single pictures' outputs.

    With `pixels=False` the pixels are not copied, which keeps a stream's steps fast.
    """
    whole = copy.copy(singles[0])
    for name in list(whole):
        values, axis = [single[name] for single in singles], axes[name]
        if not pixels and is_pixels(name) and isinstance(values[0], torch.Tensor):
            shape = list(values[0].shape)
            shape[axis] = sum(value.shape[axis] for value in values)
            whole[name] = values[0].new_zeros(()).expand(shape)
        else:
            whole[name] = _join(values, axis)
    return whole


def _join(values: Sequence[Any], axis: int) -> Any:
    if isinstance(values[0], torch.Tensor):
        return torch.cat(list(values), axis)
    if axis == 1:
        return [_join([value[0] for value in values], 0)]
    return [each for value in values for each in value]


def _axis(values: Sequence[Any], whole: Any) -> int | None:
    def gives_whole(axis: int) -> bool:
        try:
            found = _join(values, axis)
            return bool(torch.equal(found, whole) if isinstance(whole, torch.Tensor) else found == whole)
        except (IndexError, RuntimeError, TypeError, ValueError):  # They have no such axis.
            return False

    return next(filter(gives_whole, (0, 1)), None)
