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
from roomread.request import Decoding

#: A hook gets a request's key, and the logits from which its next token is chosen.
LogitsHook = Callable[[str, torch.Tensor], None]

_OFFSET_BITS = 22


def choose(answers: Sequence[Answer], logits: torch.Tensor, hook: LogitsHook | None = None) -> None:
    """Add a token to each answer, from its row of logits. The host waits for the device once.

    A sample is the largest logit after Gumbel noise is added. The noise is a window of one fixed table, at an offset
    that the request's own random numbers give. So a sample does not depend on the batch or on the device.
    """
    logits = logits.float()
    if hook:
        for answer, row in zip(answers, logits, strict=True):
            hook(answer.request.key, row)
    is_sampled = any(answer.request.decoding.temperature for answer in answers)
    scores = _noisy_scores(answers, logits) if is_sampled else logits
    best_scores, tokens = scores.max(-1)
    # float32 holds any token's number exactly, so that everything can cross in one tensor.
    results = [tokens.float(), best_scores]
    watched = _watched_tokens(answers)
    if watched:
        rows, columns = send(watched, logits.device).T
        log_probabilities = logits[rows, columns] - logits.logsumexp(-1)[rows]
        results.append(log_probabilities.exp())
    values = torch.cat(results).tolist()

    count = len(answers)
    probabilities = iter(values[2 * count :])
    for answer, token, score in zip(answers, values[:count], values[count : 2 * count], strict=True):
        answer_probabilities = list(itertools.islice(probabilities, len(answer.watched)))
        answer.take(int(token), answer_probabilities)
        if not math.isfinite(score):
            answer.error = "FloatingPointError: the model's logits are NaN; try --model-arg dtype=float32"


def _watched_tokens(answers: Sequence[Answer]) -> list[tuple[int, int]]:
    """The row and the column of each logit whose probability is wanted."""
    watched = []
    for row, answer in enumerate(answers):
        for token in answer.watched:
            watched.append((row, token))
    return watched


def _noisy_scores(answers: Sequence[Answer], logits: torch.Tensor) -> torch.Tensor:
    """Scores whose largest in each row is a sample. A row at temperature 0 keeps its logits."""
    decodings = [answer.request.decoding for answer in answers]
    offsets = [answer.random.getrandbits(_OFFSET_BITS) for answer in answers]
    noise = _gumbel_windows(logits.shape[1], logits.device)[send(offsets, logits.device)]
    temperatures = send([decoding.temperature for decoding in decodings], logits.device, torch.float32)[:, None]
    scores = torch.addcmul(logits, noise, temperatures)
    if any(decoding.top_p or decoding.top_k for decoding in decodings):
        scores.masked_fill_(logits < _least_allowed(decodings, logits, temperatures), -torch.inf)
    return scores


def _least_allowed(decodings: Sequence[Decoding], logits: torch.Tensor, temperatures: torch.Tensor) -> torch.Tensor:
    """The lowest logit that each row may choose. As in transformers, top-p is a share of what top-k leaves."""
    vocabulary = logits.shape[1]
    top_ks = [min(decoding.top_k or vocabulary, vocabulary) for decoding in decodings]
    likeliest = logits.topk(max(top_ks)).values
    is_beyond_k = torch.arange(max(top_ks), device=logits.device) >= send(top_ks, logits.device)[:, None]
    shares = (likeliest / temperatures.clamp(min=1e-6)).masked_fill(is_beyond_k, -torch.inf).softmax(-1)
    top_ps = send([decoding.top_p or math.inf for decoding in decodings], logits.device, torch.float32)[:, None]
    is_beyond_p = shares.cumsum(-1) - shares >= top_ps
    return likeliest.masked_fill(is_beyond_k | is_beyond_p, torch.inf).amin(-1, keepdim=True)


@functools.lru_cache(maxsize=2)
def _gumbel_windows(vocabulary: int, device: torch.device) -> torch.Tensor:
    table = np.random.RandomState(0).gumbel(size=2**_OFFSET_BITS + vocabulary)
    return torch.from_numpy(table).float().to(device).unfold(0, vocabulary, 1)


def stop_tokens(model: Any, chat: Chat) -> list[int]:
    """A base model that was tuned on chats ends its turn as its template does, whatever its EOS token is."""
    eos_tokens = model.generation_config.eos_token_id
    if not isinstance(eos_tokens, list | tuple):
        eos_tokens = [eos_tokens]
    tokens = {*eos_tokens, chat.tokenizer.eos_token_id, chat.template.end_token}
    return sorted(token for token in tokens if token is not None)
