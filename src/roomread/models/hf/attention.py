"""Attention over many clips at once, each in a slot of its own.

A slot holds one prefix, and after it the tokens of all the answers that share it, in the order they were written.
A mask lets each answer see the prefix and itself alone. So a prefix is stored and read once, however many answers
it has, and no query meets another clip's keys.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.cache_utils import DynamicLayer

from roomread.models.hf.decoder import token_bytes
from roomread.models.hf.devices import send

#: transformers builds no mask for a name that has no mask function.
SLOTTED = "roomread_slotted"

_PREFIX, _NOBODY = -1, -2
# Fused kernels want aligned rows, and fewer distinct shapes make less work for the allocator.
_COLUMN_STEP = 64
_GROWTH = 1.25
_UNSUPPORTED = ("attention_mask", "softcap", "s_aux", "position_bias")


class Tokens:
    """Where the tokens of one pass belong. Each has a slot, an answer within it, and a place in that answer."""

    def __init__(self, slots: Sequence[int], owners: Sequence[int], places: Sequence[int], device: Any) -> None:
        self.span = slice(min(slots), max(slots) + 1)
        #: How many tokens each slot gets.
        self.counts: dict[int, int] = {}
        self.slots, self.ranks = slots, []
        for slot in slots:
            self.ranks.append(self.counts.get(slot, 0))
            self.counts[slot] = self.ranks[-1] + 1
        #: Queries are laid out in a grid, with a row for each slot.
        self.grid = (self.span.stop - self.span.start, max(self.counts.values()))
        cells = [(slot - self.span.start) * self.grid[1] + rank for slot, rank in zip(slots, self.ranks, strict=True)]
        self.fills_grid = cells == list(range(self.grid[0] * self.grid[1]))
        self.cells, self.owners, self.places = send([cells, owners, places], device)

    def to_grid(self, values: torch.Tensor) -> torch.Tensor:
        if not self.fills_grid:
            empty = values.new_zeros(self.grid[0] * self.grid[1], *values.shape[1:])
            values = empty.index_copy_(0, self.cells.to(values.device), values)
        return values.unflatten(0, self.grid)

    def from_grid(self, values: torch.Tensor) -> torch.Tensor:
        return values if self.fills_grid else values[self.cells.to(values.device)]


class SlottedLayer(DynamicLayer):
    """Keys and values shaped (slots, heads, columns, size), written in place."""

    def __init__(self, pool: "CachePool", like: Any) -> None:
        super().__init__()
        self.pool, self.is_initialized, self.is_sliding = pool, True, pool.window is not None
        self.keys, self.values = (t.new_zeros(0, t.shape[1], 0, t.shape[3]) for t in (like.keys, like.values))

    def update(self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        view = self.pool.view
        slots, columns = view.targets.to(keys.device)
        self.keys[slots, :, columns] = keys.transpose(1, 2).flatten(0, 1)
        self.values[slots, :, columns] = values.transpose(1, 2).flatten(0, 1)
        seen_keys, seen_values = (each[view.tokens.span, :, : view.columns] for each in (self.keys, self.values))
        # The keys carry their layout, since later layers may attend to them without a cache of their own.
        seen_keys.slot_view = view
        return seen_keys, seen_values

    def get_seq_length(self) -> int:
        return max(self.pool.used, default=0)


class CacheView:
    """The part of a cache pool that one forward pass attends to."""

    def __init__(self, pool: "CachePool", tokens: Tokens, targets: torch.Tensor) -> None:
        self.tokens, self.targets, self.window = tokens, targets, pool.window
        self.columns = _rounded(max(pool.used[slot] for slot in tokens.counts))
        self._owners, self._places = (each[tokens.span, None, : self.columns] for each in (pool.owners, pool.places))
        self._masks: dict[tuple[Any, ...], torch.Tensor] = {}

    @cached_property
    def _visible(self) -> torch.Tensor:
        owners, places = (self.tokens.to_grid(each)[..., None] for each in (self.tokens.owners, self.tokens.places))
        visible = ((self._owners == _PREFIX) | (self._owners == owners)) & (self._places <= places)
        return visible & (self._places > places - self.window) if self.window else visible

    def mask(self, group: int, like: torch.Tensor) -> torch.Tensor:
        if (key := (group, like.dtype, like.device)) not in self._masks:
            visible = self._visible.to(like.device)[:, :, None]
            mask = like.new_zeros(*self.tokens.grid, group, self.columns)
            self._masks[key] = mask.masked_fill_(~visible, torch.finfo(like.dtype).min).flatten(1, 2)[:, None]
        return self._masks[key]


class CachePool:
    """The layers that have the same window, and so the same tokens in the same columns."""

    view: CacheView

    def __init__(self, window: int | None, like: dict[int, Any], device: torch.device) -> None:
        self.window = window
        self.layers = {at: SlottedLayer(self, layer) for at, layer in like.items()}
        self.column_bytes = sum(map(token_bytes, like.values()))
        #: Whose token each column holds, and its place in that answer's sequence.
        self.owners, self.places = torch.zeros((2, 0, 0), dtype=torch.long, device=device)
        self.used: list[int] = []

    def held_of(self, prefix_length: int) -> int:
        return min(prefix_length, self.window - 1) if self.window else prefix_length

    def fill(self, slot: int, cache: Any, length: int, *, spare_columns: int, slots: int) -> None:
        """Put a prefix in a slot. If the pool must grow, it grows to the given number of slots."""
        held = self.held_of(length)
        self.used += [0] * (slot + 1 - len(self.used))
        if slot >= len(self.owners) or held + spare_columns > self.owners.shape[1]:
            self._resize(slots, max(held + spare_columns, self.owners.shape[1]))
        for at, layer in self.layers.items():
            for ours, theirs in ((layer.keys, cache.layers[at].keys), (layer.values, cache.layers[at].values)):
                ours[slot, :, :held] = theirs[0]
                ours[slot, :, held:] = 0  # A mask does not hide a NaN that an earlier answer left.
        self.owners[slot, :held], self.owners[slot, held:] = _PREFIX, _NOBODY
        self.places[slot, :held] = torch.arange(length - held, length, device=self.places.device)
        self.used[slot] = held

    def free(self, slot: int) -> None:
        self.used[slot] = 0
        while self.used and not self.used[-1]:
            self.used.pop()

    def begin_pass(self, tokens: Tokens) -> None:
        columns = [self.used[slot] + rank for slot, rank in zip(tokens.slots, tokens.ranks, strict=True)]
        if max(columns) >= self.owners.shape[1]:
            self._resize(len(self.used), int((max(columns) + 1) * _GROWTH))
        for slot, count in tokens.counts.items():
            self.used[slot] += count
        targets = send([tokens.slots, columns], self.owners.device)
        self.owners[targets[0], targets[1]], self.places[targets[0], targets[1]] = tokens.owners, tokens.places
        self.view = CacheView(self, tokens, targets)

    def _resize(self, slots: int, columns: int) -> None:
        """Resize one layer at a time, so that the whole cache is never in memory twice."""

        def resized(old: torch.Tensor, axis: int, filler: int = 0) -> torch.Tensor:
            shape = [slots, *old.shape[1:]]
            shape[axis] = _rounded(columns)
            new = old.new_full(shape, filler)
            new[: len(old)].narrow(axis, 0, old.shape[axis]).copy_(old[:slots])
            return new

        self.owners, self.places = resized(self.owners, 1, _NOBODY), resized(self.places, 1)
        for layer in self.layers.values():
            layer.keys, layer.values = resized(layer.keys, 2), resized(layer.values, 2)


def slotted_attention(
    module: Any, query: torch.Tensor, key: Any, value: torch.Tensor, attention_mask: Any = None, **options: Any
) -> tuple[torch.Tensor, None]:
    view, options = key.slot_view, {**options, "attention_mask": attention_mask}
    if refused := [name for name in _UNSUPPORTED if options.get(name) is not None]:
        raise NotImplementedError(f"its attention takes {refused[0]}")
    if options.get("sliding_window") not in (None, view.window):
        raise NotImplementedError("its attention has another window than its cache")
    rows, heads, length, _ = query.shape
    if rows * length < len(view.tokens.slots):
        # Gemma's layers without a cache of their own compute only the last token, and their output for a question is
        # unused.
        return query.new_zeros(rows, length, heads, value.shape[-1]), None
    group = heads // key.shape[1]
    # Query heads that share keys go in as further queries, so that the keys are never repeated.
    grid = view.tokens.to_grid(query.transpose(1, 2).flatten(0, 1)).unflatten(2, (-1, group))
    output = torch.nn.functional.scaled_dot_product_attention(
        grid.transpose(1, 2).flatten(2, 3), key, value, view.mask(group, query), scale=options.get("scaling")
    )
    by_cell = output.unflatten(2, (-1, group)).transpose(1, 2).reshape(-1, heads, output.shape[-1])
    return view.tokens.from_grid(by_cell).view(rows, length, heads, -1), None


def _rounded(columns: int) -> int:
    return -(-columns // _COLUMN_STEP) * _COLUMN_STEP


AttentionInterface.register(SLOTTED, slotted_attention)
