"""Choosing tokens on the device. Every path chooses here, so that paths can differ only in their logits."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from roomread.models.hf.answers import Answer
from roomread.models.hf.chat import Chat
from roomread.models.hf.devices import send

#: A hook gets a request's key, and the logits from which its next token is chosen.
LogitsHook = Callable[[str, torch.Tensor], None]

_OFFSET_BITS = 22


def choose(answers: Sequence[Answer], logits: torch.Tensor, hook: LogitsHook | None = None) -> None:
    """Add a token to each answer, from its row of logits. The host waits for the device once.

    A sample is the largest logit after Gumbel noise is added. The noise is a window of one fixed table, at an offset
    that the request's own random numbers give. So a sample does not depend on the batch or on the device.
    """
    scores = logits = logits.float()
    if hook:
        for answer, row in zip(answers, logits, strict=True):
            hook(answer.request.key, row)
    if any(temperatures := [answer.request.decoding.temperature for answer in answers]):
        offsets = send([answer.random.getrandbits(_OFFSET_BITS) for answer in answers], logits.device)
        noise = _gumbel_windows(logits.shape[1], logits.device)[offsets]
        heat = send(temperatures, logits.device, torch.float32)[:, None]
        scores = torch.addcmul(logits, noise, heat)
        if any(answer.request.decoding.top_p or answer.request.decoding.top_k for answer in answers):
            scores.masked_fill_(logits < _least_allowed(answers, logits, heat), -torch.inf)
    best, tokens = scores.max(-1)
    # float32 holds any token's number exactly, so that everything can cross in one tensor.
    results = [tokens.float(), best]
    if watched := [(row, token) for row, answer in enumerate(answers) for token in answer.watched]:
        rows, columns = send(watched, logits.device).T
        results.append((logits[rows, columns] - logits.logsumexp(-1)[rows]).exp())
    values, count = torch.cat(results).tolist(), len(answers)
    probabilities = iter(values[2 * count :])
    for answer, token, score in zip(answers, values, values[count:], strict=False):
        answer.take(int(token), list(itertools.islice(probabilities, len(answer.watched))))
        if not math.isfinite(score):
            answer.error = "FloatingPointError: the model's logits are NaN; try --model-arg dtype=float32"


def _least_allowed(answers: Sequence[Answer], logits: torch.Tensor, temperatures: torch.Tensor) -> torch.Tensor:
    """The lowest logit that each row may choose. As in transformers, top-p is a share of what top-k leaves."""
    decodings, size = [answer.request.decoding for answer in answers], logits.shape[1]
    counts = [min(each.top_k or size, size) for each in decodings]
    likeliest = logits.topk(max(counts)).values
    is_beyond = torch.arange(max(counts), device=logits.device) >= send(counts, logits.device)[:, None]
    shares = (likeliest / temperatures.clamp(min=1e-6)).masked_fill(is_beyond, -torch.inf).softmax(-1)
    most = send([each.top_p or math.inf for each in decodings], logits.device, torch.float32)[:, None]
    return likeliest.masked_fill(is_beyond | (shares.cumsum(-1) - shares >= most), torch.inf).amin(-1, keepdim=True)


@functools.lru_cache(maxsize=2)
def _gumbel_windows(vocabulary: int, device: torch.device) -> torch.Tensor:
    table = np.random.RandomState(0).gumbel(size=2**_OFFSET_BITS + vocabulary)
    return torch.from_numpy(table).float().to(device).unfold(0, vocabulary, 1)


def stop_tokens(model: Any, chat: Chat) -> list[int]:
    """A base model that was tuned on chats ends its turn as its template does, whatever its EOS token is."""
    stops = model.generation_config.eos_token_id
    stops = stops if isinstance(stops, list | tuple) else [stops]
    tokens = {*stops, chat.tokenizer.eos_token_id, chat.template.end_token}
    return sorted(token for token in tokens if token is not None)
