"""Choosing tokens, and the plain path that asks one question at a time."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList

from roomread.models.hf.prompt import Prompt
from roomread.request import Request


class Answer:
    """One reply as it grows. Both paths choose tokens here, so they can differ only in their logits."""

    def __init__(self, request: Request, prompt: Prompt, stops: Collection[int]) -> None:
        self.request, self.prompt, self.stops = request, prompt, stops
        self.max_tokens = 1 if request.choices else request.decoding.max_tokens
        self.restart()

    def restart(self) -> None:
        self.tokens: list[int] = []
        self.last_logits = torch.empty(0)
        self._generator = torch.Generator().manual_seed(self.request.random().getrandbits(63))

    @property
    def done(self) -> bool:
        return len(self.tokens) >= self.max_tokens or bool(self.tokens and self.tokens[-1] in self.stops)

    def pick(self, logits: torch.Tensor) -> int:
        self.last_logits = logits.float()
        if self.last_logits.max().isnan():
            raise FloatingPointError("the model's logits are NaN; try --model-arg dtype=float32")
        if temperature := self.request.decoding.temperature:
            weights = (self.last_logits.cpu().double() / temperature).softmax(-1)
            self.tokens.append(int(torch.multinomial(weights, 1, generator=self._generator)))
        else:
            self.tokens.append(int(self.last_logits.argmax()))
        return self.tokens[-1]


class Forced(Answer):
    """Writes given tokens, to learn how likely the model finds them."""

    def __init__(self, request: Request, prompt: Prompt, wanted: Sequence[int]) -> None:
        super().__init__(request, prompt, ())
        self.wanted, self.max_tokens = tuple(wanted), len(wanted)

    def restart(self) -> None:
        super().restart()
        self.likelihood = 1.0

    def pick(self, logits: torch.Tensor) -> int:
        super().pick(logits)
        self.tokens[-1] = self.wanted[len(self.tokens) - 1]
        self.likelihood *= float(self.last_logits.softmax(-1)[self.tokens[-1]])
        return self.tokens[-1]


def stop_tokens(model: Any, tokenizer: Any) -> list[int]:
    stops = model.generation_config.eos_token_id
    stops = stops if isinstance(stops, list | tuple) else [stops]
    return sorted({*stops, tokenizer.eos_token_id} - {None})


def on_device(model: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    def move(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        # Other floats are times and sizes, which half precision would round.
        is_signal = value.is_floating_point() and value.ndim > 1
        return value.to(model.device, model.dtype if is_signal else None)

    return {name: move(value) for name, value in inputs.items()}


def answer_plainly(model: Any, answer: Answer) -> None:
    """transformers' own `generate` on one whole prompt, with nothing kept from any other."""

    def choose(input_ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        forced = torch.full_like(logits, -torch.inf)
        # On a GPU, generate may run a step past the end before it notices.
        forced[0, answer.tokens[-1] if answer.done else answer.pick(logits[0])] = 0
        return forced

    stops = list(answer.stops)
    # A checkpoint's own settings, such as a repetition penalty, would make decoding other than greedy.
    own = model.generation_config
    model.generation_config = GenerationConfig(
        do_sample=False,
        use_cache=True,
        max_new_tokens=answer.max_tokens,
        eos_token_id=stops or None,
        pad_token_id=next(iter(stops), None),
    )
    try:
        with torch.inference_mode():
            model.generate(**on_device(model, answer.prompt.inputs), logits_processor=LogitsProcessorList([choose]))
    finally:
        model.generation_config = own
