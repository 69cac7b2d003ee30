"""Prefilling the prefix that some prompts share, starting from a cached prefix where possible."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from roomread.models.engine import OpenClip
from roomread.models.hf import internals
from roomread.models.hf.decoder import Decoder, cache_bytes, fork
from roomread.models.hf.devices import synchronize
from roomread.models.hf.features import Encoder
from roomread.models.hf.prompt import Prompt, Segment, common_length
from roomread.profile import Profile

# Prefilling after a cached start needs a full mask, which a short start does not pay for. On a GPU, a mask also
# rules out flash attention.
_WORTH_KEEPING_SHARE, _WORTH_KEEPING_SHARE_ON_GPU = 0.05, 0.3
# A shared opening that is shorter than this is not worth a pass of its own.
_SHORTEST_OPENING = 64
_KEPT_FOR_EACH_CLIP = 4


@dataclass(frozen=True, eq=False)
class Prefix:
    """A prefilled prefix. Its cache is never changed, so anything that continues it forks the cache."""

    tokens: list[int]
    segments: tuple[Segment, ...]
    cache: Any
    #: The position of the token that comes next, shaped as the model takes positions.
    next_position: torch.Tensor


class PrefixCache:
    """Holds the latest prefixes, the opening text that clips share, and the prefixes that open clips will extend."""

    def __init__(self, decoder: Decoder, encoder: Encoder, profile: Profile) -> None:
        self._decoder, self._encoder, self._profile = decoder, encoder, profile
        self._share = _WORTH_KEEPING_SHARE if decoder.device.type == "cpu" else _WORTH_KEEPING_SHARE_ON_GPU
        self._latest: list[Prefix] = []
        self._opening: list[Prefix] = []
        self._kept: dict[OpenClip, dict[Prefix, int]] = {}

    @property
    def kept_bytes(self) -> int:
        return sum(sum(sizes.values()) for sizes in self._kept.values())

    def holds_others_than(self, clip: OpenClip) -> bool:
        return any(kept for other, kept in self._kept.items() if other is not clip)

    def end_clip(self, clip: OpenClip) -> None:
        self._kept.pop(clip, None)

    def clear(self) -> None:
        self._latest, self._opening, self._kept = [], [], {}

    def prefill(self, prompt: Prompt, length: int, *, branch: int, clip: OpenClip, keep_within: int | None) -> Prefix:
        """The prompt's first `length` tokens. Other questions share the first `branch` of them.

        With `keep_within`, it is kept for the clip's later requests, if all that is kept stays within so many bytes.
        """
        positions = internals.position_ids(self._decoder.model, prompt.inputs)
        known = [*self._kept.get(clip, ()), *self._latest, *self._opening]
        start, base = max(((self._usable(p, prompt, length), p) for p in known), key=lambda x: x[0], default=(0, None))
        if start < length * self._share:
            start, base = 0, None
        opening, media = self._opening_end(prompt, length), _lasting_end(prompt) if keep_within is not None else 0
        # A cache that cannot be cropped is copied at each position where another prompt may branch off.
        stops = {length} if self._decoder.can_crop else {opening, media, branch, length}
        stops = {stop for stop in stops if not any(s.start < stop < s.end for s in prompt.segments)}
        self._latest, made = [], {}
        if base:
            cache = fork(base.cache)
            if extra := len(base.tokens) - start:
                cache.crop(-extra)
            made[start] = _prefix(prompt, start, cache, positions)
        for stop in sorted(stop for stop in stops if stop > start):
            cache = fork(made[start].cache) if made else self._decoder.new_cache()
            self._extend(cache, prompt, positions, start, stop)
            made[start := stop] = _prefix(prompt, stop, cache, positions)
        self._latest = [made[stop] for stop in {branch, length} & stops & made.keys()]
        if not self._decoder.can_crop and opening in made:
            self._opening = [made[opening]]
        if keep_within is not None:
            lasting = made[length] if self._decoder.can_crop else made.get(media, made[min(made)])
            self._keep(clip, lasting, base, keep_within)
        return made[length]

    def _usable(self, known: Prefix, prompt: Prompt, length: int) -> int:
        """How many of a cached prefix's tokens the prompt starts with, the content of its media included."""
        same = min(common_length([known.tokens, prompt.tokens]), length)
        ours, theirs = ({(s.start, s.end, s.key) for s in each.segments} for each in (prompt, known))
        same = min([same, *(start for start, _, _ in ours ^ theirs)])
        # From the last to the first, since a soundtrack lies within its video.
        for start, end, _ in sorted(ours, reverse=True):
            same = start if start < same < end else same
        return same if self._decoder.can_crop or same == len(known.tokens) else 0

    def _opening_end(self, prompt: Prompt, length: int) -> int:
        """Where the text ends that this prompt and the last one open with, such as a rubric."""
        same = max((common_length([each.tokens, prompt.tokens]) for each in self._latest), default=0)
        same = min([same, length, *(segment.start for segment in prompt.segments)])
        has_one = any(each.tokens == prompt.tokens[: len(each.tokens)] for each in self._opening)
        return same if same >= max(_SHORTEST_OPENING, length * self._share) and not has_one else 0

    def _extend(self, cache: Any, prompt: Prompt, positions: torch.Tensor, start: int, stop: int) -> None:
        inputs = {"input_ids": prompt.inputs["input_ids"][:, start:stop], "position_ids": positions[..., start:stop]}
        if segments := [segment for segment in prompt.segments if start <= segment.start < stop]:
            # Gemma finds a picture's tokens by their place in the whole sequence, so these start at 0.
            inputs |= {
                name: value[:, :stop] for name, value in prompt.inputs.items() if name.endswith("token_type_ids")
            }
            inputs |= self._encoder.inputs_for(segments)
        with self._profile.timing("prefill"), self._encoder.faster.windows():
            self._decoder.forward(inputs, cache, is_first=not start)
            for layer in (layer for layer in cache.layers if getattr(layer, "is_sliding", False)):
                # These are views, which would hold on to all that has left the window.
                layer.keys, layer.values = layer.keys.clone(), layer.values.clone()
            synchronize(self._decoder.device)
        self._profile.count(tokens_prefilled=stop - start, prefills=int(bool(segments)))

    def _keep(self, clip: OpenClip, prefix: Prefix, base: Prefix | None, limit_bytes: int) -> None:
        kept = self._kept.setdefault(clip, {})
        # A prefix with other pictures may belong to another stream about the same clip.
        if base in kept and {s.key for s in base.segments if s.pictures} <= {s.key for s in prefix.segments}:
            del kept[base]
        while len(kept) >= _KEPT_FOR_EACH_CLIP:
            del kept[next(iter(kept))]
        size = cache_bytes(prefix.cache)
        while kept and self.kept_bytes + size > limit_bytes:
            del kept[next(iter(kept))]
        # Evicting another clip's prefix would make the streams evict each other in a cycle.
        if not self.kept_bytes or self.kept_bytes + size <= limit_bytes:
            kept[prefix] = size


def _prefix(prompt: Prompt, length: int, cache: Any, positions: torch.Tensor) -> Prefix:
    segments = tuple(replace(segment, sound={}) for segment in prompt.segments if segment.end <= length)
    return Prefix(prompt.tokens[:length], segments, cache, positions[..., length : length + 1].clone())


def _lasting_end(prompt: Prompt) -> int:
    """The end of the media that a later request can reuse. A stream's frames stay the same, but its sound does not."""
    stills = [segment.end for segment in prompt.segments if segment.pictures and segment.pictures.axes]
    return max(stills, default=prompt.media_end)
