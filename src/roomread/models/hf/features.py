"""Vision features by content, so that a frame is encoded once wherever it stands in a prompt."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from roomread.models.hf.decoding import on_device
from roomread.models.hf.prompt import Segment
from roomread.models.hf.recall import Recall
from roomread.models.hf.vision import faster_vision

_MOST_BYTES = 512 * 2**20
# The encoder's inner states are many times larger than what the language model reads.
_UNUSED_OUTPUTS = ("last_hidden_state", "hidden_states", "attentions")


class Features:
    def __init__(self, model: Any, recall: Recall | None = None) -> None:
        self._model, self._recall = model, recall
        #: By a segment's key, the least recently used first: the outputs by modality.
        self._held: dict[str, Mapping[str, Any]] = {}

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
        outputs = list(map(self._features_of, pictures))
        sizes = {key: sum(map(_bytes, held.values())) for key, held in self._held.items()}
        while sum(sizes.values()) > _MOST_BYTES and len(sizes) > len(pictures):
            oldest = next(iter(sizes))
            del sizes[oldest], self._held[oldest]
        return {
            **inputs,
            "mm_encoder_outputs": {kind: _joined([each[kind] for each in outputs]) for kind in outputs[0]},
        }

    def _features_of(self, segment: Segment) -> Mapping[str, Any]:
        outputs = self._held.pop(segment.key, None) or segment.features
        if outputs is None and self._recall and (recalled := self._recall.load(segment.key)):
            outputs = recalled.features
        if outputs is None:
            outputs = self._encoded(segment)
            if self._recall:
                self._recall.save(segment.key, outputs, segment.processed)
        self._held[segment.key] = outputs
        return outputs

    def _encoded(self, segment: Segment) -> dict[str, Any]:
        given = on_device(self._model, dict(segment.inputs))
        with faster_vision(self._model):
            encoded = self._model._prepare_multimodal_encoder_kwargs_for_generation(given)["mm_encoder_outputs"]
        return {
            kind: type(output)(**{name: value for name, value in output.items() if name not in _UNUSED_OUTPUTS})
            for kind, output in encoded.items()
        }


def _joined(outputs: Sequence[Any]) -> Any:
    """The encoder's output for several pictures, from its output for each."""

    def join(values: Sequence[Any]) -> Any:
        if isinstance(values[0], torch.Tensor):
            return torch.cat([value.to(values[0].device) for value in values])
        if isinstance(values[0][0], torch.Tensor):  # one for each picture
            return [tensor.to(values[0][0].device) for value in values for tensor in value]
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
