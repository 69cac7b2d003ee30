"""Running the vision encoder on the pictures that have no features yet."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from roomread.models.hf import internals, preprocessing
from roomread.models.hf.devices import moved, synchronize
from roomread.models.hf.feature_cache import FeatureCache
from roomread.models.hf.prompt import Pictures, Segment
from roomread.models.hf.vision import FasterEncoders
from roomread.profile import Profile

# The encoder's inner states are many times larger than what the language model reads.
_UNUSED_OUTPUTS = ("last_hidden_state", "hidden_states", "attentions")


class Encoder:
    def __init__(self, model: Any, profile: Profile, feature_cache: FeatureCache | None = None) -> None:
        self._model, self._profile, self._feature_cache = model, profile, feature_cache
        self._takes_features = internals.takes_features(model)
        self.faster = FasterEncoders(model)

    def inputs_for(self, segments: Sequence[Segment]) -> dict[str, Any]:
        """What the model's forward pass needs for these segments."""
        inputs = {name: value for segment in segments for name, value in segment.sound.items()}
        if not (pictures := [segment.pictures for segment in segments if segment.pictures]):
            return inputs
        if not self._takes_features:
            (whole,) = pictures
            self._profile.count(vision_passes=1, pictures_encoded=whole.count)
            return {**inputs, **whole.inputs}
        if new := [each for each in dict.fromkeys(pictures) if each.features is None]:
            self._encode(new)
        features = [_on_device(each.features, self._model.device) for each in pictures]
        return {**inputs, "mm_encoder_outputs": {kind: _joined([f[kind] for f in features]) for kind in features[0]}}

    def _encode(self, pictures: Sequence[Pictures]) -> None:
        """Run the vision encoder. Several inputs are always still images, and are encoded as one batch."""
        first, count = pictures[0], len(pictures)
        with self._profile.timing("vision"), self.faster.vision():
            inputs = preprocessing.joined([p.inputs for p in pictures], first.axes or {}) if count > 1 else first.inputs
            encoded = internals.encode_pictures(self._model, moved(inputs, self._model.device, self._model.dtype))
            # VideoLLaMA3 has no tokens for patches that repeat the frame before, and drops them after encoding.
            if (kept := inputs.get("video_compression_mask")) is not None:
                patches = torch.cat(list(encoded["video"].pooler_output))
                encoded["video"].pooler_output = (patches[kept.to(patches.device)],)
            synchronize(self._model.device)
        self._profile.count(vision_passes=1, pictures_encoded=sum(each.count for each in pictures))
        for at, each in enumerate(pictures):
            each.features = {kind: _share(output, at, count) for kind, output in encoded.items()}
            each.inputs = {}
            if self._feature_cache:
                self._feature_cache.save(each.key, each.features, each.outline)


def _share(output: Any, at: int, count: int) -> Any:
    """One picture's part of the encoder's output for several."""

    def part(value: Any) -> Any:
        if count == 1:
            return value
        # A list of several tensors has them by picture. A list of one has all the prompt's pictures in it.
        if isinstance(value, torch.Tensor) or (isinstance(value[0], torch.Tensor) and len(value) > 1):
            each, rest = divmod(len(value), count)
            if rest:
                raise ValueError("the encoder's output cannot be split by picture")
            return value[at * each : (at + 1) * each]
        return list(map(part, value))

    return type(output)(**{name: part(value) for name, value in output.items() if name not in _UNUSED_OUTPUTS})


def _joined(outputs: Sequence[Any]) -> Any:
    """The encoder's output for several pictures, from its output for each."""

    def join(values: Sequence[Any]) -> Any:
        if isinstance(values[0], torch.Tensor):
            return torch.cat(list(values))
        if isinstance(values[0][0], torch.Tensor):  # one for each picture
            return [tensor for value in values for tensor in value]
        return [join(layer) for layer in zip(*values, strict=True)]

    joined = copy.copy(outputs[0])
    if len(outputs) > 1:
        for name in list(joined):
            joined[name] = join([output[name] for output in outputs])
    return joined


def _on_device(value: Any, device: torch.device) -> Any:
    """Move features to the device. Those from disk are on the CPU."""
    if isinstance(value, torch.Tensor):
        return value.to(device, non_blocking=device.type == "cuda")
    if isinstance(value, Mapping):
        return type(value)(**{name: _on_device(each, device) for name, each in value.items()})
    return type(value)(_on_device(each, device) for each in value) if isinstance(value, list | tuple) else value
