"""Whether reuse gives this model's own logits. It is tried on each model as it loads, never assumed."""

from typing import Any, NamedTuple

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from roomread.errors import one_line
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Heard, Seen, made_up_frames, made_up_sound
from roomread.models.hf.decoding import Answer, answer_plainly
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.reuse import PrefixCache
from roomread.models.recent import Recent
from roomread.request import Audio, Decoding, Frames, Request, is_soundtrack

# The root-mean-square difference of the logits that rounding explains, as a share of their spread.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.15}
_QUESTIONS = ("Count backwards from ninety, in French, in steps of seven.", "Is it day or night?")


class Layout(NamedTuple):
    """The kinds of media in a prompt. Each combination takes its own way through a model, and gets its own trial."""

    frames: str | None
    sound: str | None


def layout_of(request: Request) -> Layout:
    frames = "stills" if any(isinstance(part, Frames) for part in request.parts) else "video"
    pairs = zip(request.parts[1:], request.parts, strict=False)
    sound = "soundtrack" if any(isinstance(a, Audio) and is_soundtrack(a, b) for a, b in pairs) else "apart"
    return Layout(frames if request.visuals else None, sound if request.sounds else None)


class _Following(Answer):
    """Takes another answer's tokens, since rounding may tip a near tie and send the two apart."""

    def __init__(self, leader: Answer, prompt: Prompt) -> None:
        super().__init__(leader.request, prompt, leader.stops)
        self._leader = leader

    def pick(self, logits: torch.Tensor) -> int:
        super().pick(logits)
        self.tokens = self._leader.tokens[: len(self.tokens)]
        return self.tokens[-1]


def why_unsafe(model: Any, chat: Chat, layout: Layout) -> str | None:
    try:
        return _by_design(model) or _by_trial(model, chat, layout)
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


def _by_trial(model: Any, chat: Chat, layout: Layout) -> str | None:
    request = Request(key="trial", items=(), parts=(), decoding=Decoding(max_tokens=2))

    def prompt(opening: str, question: str, seconds: int, kept: Recent | None) -> Prompt:
        media: list[Seen | Heard] = []
        if layout.frames:
            stills = layout.frames == "stills"
            media.append(made_up_frames(seconds if stills else 1, 64, 96, stills=stills))
        if layout.sound:
            media.append(made_up_sound(seconds, chat.sample_rate, is_soundtrack=layout.sound == "soundtrack"))
        return chat.encode([f"Look closely. {opening}\n", *media, question], kept)

    # The second round starts from the first one's vision features, and its cached opening or first picture.
    kept, cache = Recent(), PrefixCache(model)
    earlier = "Then answer." if layout.frames == "stills" else "Be brief."
    list(cache.answer([Answer(request, prompt(earlier, _QUESTIONS[0], 1, kept), ())]))
    packed = [Answer(request, prompt("Then answer.", question, 2, kept), ()) for question in _QUESTIONS]
    list(cache.answer(packed))
    ours = packed[-1]
    plain = _Following(ours, prompt("Then answer.", _QUESTIONS[-1], 2, None))
    if plain.prompt.tokens != ours.prompt.tokens:
        return "its processor lays out pictures otherwise when it gets them one by one"
    answer_plainly(model, plain)
    gap = float((ours.last_logits - plain.last_logits).std() / plain.last_logits.std())
    if not gap <= _TOLERANCE.get(model.dtype, 1e-3):
        return f"in a trial its logits differed from the plain path's by {gap:.2g} of their spread"
    return None
