"""Checking that requests reach a model whole and fit its context, before any clip is decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

from roomread.errors import SkippableError, one_line
from roomread.media import plan_audio, plan_frames, text_of
from roomread.media.parts import Audio, Frames, Speech, Video, is_soundtrack
from roomread.models.hf import internals
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, Piece, made_up_frames, made_up_sound
from roomread.models.hf.prompt import Prompt, is_sound
from roomread.models.hf.prompt_check import difference
from roomread.models.hf.template import Controls
from roomread.request import Decoding, Request

# The rate of fast speech in a transcript, with its timestamps.
_SPOKEN_EACH_SECOND = " and so on, then"
# Tokens are extrapolated from prompts with so many frames, since preprocessing hundreds takes gigabytes.
_FEW_FRAMES = 4
_FEWER_FRAMES = 2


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


#: A request's text, with the sizes of its media.
_Outline = list[str | _Shape | _Sound]


class _SizedRequest(NamedTuple):
    request: Request
    outline: _Outline
    frames: int
    pixels: int
    sound_seconds: float
    text_tokens: int


def check_context(name: str, chat: Chat, limit: int | None, requests: Sequence[Request]) -> None:
    for decoding in {request.decoding for request in requests}:
        _check_controls(name, chat, decoding)
    for sized in _largest(chat, requests):
        _check_request(name, chat, limit, sized)


def _check_controls(name: str, chat: Chat, decoding: Decoding) -> None:
    problem = _system_message_problem(chat, decoding.system) if decoding.system else None
    if problem:
        raise SkippableError(f"{name} takes no system message: its chat template {problem}. Put the text in --prompt.")
    if decoding.thinking is not None and not chat.template.thinking_switch:
        raise SkippableError(f"The chat template of {name} has no switch for thinking. Leave out --thinking.")


def _system_message_problem(chat: Chat, system: str) -> str | None:
    try:
        return None if chat.template.shows(system) else "leaves it out"
    except Exception as error:  # a template may raise any error
        return f"fails with {one_line(error)}"


def _check_request(name: str, chat: Chat, limit: int | None, sized: _SizedRequest) -> None:
    request = sized.request
    item = request.items[0] if request.items else request.key
    controls = Controls.of(request)
    reply_tokens = request.decoding.max_tokens
    try:
        content = _made_up_content(chat, sized.outline, _FEW_FRAMES)
        prompt = chat.encode(content, controls)
        tokens = _estimated_tokens(chat, sized.outline, controls, prompt, limit or math.inf) + reply_tokens
        problem = difference(chat, content, controls, prompt)
        truncated_seconds = _truncated_sound_seconds(chat, sized.outline)
    except Exception as error:  # a processor may raise any error
        raise SkippableError(
            f"{name} cannot take item {item} ({one_line(error)}). "
            "Try --model-arg frames_as=images, or wrap its authors' code with python:MODULE:FACTORY."
        ) from None
    if problem:
        raise SkippableError(
            f"The chat template and processor of {name} do not give item {item} as it is meant: "
            f"{problem}. Try --model-arg frames_as=images, another model's processor with processor=ID, or "
            "its authors' code with python:MODULE:FACTORY."
        )
    if truncated_seconds:
        raise SkippableError(
            f"{name} cuts off the end of item {item}'s {truncated_seconds:g} s of sound. "
            "Give --asr openai/whisper-small, or another model."
        )
    if limit and tokens > limit:
        fitting_frames = int(sized.frames * (limit - reply_tokens) / tokens * 0.95)
        remedy = f"Give --frames {fitting_frames} or fewer" if fitting_frames > 0 else "Shorten the prompt"
        raise SkippableError(
            f"Item {item} needs about {tokens} tokens with {sized.frames} frames and its reply, and "
            f"the context of {name} holds {limit}. {remedy}, or lower --max-tokens."
        )


def _outline(request: Request) -> _Outline:
    outline: _Outline = []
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


def _sized(chat: Chat, request: Request) -> _SizedRequest:
    outline = _outline(request)
    shapes = _shapes_in(outline)
    text = "".join(piece for piece in outline if isinstance(piece, str))
    return _SizedRequest(
        request,
        outline,
        frames=sum(shape.frames for shape in shapes),
        pixels=sum(shape.frames * shape.height * shape.width for shape in shapes),
        sound_seconds=sum(piece.seconds for piece in outline if isinstance(piece, _Sound)),
        text_tokens=len(chat.tokenizer.tokenize(text)),
    )


def _largest(chat: Chat, requests: Sequence[Request]) -> list[_SizedRequest]:
    """The few requests that could be the longest: most frames, most pixels, most sound and most text."""
    if not requests:
        return []
    candidates = [_sized(chat, request) for request in requests]
    largest = [
        max(candidates, key=lambda sized: (sized.frames, sized.text_tokens)),
        max(candidates, key=lambda sized: (sized.pixels, sized.text_tokens)),
        max(candidates, key=lambda sized: (sized.sound_seconds, sized.frames, sized.text_tokens)),
        max(candidates, key=lambda sized: (sized.text_tokens, sized.frames)),
    ]
    largest_ids = {id(sized) for sized in largest}
    return [sized for sized in candidates if id(sized) in largest_ids]


def _shapes_in(outline: _Outline) -> list[_Shape]:
    return [piece for piece in outline if isinstance(piece, _Shape)]


def _made_up_content(chat: Chat, outline: _Outline, most_frames: int) -> Content:
    content: list[Piece] = []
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


def _truncated_sound_seconds(chat: Chat, outline: _Outline) -> float | None:
    """The length of a sound if the processor would truncate it."""
    seconds = max((piece.seconds for piece in outline if isinstance(piece, _Sound)), default=0)
    if not seconds:
        return None
    noise = made_up_sound(seconds, chat.sample_rate)
    hushed = replace(noise, samples=noise.samples.copy())
    hushed.samples[-chat.sample_rate // 4 :] = 0
    # If silencing its end changes no input, the end does not reach the model.
    noise_inputs = chat.encode([noise, "?"]).inputs
    hushed_inputs = chat.encode([hushed, "?"]).inputs
    is_truncated = all(torch.equal(noise_inputs[name], hushed_inputs[name]) for name in noise_inputs if is_sound(name))
    return seconds if is_truncated else None


def _estimated_tokens(chat: Chat, outline: _Outline, controls: Controls, with_few: Prompt, limit: float) -> int:
    """A prompt's tokens with all its frames. `with_few` is that prompt with the first few of each video."""
    shapes = _shapes_in(outline)
    few_tokens = len(with_few.tokens)
    frames_left_out = sum(max(0, shape.frames - _FEW_FRAMES) for shape in shapes)
    if not frames_left_out:
        return few_tokens
    with_fewer = chat.encode(_made_up_content(chat, outline, _FEWER_FRAMES), controls)
    frames_between = sum(min(_FEW_FRAMES, shape.frames) - min(_FEWER_FRAMES, shape.frames) for shape in shapes)
    tokens_per_frame = (few_tokens - len(with_fewer.tokens)) / frames_between
    estimate = math.ceil(few_tokens + tokens_per_frame * frames_left_out)
    if estimate <= limit:
        return estimate
    return estimate - _saved_by_shrinking(chat, shapes)


def _saved_by_shrinking(chat: Chat, shapes: list[_Shape]) -> int:
    """The tokens that are saved by processors that shrink each frame as the number of frames grows."""
    if chat.frames_as != "video" or any(shape.stills for shape in shapes):
        return 0
    saved = 0
    try:
        for shape in shapes:
            few_tokens = internals.video_tokens(chat.processor, _FEW_FRAMES, shape.height, shape.width)
            actual_tokens = internals.video_tokens(chat.processor, shape.frames, shape.height, shape.width)
            saved += max(0, few_tokens * shape.frames // _FEW_FRAMES - actual_tokens)
    except (AttributeError, KeyError, TypeError, ValueError):  # not every processor can count
        return 0
    return saved
