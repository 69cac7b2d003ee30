"""The reuse trial, which checks on each model that cached and batched passes give the same logits as plain ones."""

import itertools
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
from roomread.models.hf.content import Content, Piece, made_up_frames, made_up_sound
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
_OPENING = "Then answer."
_OTHER_OPENING = "Be brief."
_SHORT_SECONDS = 1
_LONG_SECONDS = 3


class Layout(NamedTuple):
    """The kinds of media in a prompt.

    Each combination takes a different path through a model, and gets its own trial.
    """

    frames: str | None
    sound: str | None

    def __str__(self) -> str:
        return "+".join(kind for kind in self if kind) or "text"


class TrialResult(NamedTuple):
    #: The highest safe level.
    reuse: Reuse
    #: Why the next level is unsafe, if there is one.
    reason: str | None


def layout_of(request: Request) -> Layout:
    frames = None
    if request.visuals:
        has_stills = any(isinstance(part, Frames) for part in request.parts)
        frames = "stills" if has_stills else "video"
    sound = None
    if request.sounds:
        pairs = itertools.pairwise(request.parts)
        has_soundtrack = any(isinstance(part, Audio) and is_soundtrack(part, before) for before, part in pairs)
        sound = "soundtrack" if has_soundtrack else "sound"
    return Layout(frames, sound)


def find_reuse(model: Any, chat: Chat, layout: Layout, store: ByteStore | None = None) -> TrialResult:
    """Try each level of reuse, from the highest. A passed trial is remembered in the model's `store`."""
    candidates, reason = _allowed_by_design(model)
    key = digest(["trial", layout])
    if store and store.read(key):
        return TrialResult(candidates[0], reason)
    for reuse in candidates:
        problem = _problem_with(model, chat, layout, reuse)
        if problem is None:
            if store and reuse == candidates[0]:
                store.write(key, b"passed")
            return TrialResult(reuse, reason)
        log.debug("The reuse %r is not safe, as %s.", reuse, problem)
        reason = problem
    return TrialResult("frames", reason)


def _allowed_by_design(model: Any) -> tuple[list[Reuse], str | None]:
    """The levels that the architecture allows, and why it rules out others. A short trial would not show that."""
    config = model.config.get_text_config()
    # Dynamic scaling starts only beyond the context, which no prompt and reply may pass. LongRoPE's starts within it.
    if "'longrope'" in str(getattr(config, "rope_parameters", "")):
        return ["features"], "its position encoding changes with the length of the input"
    layers = Decoder(model).new_cache().layers
    has_other_layers = any(type(layer) not in slotted.SUPPORTED_LAYERS for layer in layers)
    if has_other_layers or getattr(config, "attention_chunk_size", None):
        return ["forked", "features"], "its kind of attention cannot be batched across clips"
    return ["batched", "forked", "features"], None


def _problem_with(model: Any, chat: Chat, layout: Layout, reuse: Reuse) -> str | None:
    try:
        _Trial(model, chat, layout, reuse).run()
    except _Unsafe as problem:
        return str(problem)
    except Exception as error:  # any error only rules out this level of reuse
        return f"a trial of it failed with {one_line(error, 160)}"
    return None


class _Unsafe(Exception):
    """A trial has shown that its level of reuse is not safe."""


class _InMemoryStore:
    """Stands in for the disk."""

    def __init__(self) -> None:
        self._entries: dict[str, bytes] = {}

    def read(self, key: str) -> bytes | None:
        return self._entries.get(key)

    def write(self, key: str, content: bytes) -> None:
        self._entries[key] = content


class _Trial:
    """Two jobs in one batch. The second starts from the first one's stored features, and its opening or picture."""

    def __init__(self, model: Any, chat: Chat, layout: Layout, reuse: Reuse) -> None:
        self._model = model
        self._chat = chat
        self._layout = layout
        self._reuse = reuse
        self._clip = OpenClip("trial", MediaReader())
        #: Each request's latest logits, by its key.
        self._logits: dict[str, torch.Tensor] = {}
        features = FeatureCache(_InMemoryStore(), Profile())
        self._prompt_maker = PromptMaker(chat, model, features)
        limits = Limits(answers=4, prefixes=2, cache_bytes=2**62)
        self._engine = TransformersEngine(model, limits, Profile(), features, self._logits.__setitem__)

    def run(self) -> None:
        """Raises `_Unsafe`."""
        self._submit(_OPENING if self._layout.frames == "stills" else _OTHER_OPENING, _SHORT_SECONDS)
        self._step()
        self._engine.flush()
        answers = self._submit(_OPENING, _LONG_SECONDS)
        while self._engine.has_work(is_job_coming=False):
            self._step()
        self._engine.close()
        self._compare_with_plain_path(answers[-1], self._content(_OPENING, _QUESTIONS[-1], _LONG_SECONDS))

    def _content(self, opening: str, question: str, seconds: int) -> Content:
        content: list[Piece] = [f"Look closely. {opening}\n"]
        if self._layout.frames:
            stills = self._layout.frames == "stills"
            content.append(made_up_frames(seconds if stills else 2, 64, 96, stills=stills))
        if self._layout.sound:
            is_with_video = self._layout.sound == "soundtrack"
            content.append(made_up_sound(seconds, self._chat.sample_rate, is_soundtrack=is_with_video))
        content.append(question)
        return content

    def _submit(self, opening: str, seconds: int) -> list[Answer]:
        cache = LRUCache(CACHE_BYTES)
        questions = []
        for text in _QUESTIONS:
            request = Request(key=f"{seconds} {text}", items=(), parts=(), decoding=Decoding(max_tokens=2))
            prompt = self._prompt_maker.make(self._content(opening, text, seconds), cache)
            questions.append(Question(request, prompt, self._chat, stops=()))
        answers = [question.answers[0] for question in questions]
        job = Job(self._clip, [question.request for question in questions], more_follow=True)
        job.prepared = Prepared(self._reuse, questions, groups_of(answers, self._reuse), failures=[])
        self._engine.submit(job)
        return answers

    def _step(self) -> None:
        for result in self._engine.step():
            if isinstance(result.outcome, Reply) and result.outcome.error:
                raise _Unsafe(f"a trial of it failed with {result.outcome.error[:160]}")

    def _compare_with_plain_path(self, answer: Answer, content: Content) -> None:
        reused = self._logits[answer.request.key]
        prompt = self._chat.encode(content)
        if prompt.tokens != answer.prompt.tokens:
            raise _Unsafe("its processor lays out pictures otherwise when it gets them one by one")
        # The plain path is forced to generate our tokens, since rounding could tip a near tie and make the two diverge.
        forced = Answer(answer.request, prompt, forced=answer.tokens)
        generate_plainly(self._model, forced, prompt.inputs, self._logits.__setitem__)
        expected = self._logits[answer.request.key]
        gap = float((reused.to(expected.device) - expected).std() / expected.std())
        if not gap <= _tolerance(self._model):  # This holds for NaN too.
            raise _Unsafe(f"in a trial its logits differed from the plain path's by {gap:.2g} of their spread")


def _tolerance(model: Any) -> float:
    if getattr(model, "is_quantized", False):
        return _QUANTIZED_TOLERANCE
    return _TOLERANCE.get(model.dtype, 1e-3)
