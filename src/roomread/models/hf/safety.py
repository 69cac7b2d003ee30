"""Whether reuse gives this model's own logits. It is tried on each model as it loads, never assumed."""

from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from roomread.errors import one_line
from roomread.models.hf.chat import Chat, Prompt, made_up_frames
from roomread.models.hf.decoding import Answer, answer_plainly
from roomread.models.hf.reuse import PrefixCache
from roomread.request import Decoding, Request

# The root-mean-square difference of the logits that rounding explains, as a share of their spread.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.15}
_QUESTIONS = ("Count backwards from ninety, in French, in steps of seven.", "Is it day or night?")


class _Following(Answer):
    """Takes another answer's tokens, since rounding may tip a near tie and send the two apart."""

    def __init__(self, leader: Answer, prompt: Prompt) -> None:
        super().__init__(leader.request, prompt, leader.stops)
        self._leader = leader

    def pick(self, logits: torch.Tensor) -> int:
        super().pick(logits)
        self.tokens = self._leader.tokens[: len(self.tokens)]
        return self.tokens[-1]


def why_unsafe(model: Any, chat: Chat, *, with_frames: bool) -> str | None:
    try:
        return _by_design(model) or _by_trial(model, chat, with_frames)
    except Exception as error:  # whatever the model cannot take, the plain path does not ask of it
        return f"a trial of it failed with {one_line(error, 160)}"


def _by_design(model: Any) -> str | None:
    """What a short trial would not show."""
    config = model.config.get_text_config()
    if config._attn_implementation not in ("sdpa", "eager"):
        return f"{config._attn_implementation} takes no custom mask (attn_implementation=sdpa does)"
    if any(type(layer) is not DynamicLayer for layer in DynamicCache(config=model.config).layers):
        return "it has sliding-window or recurrent layers"
    if any(kind in str(getattr(config, "rope_parameters", "")) for kind in ("'dynamic'", "'longrope'")):
        return "its position encoding changes with the length of the input"
    return None


def _by_trial(model: Any, chat: Chat, with_frames: bool) -> str | None:
    frames = [made_up_frames(1, 64, 96)] if with_frames else []
    request = Request(key="trial", items=(), parts=(), decoding=Decoding(max_tokens=2))
    kept: dict[tuple[str, int], Any] = {}

    def asking(opening: str, question: str) -> Answer:
        with chat.preprocessing_once(kept):
            prompt = chat.encode([f"Look closely. {opening}\n", *frames, question], "trial" if frames else None)
        return Answer(request, prompt, ())

    earlier = asking("Be brief.", _QUESTIONS[0])
    if with_frames and earlier.prompt.media_span == (0, 0):
        return "its frames have no tokens in the prompt"
    # The second round starts from the first one's cached opening and vision features.
    cache, packed = PrefixCache(model), [asking("Then answer.", question) for question in _QUESTIONS]
    for answers in ([earlier], packed):
        list(cache.answer(answers))
    kept.clear()
    ours = packed[-1]
    plain = _Following(ours, asking("Then answer.", _QUESTIONS[-1]).prompt)
    answer_plainly(model, plain)
    gap = float((ours.last_logits - plain.last_logits).std() / plain.last_logits.std())
    if not gap <= _TOLERANCE.get(model.dtype, 1e-3):
        return f"in a trial its logits differed from the plain path's by {gap:.2g} of their spread"
    return None
