"""Attention over many clips at once, each in a slot of its own.

A slot holds one prefix, and after it the tokens of all the answers that share it, in the order they were written.
A mask lets each answer see the prefix and itself alone. So a prefix is stored and read once, however many answers
it has, and no query meets another clip's keys.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.cache_utils import DynamicLayer

from roomread.models.hf.decoder import token_bytes
from roomread.models.hf.devices import send

#: transformers builds no mask for a name that has no mask function.
SLOTTED = "roomread_slotted"

# The owners of the columns that hold no answer's token.
_PREFIX = -1
_NOBODY = -2
# Fused kernels want aligned rows, and fewer distinct shapes make less work for the allocator.
_COLUMN_STEP = 64
_GROWTH = 1.25
_UNSUPPORTED = ("attention_mask", "softcap", "s_aux", "position_bias")


class TokenLayout:
    """Where the tokens of one pass belong. Each has a slot, an owner (an answer within it), and a place in that answer.

    Queries are laid out in a grid, with a row for each slot.
    """

    def __init__(self, slots: Sequence[int], owners: Sequence[int], places: Sequence[int], device: Any) -> None:
        self.slots = slots
        first_slot = min(slots)
        self.slot_span = slice(first_slot, max(slots) + 1)
        #: How many tokens each slot gets.
        self.counts: dict[int, int] = {}
        #: How many of its slot's tokens come before each token.
        self.ranks = []
        for slot in slots:
            rank = self.counts.get(slot, 0)
            self.ranks.append(rank)
            self.counts[slot] = rank + 1
        height = self.slot_span.stop - first_slot
        width = max(self.counts.values())
        self.grid_shape = (height, width)
        cells = [(slot - first_slot) * width + rank for slot, rank in zip(slots, self.ranks, strict=True)]
        self._fills_grid = cells == list(range(height * width))
        self._cells, self.owners, self.places = send([cells, owners, places], device)

    def to_grid(self, values: torch.Tensor) -> torch.Tensor:
        if not self._fills_grid:
            height, width = self.grid_shape
            empty = values.new_zeros(height * width, *values.shape[1:])
            values = empty.index_copy_(0, self._cells.to(values.device), values)
        return values.unflatten(0, self.grid_shape)

    def from_grid(self, values: torch.Tensor) -> torch.Tensor:
        return values if self._fills_grid else values[self._cells.to(values.device)]


class SlottedLayer(DynamicLayer):
    """Keys and values shaped (slots, heads, columns, size), written in place."""

    def __init__(self, pool: "CachePool", like: Any) -> None:
        super().__init__()
        self.pool = pool
        self.is_initialized = True
        self.is_sliding = pool.window is not None
        self.keys = _without_slots(like.keys)
        self.values = _without_slots(like.values)

    def update(self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        view = self.pool.view
        slots, columns = view.targets.to(keys.device)
        self.keys[slots, :, columns] = keys.transpose(1, 2).flatten(0, 1)
        self.values[slots, :, columns] = values.transpose(1, 2).flatten(0, 1)
        seen_keys: Any = self.keys[view.tokens.slot_span, :, : view.columns]
        seen_values = self.values[view.tokens.slot_span, :, : view.columns]
        # The keys carry their layout, since later layers may attend to them without a cache of their own.
        seen_keys.slot_view = view
        return seen_keys, seen_values

    def get_seq_length(self) -> int:
        return max(self.pool.used_columns, default=0)


class CacheView:
    """The part of a cache pool that one forward pass attends to."""

    def __init__(self, pool: "CachePool", tokens: TokenLayout, targets: torch.Tensor) -> None:
        self.tokens = tokens
        #: The slot and the column that each token is written to.
        self.targets = targets
        self.window = pool.window
        self.columns = _rounded(max(pool.used_columns[slot] for slot in tokens.counts))
        self._key_owners = pool.owners[tokens.slot_span, None, : self.columns]
        self._key_places = pool.places[tokens.slot_span, None, : self.columns]
        self._masks: dict[tuple[int, torch.dtype, torch.device], torch.Tensor] = {}

    @cached_property
    def _visible(self) -> torch.Tensor:
        query_owners = self.tokens.to_grid(self.tokens.owners)[..., None]
        query_places = self.tokens.to_grid(self.tokens.places)[..., None]
        is_prefix_or_own = (self._key_owners == _PREFIX) | (self._key_owners == query_owners)
        visible = is_prefix_or_own & (self._key_places <= query_places)
        if self.window:
            return visible & (self._key_places > query_places - self.window)
        return visible

    def mask(self, heads_per_key: int, like: torch.Tensor) -> torch.Tensor:
        """The additive mask. Every layer asks for it, so it is made once."""
        key = (heads_per_key, like.dtype, like.device)
        if key not in self._masks:
            visible = self._visible.to(like.device)[:, :, None]
            mask = like.new_zeros(*self.tokens.grid_shape, heads_per_key, self.columns)
            mask.masked_fill_(~visible, torch.finfo(like.dtype).min)
            self._masks[key] = mask.flatten(1, 2)[:, None]
        return self._masks[key]


class CachePool:
    """The layers that have the same window, and so the same tokens in the same columns."""

    view: CacheView

    def __init__(self, window: int | None, like: dict[int, Any], device: torch.device) -> None:
        """`like` holds a prefix's layers, by their index in the model."""
        self.window = window
        self.layers = {index: SlottedLayer(self, layer) for index, layer in like.items()}
        self.column_bytes = sum(token_bytes(layer) for layer in like.values())
        #: Whose token each column holds, and its place in that answer's sequence.
        self.owners, self.places = torch.zeros((2, 0, 0), dtype=torch.long, device=device)
        #: For each slot.
        self.used_columns: list[int] = []

    def prefix_columns(self, prefix_length: int) -> int:
        """How many of a prefix's tokens are held."""
        return min(prefix_length, self.window - 1) if self.window else prefix_length

    def fill(self, slot: int, cache: Any, length: int, *, spare_columns: int, slots: int) -> None:
        """Put a prefix in a slot. If the pool must grow, it grows to the given number of slots."""
        held = self.prefix_columns(length)
        while len(self.used_columns) <= slot:
            self.used_columns.append(0)
        allocated_slots, allocated_columns = self.owners.shape
        if slot >= allocated_slots or held + spare_columns > allocated_columns:
            self._resize(slots, max(held + spare_columns, allocated_columns))
        for index, layer in self.layers.items():
            _copy_prefix(cache.layers[index].keys, layer.keys, slot, held)
            _copy_prefix(cache.layers[index].values, layer.values, slot, held)
        self.owners[slot, :held] = _PREFIX
        self.owners[slot, held:] = _NOBODY
        self.places[slot, :held] = torch.arange(length - held, length, device=self.places.device)
        self.used_columns[slot] = held

    def free(self, slot: int) -> None:
        self.used_columns[slot] = 0
        while self.used_columns and not self.used_columns[-1]:
            self.used_columns.pop()

    def begin_pass(self, tokens: TokenLayout) -> None:
        columns = [self.used_columns[slot] + rank for slot, rank in zip(tokens.slots, tokens.ranks, strict=True)]
        needed_columns = max(columns) + 1
        if needed_columns > self.owners.shape[1]:
            self._resize(len(self.used_columns), int(needed_columns * _GROWTH))
        for slot, count in tokens.counts.items():
            self.used_columns[slot] += count
        targets = send([tokens.slots, columns], self.owners.device)
        self.owners[targets[0], targets[1]] = tokens.owners
        self.places[targets[0], targets[1]] = tokens.places
        self.view = CacheView(self, tokens, targets)

    def _resize(self, slots: int, columns: int) -> None:
        """Resize one layer at a time, so that the whole cache is never in memory twice."""

        def resized(old: torch.Tensor, column_axis: int, filler: int = 0) -> torch.Tensor:
            shape = [slots, *old.shape[1:]]
            shape[column_axis] = _rounded(columns)
            new = old.new_full(shape, filler)
            new[: len(old)].narrow(column_axis, 0, old.shape[column_axis]).copy_(old[:slots])
            return new

        self.owners = resized(self.owners, 1, _NOBODY)
        self.places = resized(self.places, 1)
        for layer in self.layers.values():
            layer.keys = resized(layer.keys, 2)
            layer.values = resized(layer.values, 2)


def _slotted_attention(
    module: Any, query: torch.Tensor, key: Any, value: torch.Tensor, attention_mask: Any = None, **options: Any
) -> tuple[torch.Tensor, None]:
    view: CacheView = key.slot_view
    _check_supported({**options, "attention_mask": attention_mask}, view.window)
    rows, heads, length, _ = query.shape
    if rows * length < len(view.tokens.slots):
        # Gemma's layers without a cache of their own compute only the last token, and their output for a question is
        # unused.
        return query.new_zeros(rows, length, heads, value.shape[-1]), None
    heads_per_key = heads // key.shape[1]
    by_token = query.transpose(1, 2).flatten(0, 1)
    # Query heads that share keys go in as further queries, so that the keys are never repeated.
    grid = view.tokens.to_grid(by_token).unflatten(2, (-1, heads_per_key))
    queries = grid.transpose(1, 2).flatten(2, 3)
    output = torch.nn.functional.scaled_dot_product_attention(
        queries, key, value, view.mask(heads_per_key, query), scale=options.get("scaling")
    )
    by_cell = output.unflatten(2, (-1, heads_per_key)).transpose(1, 2).reshape(-1, heads, output.shape[-1])
    return view.tokens.from_grid(by_cell).view(rows, length, heads, -1), None


def _check_supported(options: Mapping[str, Any], window: int | None) -> None:
    for name in _UNSUPPORTED:
        if options.get(name) is not None:
            raise NotImplementedError(f"its attention takes {name}")
    if options.get("sliding_window") not in (None, window):
        raise NotImplementedError("its attention has another window than its cache")


def _without_slots(states: torch.Tensor) -> torch.Tensor:
    """An empty tensor with the heads and the size of these keys or values."""
    _, heads, _, size = states.shape
    return states.new_zeros(0, heads, 0, size)


def _copy_prefix(source: torch.Tensor, pool_states: torch.Tensor, slot: int, columns: int) -> None:
    pool_states[slot, :, :columns] = source[0]
    pool_states[slot, :, columns:] = 0  # A mask does not hide a NaN that an earlier answer left.


def _rounded(columns: int) -> int:
    return math.ceil(columns / _COLUMN_STEP) * _COLUMN_STEP


AttentionInterface.register(SLOTTED, _slotted_attention)
