"""Whether reuse gives this model's own logits. It is tried on each model, never assumed."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from roomread.errors import one_line
from roomread.io import digest
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, Heard, Seen, made_up_frames, made_up_sound, pictures_key
from roomread.models.hf.decoding import Answer, answer_plainly
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.recall import Recall, Shelf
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


class _InMemory(dict[str, bytes]):
    """Stands in for the disk."""

    read, write = dict.get, dict.__setitem__


def why_unsafe(model: Any, chat: Chat, layout: Layout, store: Shelf | None = None) -> str | None:
    """A model's `store` remembers a trial that it has passed."""
    key = digest(["trial", layout])
    if store and store.read(key):
        return None
    try:
        reason = _by_design(model) or _by_trial(model, chat, layout)
    except Exception as error:  # whatever the model cannot take, the plain path does not ask of it
        return f"a trial of it failed with {one_line(error, 160)}"
    if store and reason is None:
        store.write(key, b"passed")
    return reason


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

    def content(opening: str, question: str, seconds: int) -> Content:
        media: list[Seen | Heard] = []
        if layout.frames:
            stills = layout.frames == "stills"
            media.append(made_up_frames(seconds if stills else 2, 64, 96, stills=stills))
        if layout.sound:
            media.append(made_up_sound(seconds, chat.sample_rate, is_soundtrack=layout.sound == "soundtrack"))
        return [f"Look closely. {opening}\n", *media, question]

    # The second round starts from the first one's stored features, and its cached opening or first picture.
    kept, recall = Recent(), Recall(_InMemory(), model.device)
    cache = PrefixCache(model, recall)
    first = content("Then answer." if layout.frames == "stills" else "Be brief.", _QUESTIONS[0], 1)
    list(cache.answer([Answer(request, chat.encode(first, kept), ())]))
    cache.features.clear()
    recalled = recall.load(pictures_key(first)) if chat.frames_as == layout.frames == "video" else None
    asked = [content("Then answer.", question, 2) for question in _QUESTIONS]
    prompts = (chat.encode(_blank(each) if recalled else each, kept, recalled=recalled) for each in asked)
    packed = [Answer(request, prompt, ()) for prompt in prompts]
    list(cache.answer(packed))
    ours = packed[-1]
    plain = _Following(ours, chat.encode(asked[-1]))
    if plain.prompt.tokens != ours.prompt.tokens:
        return "its processor lays out pictures otherwise when it gets them one by one"
    answer_plainly(model, plain)
    gap = float((ours.last_logits - plain.last_logits).std() / plain.last_logits.std())
    if not gap <= _TOLERANCE.get(model.dtype, 1e-3):
        return f"in a trial its logits differed from the plain path's by {gap:.2g} of their spread"
    return None


def _blank(content: Content) -> Content:
    return [
        replace(piece, frames=replace(piece.frames, pixels=piece.frames.pixels * 0))
        if isinstance(piece, Seen)
        else piece
        for piece in content
    ]
