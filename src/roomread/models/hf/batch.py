"""A batch of sequences during generation, in the simplest form, which works with every kind of cache."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from roomread.models.hf.answers import Answer
from roomread.models.hf.decoder import Decoder, cache_bytes, fork, token_bytes
from roomread.models.hf.prefix import Prefix
from roomread.profile import Profile


@dataclass(eq=False)
class BatchRow:
    answer: Answer
    #: The tokens that are still to go into the model.
    pending: deque[int]
    #: How many tokens have gone into the model, including the prefix.
    length: int
    #: The next token's position, on each of the model's axes.
    position: list[float]

    @classmethod
    def after(cls, prefix: Prefix, answer: Answer) -> "BatchRow":
        length = len(prefix.tokens)
        return cls(answer, deque(answer.prompt.tokens[length:]), length, prefix.next_position.flatten().tolist())


class Batch(ABC):
    """Sequences that are generated together.

    A prompt's last token goes in with the first step, so only steps give logits.
    """

    def __init__(self, decoder: Decoder, profile: Profile, first: Prefix) -> None:
        self._decoder, self._profile = decoder, profile
        self._position_axes, self._position_dtype = first.next_position.shape[:-2], first.next_position.dtype
        self.rows: list[BatchRow] = []
        #: The caches are preallocated only up to this many bytes.
        self.budget_bytes = 0

    @abstractmethod
    def bytes_with(self, prefix_length: int, answers: Sequence[Answer]) -> int:
        """The most bytes that the caches could take if these sequences were added."""

    @abstractmethod
    def add(self, prefix: Prefix, answers: Sequence[Answer]) -> None: ...

    @abstractmethod
    def step(self) -> torch.Tensor:
        """Give each row its next token. The logits have a row for each."""

    @abstractmethod
    def remove(self, finished: Collection[BatchRow]) -> None: ...

    def _inputs(
        self, rows: Sequence[BatchRow], counts: Sequence[int], *, is_flat: bool = False
    ) -> dict[str, torch.Tensor]:
        """The model's inputs for the given number of each row's pending tokens.

        Positions are always passed in, since Qwen-VL otherwise continues from whichever clip it saw last.
        """
        tokens, positions = [], []
        for row, count in zip(rows, counts, strict=True):
            tokens += [row.pending.popleft() for _ in range(count)]
            positions += [[at + offset for at in row.position] for offset in range(count)]
            row.length, row.position = row.length + count, [at + count for at in row.position]
        shape = (1 if is_flat else len(rows), -1)
        by_axis = torch.tensor(positions, dtype=self._position_dtype).T.reshape(*self._position_axes, *shape)
        return {"input_ids": torch.tensor(tokens).view(shape), "position_ids": by_axis}


class ForkedBatch(Batch):
    """Each answer has a fork of its prefix's cache, and a pass of its own."""

    def __init__(self, decoder: Decoder, profile: Profile, first: Prefix) -> None:
        super().__init__(decoder, profile, first)
        self._caches: dict[BatchRow, Any] = {}
        self._token_bytes = sum(map(token_bytes, first.cache.layers))
        self._fixed_bytes = max(0, cache_bytes(first.cache) - self._token_bytes * len(first.tokens))

    def bytes_with(self, prefix_length: int, answers: Sequence[Answer]) -> int:
        every = [*(row.answer for row in self.rows), *answers]
        return sum(self._fixed_bytes + self._token_bytes * (len(a.prompt.tokens) + a.max_tokens) for a in every)

    def add(self, prefix: Prefix, answers: Sequence[Answer]) -> None:
        for answer in answers:
            row, cache = BatchRow.after(prefix, answer), fork(prefix.cache)
            if len(row.pending) > 1:
                self._decoder.forward(self._inputs([row], [len(row.pending) - 1]), cache)
            self.rows.append(row)
            self._caches[row] = cache

    def step(self) -> torch.Tensor:
        self._profile.count(decoding_steps=len(self.rows))
        return torch.cat([self._decoder.forward(self._inputs([row], [1]), self._caches[row]) for row in self.rows])

    def remove(self, finished: Collection[BatchRow]) -> None:
        self.rows = [row for row in self.rows if row not in finished]
        self._caches = {row: self._caches[row] for row in self.rows}
