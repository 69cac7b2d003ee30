"""Reading a chat completion, whole or streamed. A server may send JSON of any shape."""

import json
from collections.abc import Iterable
from typing import Any

from roomread.models.api import errors
from roomread.models.api.json_values import member, model_version, token_count
from roomread.request import Reply, Request

_LENGTH_REASONS = ("length", "model_length", "max_tokens", "MAX_TOKENS")
# Stands for the finish reason of a stream that gave none.
_BROKE_OFF = "broke off"


class Completion:
    def __init__(self, body: Any) -> None:
        self._body = body
        self._message = member(body, "choices", 0, "message")
        self._finish_reason = str(member(body, "choices", 0, "finish_reason"))
        self._text = _text_of(member(self._message, "content"))
        self._is_cut = self._finish_reason in _LENGTH_REASONS

    @classmethod
    def from_stream(cls, chunks: Iterable[Any]) -> "Completion":
        texts = []
        refusal = ""
        has_thoughts = False
        finish_reason = _BROKE_OFF
        usage = None
        model = None
        for chunk in chunks:
            delta = member(chunk, "choices", 0, "delta")
            texts.append(_text_of(member(delta, "content")) or "")
            refusal += member(delta, "refusal") or ""
            has_thoughts = has_thoughts or _has_thoughts(delta)
            finish_reason = member(chunk, "choices", 0, "finish_reason") or finish_reason
            usage = member(chunk, "usage") or usage
            model = member(chunk, "model") or model
        message = {"content": "".join(texts), "refusal": refusal, "reasoning": has_thoughts}
        return cls({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage, "model": model})

    @property
    def shows_thinking_apart(self) -> bool:
        """Whether the model spent tokens on reasoning outside the reply's text."""
        if self._refusal:
            return False
        reasoning_tokens = self._tokens("completion_tokens_details", "reasoning_tokens")
        return bool(reasoning_tokens) or _has_thoughts(self._message) or self._is_cut_before_text

    def reply(self, request: Request) -> Reply:
        """Raises a `RequestError` if it holds no reply."""
        usage = self._usage(request)
        if self._refusal:
            raise errors.Blocked(self._refusal, usage)
        text = "" if self._is_cut_before_text else self._text
        if text is None or self._finish_reason == "error":
            shown = json.dumps(self._body, default=str)[:2000]
            raise errors.RetryableError(f"its reply holds no message: {shown}", usage=usage)
        if self._finish_reason == _BROKE_OFF:
            raise errors.RetryableError("its stream ended before the reply did", usage=usage)
        version = model_version(member(self._body, "model"))
        return Reply(request.key, text, usage=usage, ending="length" if self._is_cut else "stop", model_version=version)

    @property
    def _refusal(self) -> str | None:
        refusal = member(self._message, "refusal")
        if refusal:
            return str(refusal)
        return self._finish_reason if self._finish_reason.startswith("content_filter") else None

    @property
    def _is_cut_before_text(self) -> bool:
        return self._is_cut and not (self._text or "").strip()

    def _usage(self, request: Request) -> dict[str, int]:
        counts = {
            "input_tokens": self._tokens("prompt_tokens"),
            "output_tokens": self._tokens("completion_tokens"),
            "cached_tokens": self._tokens("prompt_tokens_details", "cached_tokens"),
            "reasoning_tokens": self._tokens("completion_tokens_details", "reasoning_tokens"),
        }
        usage = {name: tokens for name, tokens in counts.items() if tokens}
        # A count of zero is kept here, since it shows that the sound was dropped.
        audio_tokens = member(self._body, "usage", "prompt_tokens_details", "audio_tokens")
        if request.sounds and isinstance(audio_tokens, int):
            usage["audio_tokens"] = token_count(audio_tokens)
        return usage

    def _tokens(self, *path: str) -> int:
        return token_count(member(self._body, "usage", *path))


def _text_of(content: Any) -> str | None:
    """Content is a text, or a list of parts, of which some may be thoughts."""
    if isinstance(content, list):
        return "".join(str(member(piece, "text")) for piece in content if member(piece, "type") == "text")
    return content if isinstance(content, str) else None


def _has_thoughts(message: Any) -> bool:
    if member(message, "reasoning_content") or member(message, "reasoning"):
        return True
    content = member(message, "content")
    return isinstance(content, list) and any(member(piece, "type") == "thinking" for piece in content)
