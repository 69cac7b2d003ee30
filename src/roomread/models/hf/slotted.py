"""A batch in which all answers, about all clips, take each step in one pass."""

import copy
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import torch
from transformers.cache_utils import Cache, DummyLayer, LinearAttentionLayer

from roomread.models.hf import internals
from roomread.models.hf.answers import Answer
from roomread.models.hf.attention import SLOTTED, CachePool, Tokens
from roomread.models.hf.batch import Batch, BatchRow
from roomread.models.hf.decoder import ATTENTION_LAYERS, Decoder, recurrent_states, state_bytes
from roomread.models.hf.devices import send
from roomread.models.hf.prefix import Prefix
from roomread.profile import Profile

LAYERS = (*ATTENTION_LAYERS, LinearAttentionLayer, DummyLayer)

# Cache space is reserved for this many tokens of each reply. A longer reply makes its pool grow.
_RESERVED_TOKENS = 64
# A recurrent state cannot skip padding, so questions go in by pieces of equal length. What is left of one when it
# is shorter than this goes in token by token, during steps that the other answers take anyway.
_SHORTEST_PIECE = 16
# A step holds a recurrent state about this many times over.
_STATE_COPIES = 2

Layers = dict[int, Any]


class SlottedBatch(Batch):
    """Attention layers hold a slot for each prefix, and recurrent layers a state for each answer."""

    def __init__(self, decoder: Decoder, profile: Profile, first: Prefix) -> None:
        super().__init__(decoder, profile, first)
        by_window: dict[int | None, Layers] = {}
        for at, layer in enumerate(first.cache.layers):
            if type(layer) in ATTENTION_LAYERS and layer.is_initialized:
                by_window.setdefault(getattr(layer, "sliding_window", None), {})[at] = layer
        self._pools = [CachePool(window, layers, decoder.device) for window, layers in by_window.items()]
        self._layers: Layers = dict.fromkeys(range(len(first.cache.layers)), DummyLayer())
        for pool in self._pools:
            self._layers |= pool.layers
        self._recurrent: Layers = {}
        self._state_bytes = _STATE_COPIES * state_bytes(first.cache)
        #: Each row's slot and its index within the slot; and each slot's prefix length and the most tokens that can
        #: follow.
        self._placements: dict[BatchRow, tuple[int, int]] = {}
        self._sizes: dict[int, tuple[int, int]] = {}

    def bytes_with(self, prefix_length: int, answers: Sequence[Answer]) -> int:
        sizes = {**self._sizes, self._free_slot(): _size(prefix_length, answers)}
        return (max(sizes) + 1) * self._slot_bytes(sizes) + (len(self.rows) + len(answers)) * self._state_bytes

    def add(self, prefix: Prefix, answers: Sequence[Answer]) -> None:
        slot, rows = self._free_slot(), [BatchRow.after(prefix, answer) for answer in answers]
        self._sizes[slot] = _size(len(prefix.tokens), answers)
        self._placements |= {row: (slot, number) for number, row in enumerate(rows)}
        spare = sum(len(row.pending) + min(row.answer.max_tokens, _RESERVED_TOKENS) for row in rows)
        affordable = (self.budget_bytes - len(self._placements) * self._state_bytes) // (
            self._slot_bytes(self._sizes) or 1
        )
        slots = max(max(self._sizes) + 1, min(2 * max(self._sizes), affordable))
        for pool in self._pools:
            pool.fill(slot, prefix.cache, len(prefix.tokens), spare_columns=spare, slots=slots)
        recurrent = {at: each for at, each in enumerate(prefix.cache.layers) if type(each) is LinearAttentionLayer}
        if recurrent:
            self._add_states(self._prefill_in_pieces(rows, self._selected(recurrent, [0] * len(rows))))
        elif longer := [row for row in rows if len(row.pending) > 1]:
            self._pass(longer, [len(row.pending) - 1 for row in longer], {}, is_flat=True)
        self.rows += rows

    def step(self) -> torch.Tensor:
        self._profile.count(decoding_steps=1)
        return self._pass(self.rows, [1] * len(self.rows), self._recurrent)

    def remove(self, finished: Collection[BatchRow]) -> None:
        staying = [at for at, row in enumerate(self.rows) if row not in finished]
        self.rows = [self.rows[at] for at in staying]
        self._placements = {row: self._placements[row] for row in self.rows}
        for at in self._recurrent:  # One layer at a time, so that the states are never in memory twice.
            self._recurrent |= self._selected({at: self._recurrent[at]}, staying)
        for slot in self._sizes.keys() - {slot for slot, _ in self._placements.values()}:
            del self._sizes[slot]
            for pool in self._pools:
                pool.free(slot)

    def _pass(
        self, rows: Sequence[BatchRow], counts: Sequence[int], recurrent: Layers, *, is_flat: bool = False
    ) -> torch.Tensor:
        placements = [
            (*self._placements[row], row.length + at) for row, n in zip(rows, counts, strict=True) for at in range(n)
        ]
        slots, owners, places = zip(*placements, strict=True)
        tokens = Tokens(slots, owners, places, self._decoder.device)
        for pool in self._pools:
            pool.begin_pass(tokens)
        cache = Cache(layers=list((self._layers | recurrent).values()))
        with internals.attention_as(SLOTTED, self._decoder.configs):
            return self._decoder.forward(self._inputs(rows, counts, is_flat=is_flat), cache)

    def _prefill_in_pieces(self, rows: Sequence[BatchRow], recurrent: Layers) -> Layers:
        for shortest in itertools.chain([2], itertools.repeat(_SHORTEST_PIECE)):
            if not (chosen := [at for at, row in enumerate(rows) if len(row.pending) > shortest]):
                break
            count, own = min(len(rows[at].pending) for at in chosen) - 1, self._selected(recurrent, chosen)
            self._pass([rows[at] for at in chosen], [count] * len(chosen), own)
            for at, layer in recurrent.items():
                for (states, key), (new, _) in zip(recurrent_states(layer), recurrent_states(own[at]), strict=True):
                    states[key].index_copy_(0, send(chosen, states[key].device), new[key])
        return recurrent

    def _selected(self, layers: Layers, rows: Sequence[int]) -> Layers:
        """Copies that hold the states of these rows."""
        copies = {}
        for at, layer in layers.items():
            shared = {id(states[key]): states[key] for states, key in recurrent_states(layer)}
            copies[at] = copy.deepcopy(layer, shared)
            for states, key in recurrent_states(copies[at]):
                states[key] = states[key].index_select(0, send(rows, states[key].device))
        return copies

    def _add_states(self, new: Layers) -> None:
        for at, layer in self._recurrent.items():
            for (states, key), (more, _) in zip(recurrent_states(layer), recurrent_states(new[at]), strict=True):
                states[key] = torch.cat([states[key], more[key]])
        self._recurrent = self._recurrent or new

    def _free_slot(self) -> int:
        return next(slot for slot in itertools.count() if slot not in self._sizes)

    def _slot_bytes(self, sizes: dict[int, tuple[int, int]]) -> int:
        return sum(
            pool.column_bytes * max(pool.held_of(prefix) + rest for prefix, rest in sizes.values())
            for pool in self._pools
        )


def _size(prefix_length: int, answers: Sequence[Answer]) -> tuple[int, int]:
    return prefix_length, sum(len(answer.prompt.tokens) - prefix_length + answer.max_tokens for answer in answers)
