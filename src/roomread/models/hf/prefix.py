"""Prefilling the prefix that some prompts share, starting from a cached prefix where possible."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
_WORTH_REUSING_SHARE = 0.05
_WORTH_REUSING_SHARE_ON_GPU = 0.3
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


class _Start(NamedTuple):
    """A cached prefix, and how many of its tokens a prompt can go on from."""

    base: Prefix | None = None
    length: int = 0


class _Span(NamedTuple):
    """A segment without its tensors."""

    start: int
    end: int
    key: str


class PrefixCache:
    """Holds the latest prefixes, the opening text that clips share, and the prefixes that open clips will extend."""

    def __init__(self, decoder: Decoder, encoder: Encoder, profile: Profile) -> None:
        self._decoder = decoder
        self._encoder = encoder
        self._profile = profile
        is_on_cpu = decoder.device.type == "cpu"
        self._worth_reusing_share = _WORTH_REUSING_SHARE if is_on_cpu else _WORTH_REUSING_SHARE_ON_GPU
        self._latest: list[Prefix] = []
        self._opening: Prefix | None = None
        #: Each open clip's prefixes with their bytes, the oldest first.
        self._kept: dict[OpenClip, dict[Prefix, int]] = {}

    @property
    def kept_bytes(self) -> int:
        return sum(sum(sizes.values()) for sizes in self._kept.values())

    def holds_others_than(self, clip: OpenClip) -> bool:
        return any(kept for other, kept in self._kept.items() if other is not clip)

    def end_clip(self, clip: OpenClip) -> None:
        self._kept.pop(clip, None)

    def clear(self) -> None:
        self._latest = []
        self._opening = None
        self._kept = {}

    def prefill(
        self, prompt: Prompt, length: int, *, branch_length: int, clip: OpenClip, keep_within_bytes: int | None
    ) -> Prefix:
        """The prompt's first `length` tokens. Other questions share the first `branch_length` of them.

        With `keep_within_bytes`, it is kept for the clip's later requests, if all that is kept stays within that.
        """
        can_crop = self._decoder.can_crop
        start = self._best_start(prompt, length, clip)
        opening_end = self._opening_end(prompt, length)
        lasting_end = 0 if keep_within_bytes is None else _lasting_end(prompt)
        # A cache that cannot be cropped is copied at each position where another prompt may branch off.
        wanted_stops = {length} if can_crop else {opening_end, lasting_end, branch_length, length}
        stops = {stop for stop in wanted_stops if not _is_within_media(stop, prompt)}
        self._latest = []
        by_length = self._prefill_to_stops(prompt, start, stops)

        latest_lengths = {branch_length, length} & stops & by_length.keys()
        self._latest = [by_length[stop] for stop in latest_lengths]
        if not can_crop and opening_end in by_length:
            self._opening = by_length[opening_end]
        if keep_within_bytes is not None:
            shortest = by_length[min(by_length)]
            lasting = by_length[length] if can_crop else by_length.get(lasting_end, shortest)
            self._keep(clip, lasting, start.base, keep_within_bytes)
        return by_length[length]

    def _best_start(self, prompt: Prompt, length: int, clip: OpenClip) -> _Start:
        candidates = [*self._kept.get(clip, ()), *self._latest]
        if self._opening:
            candidates.append(self._opening)
        starts = [_Start(cached, self._usable_length(cached, prompt, length)) for cached in candidates]
        best = max(starts, key=lambda start: start.length, default=_Start())
        return best if best.length >= length * self._worth_reusing_share else _Start()

    def _usable_length(self, cached: Prefix, prompt: Prompt, length: int) -> int:
        """How many of a cached prefix's tokens the prompt starts with, the content of its media included."""
        usable = min(common_length([cached.tokens, prompt.tokens]), length)
        prompt_spans = _spans(prompt.segments)
        for differing in prompt_spans ^ _spans(cached.segments):
            usable = min(usable, differing.start)
        # From the last to the first, since a soundtrack lies within its video.
        for span in sorted(prompt_spans, reverse=True):
            if span.start < usable < span.end:
                usable = span.start
        if usable < len(cached.tokens) and not self._decoder.can_crop:
            return 0
        return usable

    def _opening_end(self, prompt: Prompt, length: int) -> int:
        """Where the text ends that this prompt and the last one open with, such as a rubric. 0 keeps none."""
        if self._opening and self._opening.tokens == prompt.tokens[: len(self._opening.tokens)]:
            return 0
        shared = max((common_length([latest.tokens, prompt.tokens]) for latest in self._latest), default=0)
        media_start = min((segment.start for segment in prompt.segments), default=length)
        end = min(shared, length, media_start)
        is_worth_a_pass = end >= max(_SHORTEST_OPENING, length * self._worth_reusing_share)
        return end if is_worth_a_pass else 0

    def _prefill_to_stops(self, prompt: Prompt, start: _Start, stops: set[int]) -> dict[int, Prefix]:
        """A prefix that ends at the start, if there is one, and at each stop after it, by their lengths."""
        positions = internals.position_ids(self._decoder.model, prompt.inputs)
        by_length = {}
        length = start.length
        if start.base:
            cache = fork(start.base.cache)
            surplus = len(start.base.tokens) - length
            if surplus:
                cache.crop(-surplus)
            by_length[length] = _prefix(prompt, length, cache, positions)
        for stop in sorted(stops):
            if stop <= length:
                continue
            cache = fork(by_length[length].cache) if by_length else self._decoder.new_cache()
            self._extend(cache, prompt, positions, length, stop)
            by_length[stop] = _prefix(prompt, stop, cache, positions)
            length = stop
        return by_length

    def _extend(self, cache: Any, prompt: Prompt, positions: torch.Tensor, start: int, stop: int) -> None:
        inputs = {"input_ids": prompt.inputs["input_ids"][:, start:stop], "position_ids": positions[..., start:stop]}
        segments = [segment for segment in prompt.segments if start <= segment.start < stop]
        if segments:
            for name, value in prompt.inputs.items():
                # Gemma finds a picture's tokens by their place in the whole sequence, so these start at 0.
                if name.endswith("token_type_ids"):
                    inputs[name] = value[:, :stop]
            inputs |= self._encoder.inputs_for(segments)
        with self._profile.timing("prefill"), self._encoder.faster.windows():
            self._decoder.forward(inputs, cache, is_first=not start)
            for layer in cache.layers:
                if getattr(layer, "is_sliding", False):
                    # These are views, which would hold on to all that has left the window.
                    layer.keys = layer.keys.clone()
                    layer.values = layer.values.clone()
            synchronize(self._decoder.device)
        self._profile.count(tokens_prefilled=stop - start, prefills=1 if segments else 0)

    def _keep(self, clip: OpenClip, prefix: Prefix, base: Prefix | None, limit_bytes: int) -> None:
        """The limit in bytes spans all clips, but only the clip's own prefixes make room."""
        kept = self._kept.setdefault(clip, {})
        # A prefix with other pictures may belong to another stream about the same clip.
        if base in kept and _has_all_pictures_of(prefix, base):
            del kept[base]
        size_bytes = cache_bytes(prefix.cache)
        while kept and (len(kept) >= _KEPT_FOR_EACH_CLIP or self.kept_bytes + size_bytes > limit_bytes):
            oldest = next(iter(kept))
            del kept[oldest]
        # Evicting another clip's prefix would make the streams evict each other in a cycle.
        if not self.kept_bytes or self.kept_bytes + size_bytes <= limit_bytes:
            kept[prefix] = size_bytes


def _prefix(prompt: Prompt, length: int, cache: Any, positions: torch.Tensor) -> Prefix:
    segments = tuple(replace(segment, sound={}) for segment in prompt.segments if segment.end <= length)
    next_position = positions[..., length : length + 1].clone()
    return Prefix(prompt.tokens[:length], segments, cache, next_position)


def _spans(segments: tuple[Segment, ...]) -> set[_Span]:
    return {_Span(segment.start, segment.end, segment.key) for segment in segments}


def _is_within_media(position: int, prompt: Prompt) -> bool:
    return any(segment.start < position < segment.end for segment in prompt.segments)


def _has_all_pictures_of(prefix: Prefix, other: Prefix) -> bool:
    keys = {segment.key for segment in prefix.segments}
    return all(segment.key in keys for segment in other.segments if segment.pictures)


def _lasting_end(prompt: Prompt) -> int:
    """The end of the media that a later request can reuse. A stream's frames stay the same, but its sound does not."""
    still_ends = [segment.end for segment in prompt.segments if segment.pictures and segment.pictures.axes]
    return max(still_ends, default=prompt.media_end)
