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
Count = Callable[[str, Sequence[bytes], bytes | None], int]

# No server's context is so small that it would cut a text to fewer tokens.
_SMALLEST_CONTEXT = 500
# Pieces can be tokenized differently where they meet.
_SLACK_TOKENS, _SLACK_TOKENS_EACH_PIECE = 16, 2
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
    return bool(least) and counted < least + _SLACK_TOKENS / 2 + len(request.text) / 5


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

    def loss(self, prompt: SentPrompt, counted: int, count: Count) -> str | None:
        """What the server did not read of a prompt, or None if it read all. Raises `Unmeasurable`."""
        if not (prompt.pictures or prompt.sound_seconds or _SMALLEST_CONTEXT <= counted < len(prompt.text.encode())):
            return None
        with self._lock:
            if self._unmeasurable:
                raise Unmeasurable(*self._unmeasurable.args)
            try:
                return self._loss(prompt, counted, count)
            except Unmeasurable as reason:
                self._unmeasurable = reason
                raise

    def _loss(self, prompt: SentPrompt, counted: int, count: Count) -> str | None:
        empty = self._measured(count)
        if empty == counted and len(prompt.text) > _SLACK_TOKENS:
            raise Unmeasurable("it reports the same number of tokens for any prompt")
        pictures = [self._picture_tokens(size, number, count) for size, number in prompt.pictures.items()]
        if None in pictures:
            return "it dropped the pictures"
        sound = self._sound_tokens(prompt, count) if prompt.sound_seconds else 0
        if sound is None:
            return "it dropped the sound"
        media = sum(filter(None, pictures)) + sound
        pieces = prompt.pictures.total() + len(prompt.sound_seconds)
        left_for_text = counted - empty - media + _SLACK_TOKENS + _SLACK_TOKENS_EACH_PIECE * pieces
        text = 0
        if left_for_text >= 0 and self._may_lack_text(prompt.text, counted, left_for_text):
            text = self._text_tokens(prompt.text, empty, count)
        if left_for_text >= text:
            return None
        self._check_steady(prompt, count)
        return f"it cut the prompt, and read {counted:,} of {round(empty + media + text):,} tokens or more"

    def _may_lack_text(self, text: str, counted: int, left_for_text: float) -> bool:
        """Whether a count is suspect enough to measure the text itself."""
        if counted < _SMALLEST_CONTEXT:
            return False
        size = len(_TEXT_PIECE.findall(text))
        is_repeated = abs(self._text_sizes.setdefault(counted, size) - size) > _SLACK_TOKENS
        is_usual_context = any(min(counted % step, -counted % step) <= 4 for step in (512, 1000))
        is_low = self._tokens_each_piece is None or left_for_text < size * self._tokens_each_piece
        return is_repeated or is_usual_context or is_low

    def _picture_tokens(self, size: tuple[int, int], number: int, count: Count) -> float | None:
        empty, one = self._measured(count), self._measured(count, (size,))
        if one - empty <= _SLACK_TOKENS_EACH_PIECE:
            return None
        if number == 1:
            return one - empty
        two = self._measured(count, (size, size))
        # Some models enlarge a picture that comes alone, which makes the step from one to two too small.
        average = (two - empty) / 2
        each = min(average, max(two - one, average - _MOST_TOKENS_AROUND_PICTURES / 2))
        return two - empty + (number - 2) * each

    def _check_steady(self, prompt: SentPrompt, count: Count) -> None:
        """A router may send each request to another provider, which counts pictures otherwise."""
        if prompt.pictures and not self._is_steady:
            size = next(iter(prompt.pictures))
            counts = {count(".", [_grey_jpeg(*size, level=64)], None) for _ in range(_REPEATS)}
            if counts != {self._measured(count, (size,))}:
                raise Unmeasurable("it counts the same picture differently from one request to the next")
            self._is_steady = True

    def _measured(self, count: Count, sizes: tuple[tuple[int, int], ...] = (), seconds: int = 0) -> int:
        if (sizes, seconds) not in self._counts:
            pictures = [_grey_jpeg(*size, level=64 * number) for number, size in enumerate(sizes, 1)]
            self._counts[sizes, seconds] = count(".", pictures, _tone(seconds) if seconds else None)
        return self._counts[sizes, seconds]

    def _sound_tokens(self, prompt: SentPrompt, count: Count) -> float | None:
        # A gateway may keep sound that comes alone, and strip it beside pictures.
        beside = tuple(size for size, number in prompt.pictures.most_common(1) for _ in range(min(2, number)))
        silent, short, long = (self._measured(count, beside, _SOUND_SECONDS * times) for times in range(3))
        if long - short < _SOUND_SECONDS and short - silent < _LEAST_TOKENS_FOR_PADDED_SOUND:
            return None
        each_second = max(0, long - short - 1) / _SOUND_SECONDS  # Rounding may have added one.
        return sum(short - silent + each_second * (seconds - _SOUND_SECONDS) for seconds in prompt.sound_seconds)

    def _text_tokens(self, text: str, empty: int, count: Count) -> int:
        """A text's own count. It goes in halves, which a cut spares, and backwards, so that it asks nothing."""
        backwards = " ".join(reversed(text.split(" ")))
        middle = len(backwards) // 2
        tokens = sum(count(half or ".", (), None) - empty for half in (backwards[:middle], backwards[middle:]))
        rate = tokens / max(1, len(_TEXT_PIECE.findall(text)))
        self._tokens_each_piece = min(rate, self._tokens_each_piece or rate)
        # Words in another order may be tokenized a little differently.
        return round(tokens * 0.98)


@functools.lru_cache(maxsize=8)
def _grey_jpeg(height: int, width: int, *, level: int) -> bytes:
    from PIL import Image

    content = io.BytesIO()
    Image.new("RGB", (width, height), (level,) * 3).save(content, "JPEG")
    return content.getvalue()


def _tone(seconds: int) -> bytes:
    return encoding.as_wav(0.1 * np.sin(np.arange(seconds * SAMPLE_RATE) / 8))
