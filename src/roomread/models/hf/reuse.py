"""Watching once: one cached prefix, with all of a clip's questions packed after it.

The questions share a single sequence. A 4-D mask lets each see the prefix and itself alone, and each keeps the
positions that it would have on its own, so the prefix is never copied.
"""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import DynamicCache

from roomread.models.hf.chat import Prompt
from roomread.models.hf.decoding import Answer, on_device

_PREFIX = -1
# Prefilling after a cached start needs a full mask, which a short start does not pay for.
_WORTH_KEEPING_SHARE = 0.05


def common_length(sequences: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False)))


class PrefixCache:
    """Holds the last prefix, and apart from it the last clip's vision features. Both go by content."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._takes = set(inspect.signature(model.forward).parameters)
        self.clear()

    def clear(self) -> None:
        self._cache = DynamicCache(config=self._model.config)
        self._held: Prompt | None = None
        self._features: tuple[str | None, dict[str, Any]] = (None, {})

    def answer(self, answers: Sequence[Answer]) -> Iterator[Answer]:
        """Answer prompts that are the same up to the end of their media. Yields each as it finishes."""
        prompts = [answer.prompt for answer in answers]
        # Every question keeps at least one token, from which its first logits come.
        shared = common_length([prompt.tokens[:-1] for prompt in prompts])
        try:
            positions = [self._positions(prompt) for prompt in prompts]
            self._prefill(prompts[0], positions[0], shared)
            yield from self._decode(answers, positions, shared)
            self._keep(shared)
        except BaseException:
            self.clear()  # Some layers may have taken tokens that others have not.
            raise

    def _positions(self, prompt: Prompt) -> torch.Tensor:
        """Positions as `generate` would make them.

        They are always passed in, since Qwen-VL otherwise continues from whichever clip it saw last.
        """
        inputs = {name: value for name, value in prompt.inputs.items() if name != "input_ids"}
        return self._model._prepare_position_ids_for_generation(prompt.inputs["input_ids"], inputs)

    def _reusable(self, prompt: Prompt, shared: int) -> int:
        """How many of the cached tokens this prompt starts with, media content included."""
        held = self._held
        if held is None:
            return 0
        same = min(common_length([held.tokens, prompt.tokens]), self._cache.get_seq_length(), shared)
        # Media tokens are all alike whatever they stand for, and media is prefilled whole or not at all.
        if held.media_key != prompt.media_key or same < prompt.media_span[1]:
            same = min([same, *(p.media_span[0] for p in (held, prompt) if p.media_key)])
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
        self._held = prompt
        if start == shared:
            return
        has_media = start < prompt.media_span[1]
        inputs: dict[str, Any] = {"position_ids": positions[..., start:shared]}
        for name, value in prompt.inputs.items():
            if name == "input_ids" or name.endswith("token_type_ids"):
                inputs[name] = value[:, start:shared]
            elif has_media and name != "attention_mask":
                inputs[name] = value
        seen_key, features = self._features
        if has_media and features and seen_key == prompt.media_key:
            inputs = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
            inputs["mm_encoder_outputs"] = dict(features)
        output = self._forward(inputs, logits_at=[shared - start - 1])
        if has_media and "mm_encoder_outputs" in self._takes:
            found = {kind: getattr(output, f"{kind}_outputs", None) for kind in ("image", "video")}
            self._features = (prompt.media_key, {kind: f for kind, f in found.items() if f is not None})

    def _decode(self, answers: Sequence[Answer], positions: list[torch.Tensor], shared: int) -> Iterator[Answer]:
        owners = torch.full((shared,), _PREFIX)
        # For each unfinished question: the tokens that go in next, and their positions.
        due = {i: (answer.prompt.tokens[shared:], positions[i][..., shared:]) for i, answer in enumerate(answers)}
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
        output = self._model(**inputs)
        output.logits = output.logits[:, logits_at]
        return output
