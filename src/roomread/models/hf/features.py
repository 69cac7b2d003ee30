"""Vision features by content, so that a frame is encoded once wherever it stands in a prompt."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from roomread.models.hf.decoding import on_device
from roomread.models.hf.prompt import Segment

_MOST_BYTES = 512 * 2**20
# The encoder's inner states are many times larger than what the language model reads.
_UNUSED_OUTPUTS = ("last_hidden_state", "hidden_states", "attentions")


class Features:
    def __init__(self, model: Any) -> None:
        self._model = model
        #: By a segment's key, the least recently used first: the outputs by modality.
        self._held: dict[str, dict[str, Any]] = {}

    def clear(self) -> None:
        self._held.clear()

    def inputs_for(self, segments: Sequence[Segment]) -> dict[str, Any]:
        """What the model's forward pass needs for these segments."""
        inputs = {name: value for each in segments if each.is_sound for name, value in each.inputs.items()}
        pictures = [segment for segment in segments if not segment.is_sound]
        if not pictures:
            return inputs
        if not self._model._supports_mm_encoder_outputs():
            if len(pictures) > 1:
                raise ValueError("the model cannot be given features for its pictures")
            return {**inputs, **pictures[0].inputs}
        outputs = list(map(self._encoded, pictures))
        sizes = {key: sum(map(_bytes, held.values())) for key, held in self._held.items()}
        while sum(sizes.values()) > _MOST_BYTES and len(sizes) > len(pictures):
            oldest = next(iter(sizes))
            del sizes[oldest], self._held[oldest]
        return {
            **inputs,
            "mm_encoder_outputs": {kind: _joined([each[kind] for each in outputs]) for kind in outputs[0]},
        }

    def _encoded(self, segment: Segment) -> dict[str, Any]:
        outputs = self._held.pop(segment.key, None)
        if outputs is None:
            given = on_device(self._model, dict(segment.inputs))
            encoded = self._model._prepare_multimodal_encoder_kwargs_for_generation(given)["mm_encoder_outputs"]
            outputs = {
                kind: type(output)(**{name: value for name, value in output.items() if name not in _UNUSED_OUTPUTS})
                for kind, output in encoded.items()
            }
        self._held[segment.key] = outputs
        return outputs


def _joined(outputs: Sequence[Any]) -> Any:
    """The encoder's output for several pictures, from its output for each."""

    def join(values: Sequence[Any]) -> Any:
        if isinstance(values[0], torch.Tensor):
            return torch.cat(list(values))
        if isinstance(values[0][0], torch.Tensor):  # one for each picture
            return [tensor for value in values for tensor in value]
        return [join(layer) for layer in zip(*values, strict=True)]

    joined = copy.copy(outputs[0])
    for name in list(joined) if len(outputs) > 1 else ():
        joined[name] = join([output[name] for output in outputs])
    return joined


def _bytes(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return value.nbytes
    nested = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return sum(map(_bytes, nested))
