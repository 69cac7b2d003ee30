"""Watching once: one cached prefix, with all of a clip's questions packed after it.

The questions share a single sequence. A 4-D mask lets each see the prefix and itself alone, and each keeps the
positions that it would have on its own, so the prefix is never copied.
"""

import contextlib
import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers import DynamicCache

from roomread.models.hf.decoding import Answer, on_device
from roomread.models.hf.features import Features
from roomread.models.hf.prompt import Prompt, is_per_token
from roomread.models.hf.recall import Recall

_PREFIX = -1
# Prefilling after a cached start needs a full mask, which a short start does not pay for.
_WORTH_KEEPING_SHARE = 0.05


def common_length(sequences: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False)))


class PrefixCache:
    """Holds the last prefix, and apart from it the vision features. Both go by content."""

    def __init__(self, model: Any, recall: Recall | None = None) -> None:
        self._model = model
        self._takes = set(inspect.signature(model.forward).parameters)
        self.features = Features(model, recall)
        self._cache = DynamicCache(config=model.config)
        self._tokens: list[int] = []
        #: The start, end and key of each piece of media in the cache.
        self._media: set[tuple[int, int, str]] = set()

    def answer(self, answers: Sequence[Answer]) -> Iterator[Answer]:
        """Answer prompts that are the same up to the end of their media. Yields each as it finishes."""
        prompts = [answer.prompt for answer in answers]
        # Every question keeps at least one token, from which its first logits come.
        shared = common_length([prompt.tokens[:-1] for prompt in prompts])
        with self._emptied_on_error():
            positions = [self._positions(prompt) for prompt in prompts]
            self._prefill(prompts[0], positions[0], shared)
            yield from self._decode(answers, positions, [shared] * len(answers), torch.full((shared,), _PREFIX))
            self._keep(shared)

    def answer_apart(self, answers: Iterable[Answer]) -> Iterator[Answer]:
        """Answer prompts about different clips. Each is prefilled alone, and all are decoded together."""
        started, positions, layers = [], [], []
        with self._emptied_on_error():
            for answer in answers:
                positions.append(self._positions(answer.prompt))
                self._prefill(answer.prompt, positions[-1], len(answer.prompt.tokens) - 1)
                layers.append([(layer.keys, layer.values) for layer in self._cache.layers])
                answer.prompt = replace(answer.prompt, inputs={}, segments=())  # its pixels are done with
                started.append(answer)
            self._keep(0)
            for number, pairs in enumerate(zip(*layers, strict=True)):
                self._cache.update(*(torch.cat(each, dim=-2) for each in zip(*pairs, strict=True)), number)
            layers.clear()
            lengths = [len(answer.prompt.tokens) - 1 for answer in started]
            yield from self._decode(started, positions, lengths, torch.repeat_interleave(torch.tensor(lengths)))
            self._keep(0)

    @contextlib.contextmanager
    def _emptied_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._keep(0)  # Some layers may have taken tokens that others have not.
            self.features.clear()
            raise

    def _positions(self, prompt: Prompt) -> torch.Tensor:
        """Positions as `generate` would make them.

        They are always passed in, since Qwen-VL otherwise continues from whichever clip it saw last.
        """
        inputs = {name: value for name, value in prompt.inputs.items() if name != "input_ids"}
        return self._model._prepare_position_ids_for_generation(prompt.inputs["input_ids"], inputs)

    def _reusable(self, prompt: Prompt, shared: int) -> int:
        """How many of the cached tokens this prompt starts with, media content included."""
        same = min(common_length([self._tokens, prompt.tokens]), self._cache.get_seq_length(), shared)
        media = {(segment.start, segment.end, segment.key) for segment in prompt.segments}
        same = min([same, *(start for start, _, _ in media ^ self._media)])
        # From the last to the first, since a soundtrack lies within its video.
        for start, end, _ in sorted(media, reverse=True):
            same = start if start < same < end else same
        return same if same >= shared * _WORTH_KEEPING_SHARE else 0

    def _keep(self, length: int) -> None:
        if length == 0:
            self._cache = DynamicCache(config=self._model.config)
        elif extra := self._cache.get_seq_length() - length:
            self._cache.crop(-extra)

    @torch.inference_mode()
    def _prefill(self, prompt: Prompt, positions: torch.Tensor, shared: int) -> None:
        start = self._reusable(prompt, shared)
        self._keep(start)
        self._tokens, self._media = prompt.tokens, {(s.start, s.end, s.key) for s in prompt.segments}
        if start == shared:
            return
        inputs = {name: value[:, start:shared] for name, value in prompt.inputs.items() if is_per_token(name)}
        inputs.pop("attention_mask", None)
        inputs |= self.features.inputs_for([segment for segment in prompt.segments if segment.start >= start])
        self._forward({**inputs, "position_ids": positions[..., start:shared]}, logits_at=[shared - start - 1])

    def _decode(
        self, answers: Sequence[Answer], positions: list[torch.Tensor], cached: list[int], owners: torch.Tensor
    ) -> Iterator[Answer]:
        """`cached` is how much of each prompt the cache holds, and `owners` whose each cached token is."""
        # For each unfinished question: the tokens that go in next, and their positions.
        due = {
            i: (answer.prompt.tokens[cached[i] :], positions[i][..., cached[i] :]) for i, answer in enumerate(answers)
        }
        while due:
            lengths = torch.tensor([len(tokens) for tokens, _ in due.values()])
            asking = torch.tensor(list(due)).repeat_interleave(lengths)
            owners = torch.cat([owners, asking])
            inputs = {
                "input_ids": torch.tensor([[token for tokens, _ in due.values() for token in tokens]]),
                "position_ids": torch.cat([at for _, at in due.values()], dim=-1),
                "attention_mask": self._mask(owners, len(asking)),
            }
            logits = self._forward(inputs, logits_at=(lengths.cumsum(0) - 1).tolist()).logits[0]
            for (index, (_, at)), row in zip(list(due.items()), logits, strict=True):
                due[index] = ([answers[index].pick(row)], at[..., -1:] + 1)
                if answers[index].done:
                    del due[index]
                    yield answers[index]

    def _mask(self, owners: torch.Tensor, new: int) -> torch.Tensor:
        owners = owners.to(self._model.device)
        order = torch.arange(len(owners), device=owners.device)
        visible = (owners == _PREFIX) | ((owners == owners[-new:, None]) & (order <= order[-new:, None]))
        mask = torch.zeros(visible.shape, dtype=self._model.dtype, device=owners.device)
        return mask.masked_fill_(~visible, torch.finfo(mask.dtype).min)[None, None]

    @torch.inference_mode()
    def _forward(self, inputs: dict[str, Any], logits_at: list[int]) -> Any:
        inputs = {**on_device(self._model, inputs), "cache": self._cache, "use_cache": True}
        if "logits_to_keep" in self._takes:
            return self._model(**inputs, logits_to_keep=torch.tensor(logits_at))
        # Logits for a whole prefix would take gigabytes.
        head = self._model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: (states[0][:, logits_at],)):
            return self._model(**inputs)
