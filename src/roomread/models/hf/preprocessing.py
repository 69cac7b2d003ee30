"""Preprocessing pictures once. The rest of a processor runs as ever, so the tokens are the plain path's."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers.image_utils import make_flat_list_of_images

from roomread.models.recent import Recent


@dataclass
class Processed:
    #: Each still's own tensors, where that proves possible. The processor's output then has only its pixels' shape.
    singles: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    #: Otherwise, the output of each call.
    calls: list[Any] = field(default_factory=list)


class Preprocessing:
    def __init__(self, processor: Any) -> None:
        parts = {name: getattr(processor, name, None) for name in ("image_processor", "video_processor")}
        self._parts = {name: part for name, part in parts.items() if part is not None}
        #: The axis along which each output of single pictures joins up to that of several. It is learnt from the
        #: first pictures, and is empty for a processor that treats a picture otherwise when there are more.
        self._axes: dict[str, int] | None = None

    @contextlib.contextmanager
    def once(
        self, kept: Recent, key: str, stills: Sequence[str], recalled: Sequence[Any] | None = None
    ) -> Iterator[Processed]:
        """Within this, the processor takes pixels from `kept`, or leaves them there.

        `key` stands for all the pictures, and `stills` for each, if they can be taken one by one. `recalled` are an
        earlier `Processed.calls`, which are given again without a look at the pictures.
        """
        done = Processed()
        singles, calls = done.singles, done.calls

        def remembering(name: str, preprocess: Callable[..., Any]) -> Callable[..., Any]:
            def wrapper(pictures: Any, *args: Any, **kwargs: Any) -> Any:
                def run(given: Any) -> Any:
                    return preprocess(given, *args, **kwargs)

                if stills and name == "image_processor" and self._separable(run, pictures):
                    for still, picture in zip(stills, make_flat_list_of_images(pictures), strict=True):
                        singles[still] = kept.get((name, still), lambda picture=picture: run([picture]))  # type: ignore[misc]
                    return self.joined([singles[still] for still in stills], pixels=False)
                if recalled is None:
                    calls.append(kept.get((name, key, len(calls)), lambda: run(pictures)))
                else:
                    calls.append(recalled[len(calls)])
                return copy.copy(calls[-1])

            return wrapper

        for name, part in self._parts.items():
            part.preprocess = remembering(name, part.preprocess)
        try:
            yield done
        finally:
            for part in self._parts.values():
                del part.preprocess

    def _separable(self, run: Callable[[Any], Any], pictures: Any) -> bool:
        if self._axes is None:
            first = make_flat_list_of_images(pictures)[0]
            pair = [first, first.rotate(180)]
            together, apart = run([pair]), [run([picture]) for picture in pair]
            axes = {name: _axis([each[name] for each in apart], whole) for name, whole in together.items()}
            self._axes = {} if None in axes.values() else {name: axis or 0 for name, axis in axes.items()}
        return bool(self._axes)

    def joined(self, singles: Sequence[Any], *, pixels: bool = True) -> Any:
        """Copying every earlier picture's pixels at each step would make a stream slower and slower."""
        joined = copy.copy(singles[0])
        for name, axis in (self._axes or {}).items():
            values = [single[name] for single in singles]
            if not pixels and name.startswith("pixel_") and isinstance(values[0], torch.Tensor):
                shape = list(values[0].shape)
                shape[axis] = sum(value.shape[axis] for value in values)
                joined[name] = values[0].new_zeros(()).expand(shape)
            else:
                joined[name] = _join(values, axis)
        return joined


def _join(values: Sequence[Any], axis: int) -> Any:
    if isinstance(values[0], torch.Tensor):
        return torch.cat(list(values), axis)
    if axis == 1:
        return [_join([value[0] for value in values], 0)]
    return [each for value in values for each in value]


def _axis(values: Sequence[Any], whole: Any) -> int | None:
    for axis in (0, 1):
        with contextlib.suppress(IndexError, RuntimeError, TypeError, ValueError):
            joined = _join(values, axis)
            if torch.equal(joined, whole) if isinstance(whole, torch.Tensor) else joined == whole:
                return axis
    return None
