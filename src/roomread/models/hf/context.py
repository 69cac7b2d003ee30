"""Checking that requests reach a model whole and fit its context, before any clip is decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from roomread.errors import SkippableError, one_line
from roomread.media import plan_audio, plan_frames, text_of
from roomread.media.parts import Audio, Frames, Speech, Video, is_soundtrack
from roomread.models.hf import internals
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, made_up_frames, made_up_sound
from roomread.models.hf.prompt import Prompt, is_sound
from roomread.models.hf.prompt_check import difference
from roomread.models.hf.template import Controls
from roomread.request import Decoding, Request

# The rate of fast speech in a transcript, with its timestamps.
_SPOKEN_EACH_SECOND = " and so on, then"


@dataclass(frozen=True)
class _Shape:
    frames: int
    height: int
    width: int
    stills: bool
    timed: bool
    first_seconds: float
    step_seconds: float


@dataclass(frozen=True)
class _Sound:
    seconds: float
    is_soundtrack: bool


Outline = list[str | _Shape | _Sound]


def check_controls(name: str, chat: Chat, decoding: Decoding) -> None:
    if decoding.system:
        try:
            problem = None if chat.template.shows(decoding.system) else "leaves it out"
        except Exception as error:  # a template may raise any error
            problem = f"fails with {one_line(error)}"
        if problem:
            raise SkippableError(
                f"{name} takes no system message: its chat template {problem}. Put the text in --prompt."
            )
    if decoding.thinking is not None and not chat.template.thinking_switch:
        raise SkippableError(f"The chat template of {name} has no switch for thinking. Leave out --thinking.")


def check_context(name: str, chat: Chat, limit: int | None, requests: Sequence[Request]) -> None:
    for decoding in {request.decoding for request in requests}:
        check_controls(name, chat, decoding)
    for request, outline in _largest(chat, requests):
        try:
            controls, content = Controls.of(request), _content(chat, outline, 4)
            prompt = chat.encode(content, controls)
            tokens = _count(chat, outline, controls, prompt, limit or math.inf) + request.decoding.max_tokens
            problem = difference(chat, content, controls, prompt)
            unheard = _truncated_sound_seconds(chat, outline)
        except Exception as error:  # a processor may raise any error
            raise SkippableError(
                f"{name} cannot take item {request.items[0]} ({one_line(error)}). "
                "Try --model-arg frames_as=images, or wrap its authors' code with python:MODULE:FACTORY."
            ) from None
        if problem:
            raise SkippableError(
                f"The chat template and processor of {name} do not give item {request.items[0]} as it is meant: "
                f"{problem}. Try --model-arg frames_as=images, another model's processor with processor=ID, or "
                "its authors' code with python:MODULE:FACTORY."
            )
        if unheard:
            raise SkippableError(
                f"{name} cuts off the end of item {request.items[0]}'s {unheard:g} s of sound. "
                "Give --asr openai/whisper-small, or another model."
            )
        if limit and tokens > limit:
            frames = sum(piece.frames for piece in outline if isinstance(piece, _Shape))
            fitting = int(frames * (limit - request.decoding.max_tokens) / tokens * 0.95)
            remedy = f"Give --frames {fitting} or fewer" if fitting > 0 else "Shorten the prompt"
            raise SkippableError(
                f"Item {request.items[0]} needs about {tokens} tokens with {frames} frames and its reply, and "
                f"the context of {name} holds {limit}. {remedy}, or lower --max-tokens."
            )


def _outline(request: Request) -> Outline:
    outline: Outline = []
    for before, part in zip([None, *request.parts], request.parts, strict=False):
        if isinstance(part, Video | Frames):
            plan = plan_frames(part)
            shape = _Shape(
                frames=len(plan.indices),
                height=plan.height,
                width=plan.width,
                stills=isinstance(part, Frames),
                timed=isinstance(part, Video) or part.timed,
                first_seconds=plan.told_seconds[0],
                step_seconds=plan.step_seconds or 1,
            )
            outline.append(shape)
        elif isinstance(part, Audio):
            start, end = plan_audio(part)
            outline.append(_Sound(end - start, is_soundtrack(part, before)))
        elif isinstance(part, Speech):
            start, end = plan_audio(part)
            outline.append(_SPOKEN_EACH_SECOND * math.ceil(end - start))
        else:
            outline.append(text_of(part))
    return outline


def _largest(chat: Chat, requests: Sequence[Request]) -> list[tuple[Request, Outline]]:
    """The few requests that could be the longest: most frames, most pixels, most sound and most text."""
    sized = []
    for request in requests:
        outline = _outline(request)
        shapes = [piece for piece in outline if isinstance(piece, _Shape)]
        frames, pixels = sum(s.frames for s in shapes), sum(s.frames * s.height * s.width for s in shapes)
        sound = sum(piece.seconds for piece in outline if isinstance(piece, _Sound))
        text = len(chat.tokenizer.tokenize("".join(piece for piece in outline if isinstance(piece, str))))
        sized.append((request, outline, [(frames, text), (pixels, text), (sound, frames, text), (text, frames)]))
    chosen = {max(range(len(sized)), key=lambda at: sized[at][2][by]) for by in range(4) if sized}
    return [sized[at][:2] for at in sorted(chosen)]


def _content(chat: Chat, outline: Outline, most_frames: int) -> Content:
    content: list[str | DecodedFrames | DecodedAudio] = []
    for piece in outline:
        if isinstance(piece, _Shape):
            frames = made_up_frames(
                min(piece.frames, most_frames),
                piece.height,
                piece.width,
                stills=piece.stills,
                first_seconds=piece.first_seconds,
                step_seconds=piece.step_seconds,
            )
            content.append(replace(frames, timed=piece.timed))
        elif isinstance(piece, _Sound):
            content.append(made_up_sound(piece.seconds, chat.sample_rate, is_soundtrack=piece.is_soundtrack))
        else:
            content.append(piece)
    return content


def _truncated_sound_seconds(chat: Chat, outline: Outline) -> float | None:
    """The length of a sound if the processor would truncate it."""
    seconds = max((piece.seconds for piece in outline if isinstance(piece, _Sound)), default=0)
    if not seconds:
        return None
    noise = made_up_sound(seconds, chat.sample_rate)
    hushed = replace(noise, samples=noise.samples.copy())
    hushed.samples[-chat.sample_rate // 4 :] = 0
    first, second = (chat.encode([sound, "?"]).inputs for sound in (noise, hushed))
    return seconds if all(torch.equal(first[name], second[name]) for name in first if is_sound(name)) else None


def _count(chat: Chat, outline: Outline, controls: Controls, with_four: Prompt, limit: float) -> int:
    """Tokens, extrapolated from two and four frames, since preprocessing hundreds takes gigabytes."""
    shapes = [piece for piece in outline if isinstance(piece, _Shape)]
    few = len(with_four.tokens)
    if not (unshown := sum(max(0, shape.frames - 4) for shape in shapes)):
        return few
    fewer = len(chat.encode(_content(chat, outline, 2), controls).tokens)
    estimate = math.ceil(few + (few - fewer) / sum(min(4, s.frames) - min(2, s.frames) for s in shapes) * unshown)
    return estimate if estimate <= limit else estimate - _saved_by_shrinking(chat, shapes)


def _saved_by_shrinking(chat: Chat, shapes: list[_Shape]) -> int:
    """The tokens that are saved by processors that shrink each frame as the number of frames grows."""

    def tokens(frames: int, shape: _Shape) -> int:
        return internals.video_tokens(chat.processor, frames, shape.height, shape.width)

    if chat.frames_as != "video" or any(shape.stills for shape in shapes):
        return 0
    try:
        return sum(max(0, tokens(4, shape) * shape.frames // 4 - tokens(shape.frames, shape)) for shape in shapes)
    except (AttributeError, KeyError, TypeError, ValueError):  # not every processor can count
        return 0
