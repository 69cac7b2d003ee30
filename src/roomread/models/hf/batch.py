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
        pending = deque(answer.prompt.tokens[length:])
        return cls(answer, pending, length, prefix.next_position.flatten().tolist())

    def position_after(self, tokens: int) -> list[float]:
        return [coordinate + tokens for coordinate in self.position]


class Batch(ABC):
    """Sequences that are generated together.

    A prompt's last token goes in with the first step, so only steps give logits.
    """

    def __init__(self, decoder: Decoder, profile: Profile, first: Prefix) -> None:
        self._decoder = decoder
        self._profile = profile
        self._position_axes = first.next_position.shape[:-2]
        self._position_dtype = first.next_position.dtype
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

    def _take_inputs(
        self, rows: Sequence[BatchRow], counts: Sequence[int], *, is_flat: bool = False
    ) -> dict[str, torch.Tensor]:
        """Take so many of each row's pending tokens as the model's inputs. With `is_flat`, they form one sequence.

        Positions are always passed in, since Qwen-VL otherwise continues from whichever clip it saw last.
        """
        tokens = []
        positions = []
        for row, count in zip(rows, counts, strict=True):
            for offset in range(count):
                tokens.append(row.pending.popleft())
                positions.append(row.position_after(offset))
            row.length += count
            row.position = row.position_after(count)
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
        all_answers = [row.answer for row in self.rows] + list(answers)
        tokens = sum(len(answer.prompt.tokens) + answer.max_tokens for answer in all_answers)
        return len(all_answers) * self._fixed_bytes + tokens * self._token_bytes

    def add(self, prefix: Prefix, answers: Sequence[Answer]) -> None:
        for answer in answers:
            row = BatchRow.after(prefix, answer)
            cache = fork(prefix.cache)
            if len(row.pending) > 1:
                self._decoder.forward(self._take_inputs([row], [len(row.pending) - 1]), cache)
            self.rows.append(row)
            self._caches[row] = cache

    def step(self) -> torch.Tensor:
        self._profile.count(decoding_steps=len(self.rows))
        logits = []
        for row in self.rows:
            logits.append(self._decoder.forward(self._take_inputs([row], [1]), self._caches[row]))
        return torch.cat(logits)

    def remove(self, finished: Collection[BatchRow]) -> None:
        self.rows = [row for row in self.rows if row not in finished]
        self._caches = {row: self._caches[row] for row in self.rows}
