"""A batch in which all answers, about all clips, take each step in one pass."""

import copy
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import Cache, DummyLayer, LinearAttentionLayer

from roomread.models.hf import internals
from roomread.models.hf.answers import Answer
from roomread.models.hf.attention import SLOTTED, CachePool, TokenLayout
from roomread.models.hf.batch import Batch, BatchRow
from roomread.models.hf.decoder import ATTENTION_LAYERS, Decoder, recurrent_states, state_bytes
from roomread.models.hf.devices import send
from roomread.models.hf.prefix import Prefix
from roomread.profile import Profile

SUPPORTED_LAYERS = (*ATTENTION_LAYERS, LinearAttentionLayer, DummyLayer)

# Cache space is reserved for this many tokens of each reply. A longer reply makes its pool grow.
_RESERVED_TOKENS = 64
# A recurrent state cannot skip padding, so questions go in by pieces of equal length. What is left of one when it
# is shorter than this goes in token by token, during steps that the other answers take anyway.
_SHORTEST_PIECE = 16
_SHORTEST_FIRST_PIECE = 2
# A step holds a recurrent state about this many times over.
_STATE_COPIES = 2

#: A cache's layers, by their index in the model.
_Layers = dict[int, Any]


class _Placement(NamedTuple):
    slot: int
    #: The row's number among those in its slot.
    owner: int


class _SlotSize(NamedTuple):
    prefix_tokens: int
    #: The most tokens that its questions and answers can add.
    later_tokens: int

    @classmethod
    def of(cls, prefix_length: int, answers: Sequence[Answer]) -> "_SlotSize":
        later_tokens = sum(len(answer.prompt.tokens) - prefix_length + answer.max_tokens for answer in answers)
        return cls(prefix_length, later_tokens)


class SlottedBatch(Batch):
    """Attention layers hold a slot for each prefix, and recurrent layers a state for each answer."""

    def __init__(self, decoder: Decoder, profile: Profile, first: Prefix) -> None:
        super().__init__(decoder, profile, first)
        by_window: dict[int | None, _Layers] = {}
        for index, layer in enumerate(first.cache.layers):
            if type(layer) in ATTENTION_LAYERS and layer.is_initialized:
                window = getattr(layer, "sliding_window", None)
                by_window.setdefault(window, {})[index] = layer
        self._pools = [CachePool(window, layers, decoder.device) for window, layers in by_window.items()]
        self._layers: _Layers = dict.fromkeys(range(len(first.cache.layers)), DummyLayer())
        for pool in self._pools:
            self._layers |= pool.layers
        self._recurrent: _Layers = {}
        self._row_state_bytes = _STATE_COPIES * state_bytes(first.cache)
        self._placements: dict[BatchRow, _Placement] = {}
        #: The slots that are in use.
        self._slot_sizes: dict[int, _SlotSize] = {}

    def bytes_with(self, prefix_length: int, answers: Sequence[Answer]) -> int:
        sizes = {**self._slot_sizes, self._free_slot(): _SlotSize.of(prefix_length, answers)}
        slot_count = max(sizes) + 1
        row_count = len(self.rows) + len(answers)
        return slot_count * self._slot_bytes(sizes) + row_count * self._row_state_bytes

    def add(self, prefix: Prefix, answers: Sequence[Answer]) -> None:
        slot = self._free_slot()
        rows = [BatchRow.after(prefix, answer) for answer in answers]
        self._slot_sizes[slot] = _SlotSize.of(len(prefix.tokens), answers)
        for owner, row in enumerate(rows):
            self._placements[row] = _Placement(slot, owner)
        spare_columns = sum(len(row.pending) + min(row.answer.max_tokens, _RESERVED_TOKENS) for row in rows)
        slots = self._slots_to_allocate()
        for pool in self._pools:
            pool.fill(slot, prefix.cache, len(prefix.tokens), spare_columns=spare_columns, slots=slots)
        self._prefill_questions(prefix, rows)
        self.rows += rows

    def step(self) -> torch.Tensor:
        self._profile.count(decoding_steps=1)
        return self._forward(self.rows, [1] * len(self.rows), self._recurrent)

    def remove(self, finished: Collection[BatchRow]) -> None:
        staying = [index for index, row in enumerate(self.rows) if row not in finished]
        self.rows = [self.rows[index] for index in staying]
        self._placements = {row: self._placements[row] for row in self.rows}
        for index in self._recurrent:  # One layer at a time, so that the states are never in memory twice.
            self._recurrent[index] = _with_rows(self._recurrent[index], staying)
        slots_in_use = {placement.slot for placement in self._placements.values()}
        for slot in self._slot_sizes.keys() - slots_in_use:
            del self._slot_sizes[slot]
            for pool in self._pools:
                pool.free(slot)

    def _forward(
        self, rows: Sequence[BatchRow], counts: Sequence[int], recurrent: _Layers, *, is_flat: bool = False
    ) -> torch.Tensor:
        """Pass so many of each row's pending tokens through the model."""
        slots: list[int] = []
        owners: list[int] = []
        places: list[int] = []
        for row, count in zip(rows, counts, strict=True):
            placement = self._placements[row]
            slots += [placement.slot] * count
            owners += [placement.owner] * count
            places += range(row.length, row.length + count)
        tokens = TokenLayout(slots, owners, places, self._decoder.device)
        for pool in self._pools:
            pool.begin_pass(tokens)
        layers = self._layers | recurrent
        cache = Cache(layers=list(layers.values()))
        with internals.attention_as(SLOTTED, self._decoder.configs):
            return self._decoder.forward(self._take_inputs(rows, counts, is_flat=is_flat), cache)

    def _prefill_questions(self, prefix: Prefix, rows: Sequence[BatchRow]) -> None:
        """Pass the tokens between the prefix and each prompt's last one through the model."""
        recurrent = {}
        for index, layer in enumerate(prefix.cache.layers):
            if type(layer) is LinearAttentionLayer:
                recurrent[index] = _with_rows(layer, [0] * len(rows))
        if recurrent:
            self._prefill_in_pieces(rows, recurrent)
            self._append_states(recurrent)
            return
        longer_rows = [row for row in rows if len(row.pending) > 1]
        if longer_rows:
            self._forward(longer_rows, [len(row.pending) - 1 for row in longer_rows], {}, is_flat=True)

    def _prefill_in_pieces(self, rows: Sequence[BatchRow], recurrent: _Layers) -> None:
        """`recurrent` has a state for each of these rows, which is updated in place."""
        shortest = _SHORTEST_FIRST_PIECE
        while True:
            chosen = [index for index, row in enumerate(rows) if len(row.pending) > shortest]
            if not chosen:
                return
            chosen_rows = [rows[index] for index in chosen]
            count = min(len(row.pending) for row in chosen_rows) - 1
            advanced = {index: _with_rows(layer, chosen) for index, layer in recurrent.items()}
            self._forward(chosen_rows, [count] * len(chosen), advanced)
            for index, layer in recurrent.items():
                for state, new in zip(recurrent_states(layer), recurrent_states(advanced[index]), strict=True):
                    state.tensor.index_copy_(0, send(chosen, state.tensor.device), new.tensor)
            shortest = _SHORTEST_PIECE

    def _append_states(self, new_layers: _Layers) -> None:
        if not self._recurrent:
            self._recurrent = new_layers
            return
        for index, layer in self._recurrent.items():
            for state, new in zip(recurrent_states(layer), recurrent_states(new_layers[index]), strict=True):
                state.replace(torch.cat([state.tensor, new.tensor]))

    def _free_slot(self) -> int:
        slot = 0
        while slot in self._slot_sizes:
            slot += 1
        return slot

    def _slots_to_allocate(self) -> int:
        """Twice the slots in use, as far as the budget allows, so that the pools seldom grow."""
        last_slot = max(self._slot_sizes)
        free_bytes = self.budget_bytes - len(self._placements) * self._row_state_bytes
        affordable = free_bytes // (self._slot_bytes(self._slot_sizes) or 1)
        return max(last_slot + 1, min(2 * last_slot, affordable))

    def _slot_bytes(self, sizes: dict[int, _SlotSize]) -> int:
        """All of a pool's slots are as wide as the widest."""
        total = 0
        for pool in self._pools:
            columns = max(pool.prefix_columns(size.prefix_tokens) + size.later_tokens for size in sizes.values())
            total += pool.column_bytes * columns
        return total


def _with_rows(layer: Any, rows: Sequence[int]) -> Any:
    """A copy of a recurrent layer that holds the states of these rows."""
    uncopied = {id(state.tensor): state.tensor for state in recurrent_states(layer)}
    selected = copy.deepcopy(layer, uncopied)
    for state in recurrent_states(selected):
        state.replace(state.tensor.index_select(0, send(rows, state.tensor.device)))
    return selected
