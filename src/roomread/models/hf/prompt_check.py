"""Reading a tokenized prompt back: to show it, and to compare it with what was meant."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from roomread.media.video import caption
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, Piece, frames_in
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.template import Controls
from roomread.models.hf.video_input import RATE_INPUTS, step_of

# What stands for each media token in a marked prompt.
_PICTURE = "\ue010"
_SOUND = "\ue011"
# How processors write a frame's time: `01:05`, `65.0s` or `65.0 seconds`, or a bare `65` between two tokens.
_TIME = re.compile(r"(?<![\d:])(\d\d+):(\d\d)(?!:?\d)|(\d+\.\d+)s|(?<=>)(\d+)(?=<)")
# A video's first time stands within so many characters before its first picture.
_LEAD_CHARACTERS = 60
_ROUNDING_SECONDS = 0.06


def readable(chat: Chat, prompt: Prompt) -> str:
    """A prompt as its tokenizer reads it, with each run of media tokens counted."""
    pieces = []
    for token, tokens in _runs(chat, prompt.tokens):
        if token is None:
            pieces.append(chat.tokenizer.decode(tokens))
        else:
            pieces.append(f"{chat.tokenizer.decode([token])}×{len(tokens)}")
    rates = [f"\n[{name}: {float(prompt.inputs[name][0]):g}]" for name in RATE_INPUTS if name in prompt.inputs]
    return "".join(pieces + rates)


def difference(chat: Chat, content: Content, controls: Controls, prompt: Prompt) -> str | None:
    """The first way in which a prompt is not its content: a piece is lost or out of order, or a time is wrong."""
    text = _marked(chat, prompt.tokens)
    if controls.system and _as_tokenized(chat, controls.system) not in text:
        return "the system message is missing"
    videos = frames_in(content) if chat.shows_as_video(content) else []
    # Between two videos, nothing shows where one's times end and the other's begin.
    only_video = videos[0] if len(videos) == 1 and chat.picture_tokens else None
    video_start = None
    video_end = None
    position = 0
    for piece in _pieces(chat, content):
        wanted, description = _looked_for(chat, piece)
        if isinstance(piece, DecodedAudio) and piece.is_soundtrack and wanted in text:
            continue  # It may be woven into its video.
        start = text.find(wanted, position)
        if start < 0:
            return f"{description} is out of its place" if wanted in text else f"{description} is missing"
        if piece is only_video:
            video_start = max(position, start - _LEAD_CHARACTERS)
            start = text.rfind(wanted)
        elif wanted and video_start is not None and video_end is None:
            video_end = start
        position = start + len(wanted)
    wrong_times = _wrong_times(chat, only_video, text[video_start:video_end]) if only_video else None
    return wrong_times or _wrong_rate(chat, videos, prompt)


def _looked_for(chat: Chat, piece: Piece) -> tuple[str, str]:
    """What stands for a piece in a marked prompt, and its name. A model may not say which tokens are media."""
    if isinstance(piece, str):
        return _as_tokenized(chat, piece), f"the text {piece.strip()[:40]!r}"
    if isinstance(piece, DecodedAudio):
        return _SOUND if chat.sound_tokens else "", "the sound"
    return _PICTURE if chat.picture_tokens else "", "a picture"


def _pieces(chat: Chat, content: Content) -> Iterator[Piece]:
    """The content in the order that it is meant to have. Frames that go as images come one by one."""
    for piece in content:
        if isinstance(piece, DecodedFrames) and not chat.shows_as_video(content):
            for seconds in piece.frames.seconds:
                if piece.timed:
                    yield caption(seconds)
                yield piece
        else:
            yield piece


def _wrong_times(chat: Chat, video: DecodedFrames, text: str) -> str | None:
    stated: list[float] = []
    for minutes, seconds, decimal, whole in _TIME.findall(text):
        if minutes:
            stated.append(int(minutes) * 60 + int(seconds))
        else:
            stated.append(float(decimal or whole))
    if not stated:
        return None
    meant = chat.video_input.fitted(video).seconds
    # A processor may give one time for a group of frames, and may cut it to whole seconds.
    size = math.ceil(len(meant) / len(stated))
    groups = [meant[start : start + size] for start in range(0, len(meant), size)]
    if len(groups) == len(stated) and all(map(_stands_for, stated, groups)):
        return None
    return f"frames from {_listed(meant)} s are said to be from {_listed(stated)} s"


def _stands_for(stated: float, group: Sequence[float]) -> bool:
    is_within = group[0] - _ROUNDING_SECONDS <= stated <= group[-1] + _ROUNDING_SECONDS
    return is_within or stated == math.floor(group[0])


def _wrong_rate(chat: Chat, videos: Sequence[DecodedFrames], prompt: Prompt) -> str | None:
    for name in RATE_INPUTS:
        for video, group_seconds in zip(videos, prompt.inputs.get(name, ()), strict=False):
            stated = float(group_seconds) / chat.video_input.group_size
            if not math.isclose(stated, step_of(video), rel_tol=1e-3):
                return f"frames that are {step_of(video):g} s apart are said to be {stated:g} s apart"
    return None


def _runs(chat: Chat, tokens: Sequence[int]) -> Iterator[tuple[int | None, list[int]]]:
    """Runs of one media token, and under None the runs of text between them."""
    media = {*chat.picture_tokens, *chat.sound_tokens}
    for token, run in itertools.groupby(tokens, lambda token: token if token in media else None):
        yield token, list(run)


def _marked(chat: Chat, tokens: Sequence[int]) -> str:
    """A prompt's text with a mark for each media token, and without white space, which templates trim."""
    pieces = []
    for token, run in _runs(chat, tokens):
        if token is None:
            pieces += chat.tokenizer.decode(run).split()
        else:
            mark = _SOUND if token in chat.sound_tokens else _PICTURE
            pieces.append(mark * len(run))
    return "".join(pieces)


def _as_tokenized(chat: Chat, text: str) -> str:
    """A text as it comes back from the tokenizer, which may normalise it."""
    return _marked(chat, chat.tokenize(chat.as_text(text)))


def _listed(seconds: Sequence[float]) -> str:
    return ", ".join(f"{round(time, 2):g}" for time in seconds)
