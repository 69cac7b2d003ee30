"""Whether requests fit a model's context, told before any clip is decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from roomread.errors import NotAtHand, one_line
from roomread.media import plan_frames, text_of
from roomread.models.hf.chat import Chat, made_up_frames
from roomread.request import Frames, Request, Video


@dataclass(frozen=True)
class _Shape:
    frames: int
    height: int
    width: int


def check_context(name: str, chat: Chat, limit: int | None, requests: Sequence[Request]) -> None:
    for request, layout in _largest(chat, requests):
        try:
            tokens = _count(chat, layout, limit or math.inf) + request.decoding.max_tokens
            dropped = chat.dropped_text(_content(layout, 2))
        except Exception as error:  # a processor raises what it likes
            raise NotAtHand(
                f"{name} cannot take item {request.items[0]} ({one_line(error)}). "
                "Try --model-arg frames_as=images, or wrap its authors' code with python:MODULE:FACTORY."
            ) from None
        if dropped is not None:
            raise NotAtHand(
                f"The chat template of {name} leaves out part of the prompt ({dropped[:40]!r}). "
                "Give a --prompt that starts with {media}."
            )
        if limit and tokens > limit:
            frames = sum(piece.frames for piece in layout if isinstance(piece, _Shape))
            fitting = int(frames * (limit - request.decoding.max_tokens) / tokens * 0.95)
            remedy = f"Give --frames {fitting} or fewer" if fitting > 0 else "Shorten the prompt"
            raise NotAtHand(
                f"Item {request.items[0]} needs about {tokens} tokens with {frames} frames and its reply, and "
                f"the context of {name} holds {limit}. {remedy}, or lower --max-tokens."
            )


def _largest(chat: Chat, requests: Sequence[Request]) -> list[tuple[Request, list[str | _Shape]]]:
    """The few requests that could be the longest: most frames, most pixels and most text."""
    layouts = []
    for request in requests:
        layout: list[str | _Shape] = []
        for part in request.parts:
            if isinstance(part, Video | Frames):
                plan = plan_frames(part)
                layout.append(_Shape(len(plan.indices), plan.height, plan.width))
            else:
                layout.append(text_of(part))
        shapes = [piece for piece in layout if isinstance(piece, _Shape)]
        frames, pixels = sum(s.frames for s in shapes), sum(s.frames * s.height * s.width for s in shapes)
        text = len(chat.tokenizer.tokenize("".join(piece for piece in layout if isinstance(piece, str))))
        layouts.append((request, layout, [(frames, text), (pixels, text), (text, frames)]))
    chosen = {max(range(len(layouts)), key=lambda at: layouts[at][2][by]) for by in range(3) if layouts}
    return [layouts[at][:2] for at in sorted(chosen)]


def _content(layout: list[str | _Shape], most_frames: int) -> list:
    return [
        made_up_frames(min(piece.frames, most_frames), piece.height, piece.width)
        if isinstance(piece, _Shape)
        else piece
        for piece in layout
    ]


def _count(chat: Chat, layout: list[str | _Shape], limit: float) -> int:
    """Tokens, extrapolated from two and four frames, since preprocessing hundreds takes gigabytes."""
    shapes = [piece for piece in layout if isinstance(piece, _Shape)]
    longest = max((shape.frames for shape in shapes), default=0)
    few = len(chat.encode(_content(layout, 4)).tokens)
    if longest <= 4:
        return few
    fewer = len(chat.encode(_content(layout, 2)).tokens)
    estimate = math.ceil(few + (few - fewer) / 2 * (longest - 4))
    return estimate if estimate <= limit else estimate - _saved_by_shrinking(chat, shapes)


def _saved_by_shrinking(chat: Chat, shapes: list[_Shape]) -> int:
    """Some processors shrink frames as they get more, so that the tokens grow less than in step."""

    def tokens(frames: int, shape: _Shape) -> int:
        sizes = [[frames, shape.height, shape.width]]
        return int(chat.processor._get_num_multimodal_tokens(video_sizes=sizes)["num_video_tokens"][0])

    if chat.frames_as != "video":
        return 0
    try:
        return sum(max(0, tokens(4, shape) * shape.frames // 4 - tokens(shape.frames, shape)) for shape in shapes)
    except (AttributeError, KeyError, TypeError, ValueError):  # not every processor can count
        return 0
