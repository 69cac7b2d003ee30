"""Checking by a server's token counts that it read a whole prompt.

Servers cut a prompt to their context, and gateways strip parts that they do not know, both without an error. What a
picture or a second of sound costs differs between models, so a few tiny requests measure it.
"""

import functools
import io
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
        #: It starts above that of most texts, and falls to the lowest that has been measured.
        self._tokens_each_byte = 1 / 3
        self._lock = threading.Lock()

    def loss(self, prompt: SentPrompt, counted: int, count: Count) -> str | None:
        """What the server did not read of a prompt, or None if it read all. Raises `Unmeasurable`."""
        size = len(prompt.text.encode())
        if not (prompt.pictures or prompt.sound_seconds or _SMALLEST_CONTEXT <= counted < size):
            return None
        with self._lock:
            empty = self._measured(count)
            if empty == counted:
                raise Unmeasurable("it reports the same number of tokens for any prompt")
            media = 0.0
            for picture_size, number in prompt.pictures.items():
                shown = (picture_size,) * min(2, number)
                each = (self._measured(count, shown) - empty) / len(shown)
                if each <= _SLACK_TOKENS_EACH_PIECE:
                    return "it dropped the pictures"
                media += number * each
            if prompt.sound_seconds:
                sound = self._sound_tokens(prompt, count)
                if sound is None:
                    return "it dropped the sound"
                media += sound
            pieces = prompt.pictures.total() + len(prompt.sound_seconds)
            left_for_text = counted - empty - media + _SLACK_TOKENS + _SLACK_TOKENS_EACH_PIECE * pieces
            text = size * self._tokens_each_byte
            if 0 <= left_for_text < text:
                text = self._text_tokens(prompt.text, empty, count)
            if left_for_text >= text:
                return None
        return f"it cut the prompt, and read {counted:,} of about {round(empty + media + text):,} tokens"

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
        self._tokens_each_byte = min(self._tokens_each_byte, tokens / len(text.encode()))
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
