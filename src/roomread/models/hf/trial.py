"""The reuse trial, which checks on each model that cached and batched passes give the same logits as plain ones."""

import logging
from typing import Any, NamedTuple

import torch

from roomread.errors import one_line
from roomread.io import digest
from roomread.media.lru import LRUCache
from roomread.media.parts import Audio, Frames, is_soundtrack
from roomread.media.reader import CACHE_BYTES, MediaReader
from roomread.models.engine import Job, OpenClip
from roomread.models.hf import slotted
from roomread.models.hf.answers import Answer, Question
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, made_up_frames, made_up_sound
from roomread.models.hf.decoder import Decoder
from roomread.models.hf.engine import Limits, TransformersEngine
from roomread.models.hf.feature_cache import ByteStore, FeatureCache
from roomread.models.hf.groups import Prepared, Reuse, groups_of
from roomread.models.hf.plain import generate_plainly
from roomread.models.hf.preparing import PromptMaker
from roomread.profile import Profile
from roomread.request import Decoding, Reply, Request

log = logging.getLogger(__name__)

# The root-mean-square difference of the logits that rounding explains, as a share of their spread.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.15}
# 8-bit layers round their inputs by the whole batch's range.
_QUANTIZED_TOLERANCE = 0.15
_QUESTIONS = ("Count backwards from ninety, in French, in steps of seven.", "Is it day or night?")


class Layout(NamedTuple):
    """The kinds of media in a prompt.

    Each combination takes a different path through a model, and gets its own trial.
    """

    frames: str | None
    sound: str | None

    def __str__(self) -> str:
        return "+".join(filter(None, self)) or "text"


def layout_of(request: Request) -> Layout:
    frames = "stills" if any(isinstance(part, Frames) for part in request.parts) else "video"
    pairs = zip(request.parts[1:], request.parts, strict=False)
    sound = "soundtrack" if any(isinstance(a, Audio) and is_soundtrack(a, b) for a, b in pairs) else "sound"
    return Layout(frames if request.visuals else None, sound if request.sounds else None)


class _InMemory(dict[str, bytes]):
    """Stands in for the disk."""

    read, write = dict.get, dict.__setitem__


def find_reuse(model: Any, chat: Chat, layout: Layout, store: ByteStore | None = None) -> tuple[Reuse, str | None]:
    """The highest safe level of reuse, and why the next is unsafe.

    A passed trial is remembered in the model's `store`.
    """
    candidates, reason = _by_design(model)
    key = digest(["trial", layout])
    if store and store.read(key):
        return candidates[0], reason
    for reuse in candidates:
        try:
            problem = _by_trial(model, chat, layout, reuse)
        except Exception as error:  # any error only rules out this level of reuse
            problem = f"a trial of it failed with {one_line(error, 160)}"
        if problem is None:
            if store and reuse == candidates[0]:
                store.write(key, b"passed")
            return reuse, reason
        log.debug("The reuse %r is not safe, as %s.", reuse, reason := problem)
    return "frames", reason


def _by_design(model: Any) -> tuple[list[Reuse], str | None]:
    """The limits on reuse that follow from the model's architecture, and that a short trial would not show."""
    config = model.config.get_text_config()
    # Dynamic scaling starts only beyond the context, which no prompt and reply may pass. LongRoPE's starts within it.
    if "'longrope'" in str(getattr(config, "rope_parameters", "")):
        return ["features"], "its position encoding changes with the length of the input"
    layers = Decoder(model).new_cache().layers
    if getattr(config, "attention_chunk_size", None) or any(type(layer) not in slotted.LAYERS for layer in layers):
        return ["forked", "features"], "its kind of attention cannot be batched across clips"
    return ["batched", "forked", "features"], None


def _by_trial(model: Any, chat: Chat, layout: Layout, reuse: Reuse) -> str | None:
    """Two jobs in one batch. The second starts from the first one's stored features, and its opening or picture."""

    def content(opening: str, question: str, seconds: int) -> Content:
        media: list[DecodedFrames | DecodedAudio] = []
        if layout.frames:
            stills = layout.frames == "stills"
            media.append(made_up_frames(seconds if stills else 2, 64, 96, stills=stills))
        if layout.sound:
            media.append(made_up_sound(seconds, chat.sample_rate, is_soundtrack=layout.sound == "soundtrack"))
        return [f"Look closely. {opening}\n", *media, question]

    def submit(opening: str, seconds: int) -> list[Question]:
        cache, questions = LRUCache(CACHE_BYTES), []
        for text in _QUESTIONS:
            request = Request(key=f"{seconds} {text}", items=(), parts=(), decoding=Decoding(max_tokens=2))
            questions.append(Question(request, maker.make(content(opening, text, seconds), cache), chat, ()))
        groups = groups_of([question.answers[0] for question in questions], reuse)
        job = Job(clip, [question.request for question in questions], more_follow=True)
        job.prepared = Prepared(reuse, questions, groups, [])
        engine.submit(job)
        return questions

    def failure() -> str | None:
        errors = [reply.error for _, reply in engine.step() if isinstance(reply, Reply) and reply.error]
        return f"a trial of it failed with {errors[0][:160]}" if errors else None

    logits: dict[str, torch.Tensor] = {}
    clip, features = OpenClip("trial", MediaReader()), FeatureCache(_InMemory(), Profile())
    maker = PromptMaker(chat, model, features)
    engine = TransformersEngine(model, Limits(4, 2, 2**62), Profile(), features, logits.__setitem__)
    submit("Then answer." if layout.frames == "stills" else "Be brief.", 1)
    if problem := failure():
        return problem
    engine.flush()
    (ours,) = submit("Then answer.", 3)[-1].answers
    while engine.has_work(is_job_coming=False):
        if problem := failure():
            return problem
    engine.close()
    found, prompt = logits[ours.request.key], chat.encode(content("Then answer.", _QUESTIONS[-1], 3))
    if prompt.tokens != ours.prompt.tokens:
        return "its processor lays out pictures otherwise when it gets them one by one"
    # The plain path is forced to generate our tokens, since rounding could tip a near tie and make the two diverge.
    generate_plainly(model, Answer(ours.request, prompt, forced=ours.tokens), prompt.inputs, logits.__setitem__)
    expected = logits[ours.request.key]
    gap = float((found.to(expected.device) - expected).std() / expected.std())
    if not gap <= (
        _QUANTIZED_TOLERANCE if getattr(model, "is_quantized", False) else _TOLERANCE.get(model.dtype, 1e-3)
    ):
        return f"in a trial its logits differed from the plain path's by {gap:.2g} of their spread"
    return None
