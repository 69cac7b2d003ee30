"""Checking by a server's token counts that it read a whole prompt.

Servers cut a prompt to their context, and gateways strip parts that they do not know, both without an error. What a
picture or a second of sound costs differs between models, so a few tiny requests measure it.
"""

import functools
import io
import re
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from roomread.media import SAMPLE_RATE, plan_audio, plan_frames
from roomread.models.api import encoding
from roomread.request import Request

#: Sends a text with these JPEGs and any WAV, and returns how many tokens the server counted.
CountTokens = Callable[[str, Sequence[bytes], bytes | None], int]

# No server's context is so small that it would cut a text to fewer tokens.
_SMALLEST_CONTEXT = 500
# Pieces can be tokenized differently where they meet.
_SLACK_TOKENS = 16
_SLACK_TOKENS_EACH_PIECE = 2
# Tokenizers agree on far more about these pieces than about bytes: a short word, or any other character.
_TEXT_PIECE = re.compile(r"[A-Za-z]{1,8}|\S")
# The most that a server is taken to spend once on having pictures at all.
_MOST_TOKENS_AROUND_PICTURES = 64
_REPEATS = 4
_SOUND_SECONDS = 2
# Some models spend the same on any short sound. That is still more than a gateway's remark that it removed one.
_LEAST_TOKENS_FOR_PADDED_SOUND = 60


class Unmeasurable(Exception):
    """The server's counts say nothing about a prompt."""


@dataclass(frozen=True)
class SentPrompt:
    text: str
    #: How many pictures there are of each height and width.
    pictures: Counter[tuple[int, int]]
    sound_seconds: Sequence[float]


def has_too_few_tokens(request: Request, counted: int) -> bool:
    """Whether a count is well below what any model spends on a request's media."""
    least = 0.0
    for plan in map(plan_frames, request.visuals):
        least += len(plan.indices) * min(40, plan.height * plan.width / 2048)
    for start, end in map(plan_audio, request.sounds):
        least += 6 * (end - start)
    if not least:
        return False
    least_for_text = len(request.text) / 5
    return counted < least + _SLACK_TOKENS / 2 + least_for_text


class Meter:
    """One server's prices in tokens, for requests with one system message. It is thread-safe."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, int] = {}
        #: The fewest tokens that a piece of text has been measured to take.
        self._tokens_each_piece: float | None = None
        #: The size of the text that each long prompt's count came with. A cut gives many texts one count.
        self._text_sizes: dict[int, int] = {}
        self._is_steady = False
        self._unmeasurable: Unmeasurable | None = None
        self._lock = threading.Lock()

    def loss(self, prompt: SentPrompt, counted: int, count: CountTokens) -> str | None:
        """What the server did not read of a prompt, or None if it read all. Raises `Unmeasurable`."""
        text_may_be_cut = _SMALLEST_CONTEXT <= counted < len(prompt.text.encode())
        if not (prompt.pictures or prompt.sound_seconds or text_may_be_cut):
            return None
        with self._lock:
            if self._unmeasurable:
                raise Unmeasurable(*self._unmeasurable.args)
            try:
                return self._loss(prompt, counted, count)
            except Unmeasurable as reason:
                self._unmeasurable = reason
                raise

    def _loss(self, prompt: SentPrompt, counted: int, count: CountTokens) -> str | None:
        empty_tokens = self._measured(count)
        if empty_tokens == counted and len(prompt.text) > _SLACK_TOKENS:
            raise Unmeasurable("it reports the same number of tokens for any prompt")
        picture_tokens = [self._picture_tokens(size, number, count) for size, number in prompt.pictures.items()]
        if None in picture_tokens:
            return "it dropped the pictures"
        sound_tokens = self._sound_tokens(prompt, count) if prompt.sound_seconds else 0
        if sound_tokens is None:
            return "it dropped the sound"

        media_tokens = sum(tokens for tokens in picture_tokens if tokens) + sound_tokens
        media_pieces = prompt.pictures.total() + len(prompt.sound_seconds)
        slack_tokens = _SLACK_TOKENS + _SLACK_TOKENS_EACH_PIECE * media_pieces
        left_for_text = counted - empty_tokens - media_tokens + slack_tokens
        text_tokens = 0
        if left_for_text >= 0 and self._may_lack_text(prompt.text, counted, left_for_text):
            text_tokens = self._text_tokens(prompt.text, empty_tokens, count)
        if left_for_text >= text_tokens:
            return None
        self._check_steady(prompt, count)
        expected = round(empty_tokens + media_tokens + text_tokens)
        return f"it cut the prompt, and read {counted:,} of {expected:,} tokens or more"

    def _may_lack_text(self, text: str, counted: int, left_for_text: float) -> bool:
        """Whether a count is suspect enough to measure the text itself."""
        if counted < _SMALLEST_CONTEXT:
            return False
        size = len(_TEXT_PIECE.findall(text))
        first_size = self._text_sizes.setdefault(counted, size)
        is_repeated = abs(first_size - size) > _SLACK_TOKENS
        is_usual_context = _is_near_multiple(counted, 512) or _is_near_multiple(counted, 1000)
        is_low = self._tokens_each_piece is None or left_for_text < size * self._tokens_each_piece
        return is_repeated or is_usual_context or is_low

    def _picture_tokens(self, size: tuple[int, int], number: int, count: CountTokens) -> float | None:
        """The tokens of so many pictures of one size, or None if the server drops pictures."""
        with_none = self._measured(count)
        with_one = self._measured(count, (size,))
        if with_one - with_none <= _SLACK_TOKENS_EACH_PIECE:
            return None
        if number == 1:
            return with_one - with_none
        with_two = self._measured(count, (size, size))
        # Some models enlarge a picture that comes alone, which makes the step from one to two too small.
        average = (with_two - with_none) / 2
        step = max(with_two - with_one, average - _MOST_TOKENS_AROUND_PICTURES / 2)
        return with_two - with_none + (number - 2) * min(average, step)

    def _check_steady(self, prompt: SentPrompt, count: CountTokens) -> None:
        """A router may send each request to another provider, which counts pictures otherwise."""
        if not prompt.pictures or self._is_steady:
            return
        size = next(iter(prompt.pictures))
        counts = {count(".", [_grey_jpeg(*size, level=64)], None) for _ in range(_REPEATS)}
        if counts != {self._measured(count, (size,))}:
            raise Unmeasurable("it counts the same picture differently from one request to the next")
        self._is_steady = True

    def _measured(self, count: CountTokens, sizes: tuple[tuple[int, int], ...] = (), seconds: int = 0) -> int:
        """The count for a full stop, with pictures of these sizes and so many seconds of sound."""
        if (sizes, seconds) not in self._counts:
            pictures = [_grey_jpeg(*size, level=64 * number) for number, size in enumerate(sizes, 1)]
            sound = _tone(seconds) if seconds else None
            self._counts[sizes, seconds] = count(".", pictures, sound)
        return self._counts[sizes, seconds]

    def _sound_tokens(self, prompt: SentPrompt, count: CountTokens) -> float | None:
        """The tokens of a prompt's sound, or None if the server drops sound."""
        # A gateway may keep sound that comes alone, and strip it beside pictures.
        pictures: tuple[tuple[int, int], ...] = ()
        if prompt.pictures:
            size, number = prompt.pictures.most_common(1)[0]
            pictures = (size,) * min(2, number)
        with_none = self._measured(count, pictures)
        with_short = self._measured(count, pictures, _SOUND_SECONDS)
        with_long = self._measured(count, pictures, 2 * _SOUND_SECONDS)
        short_tokens = with_short - with_none
        added_tokens = with_long - with_short
        if added_tokens < _SOUND_SECONDS and short_tokens < _LEAST_TOKENS_FOR_PADDED_SOUND:
            return None
        tokens_per_second = max(0, added_tokens - 1) / _SOUND_SECONDS  # Rounding may have added one.
        return sum(short_tokens + tokens_per_second * (seconds - _SOUND_SECONDS) for seconds in prompt.sound_seconds)

    def _text_tokens(self, text: str, empty_tokens: int, count: CountTokens) -> int:
        """A text's own count. It goes in halves, which a cut spares, and backwards, so that it asks nothing."""
        backwards = " ".join(reversed(text.split(" ")))
        middle = len(backwards) // 2
        tokens = 0
        for half in (backwards[:middle], backwards[middle:]):
            tokens += count(half or ".", (), None) - empty_tokens
        rate = tokens / max(1, len(_TEXT_PIECE.findall(text)))
        self._tokens_each_piece = min(rate, self._tokens_each_piece or rate)
        # Words in another order may be tokenized a little differently.
        return round(tokens * 0.98)


def _is_near_multiple(number: int, step: int) -> bool:
    remainder = number % step
    return min(remainder, step - remainder) <= 4


@functools.lru_cache(maxsize=8)
def _grey_jpeg(height: int, width: int, *, level: int) -> bytes:
    from PIL import Image

    content = io.BytesIO()
    Image.new("RGB", (width, height), (level,) * 3).save(content, "JPEG")
    return content.getvalue()


def _tone(seconds: int) -> bytes:
    return encoding.as_wav(0.1 * np.sin(np.arange(seconds * SAMPLE_RATE) / 8))
