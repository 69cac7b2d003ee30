"""The errors of a request to a service, by what can be done about them."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

FEWER_FRAMES = "use fewer --frames, or a lower --set max_pixels"

# A gateway such as LiteLLM replaces the provider's code with the status, and keeps the cause only in its message.
_BLOCKED = re.compile(
    r"invalid_prompt|content_?policy_?violation|content_filter|content management policy|ResponsibleAIPolicyViolation"
    r"|data_?inspection_?failed|violated guardrail|PROHIBITED_CONTENT",
    re.IGNORECASE,
)
_FILTER_IS_DOWN = re.compile(r"content_filter_error")
_BAD_KEY = re.compile(r"API key (?:not valid|expired)|API_KEY_INVALID|invalid_api_key")
_NO_MODEL = re.compile(r"model_not_found|model .{0,80}(?:does not exist|not found)|is pinned to", re.IGNORECASE)
_SPENT = re.compile(r"insufficient_quota|billing_hard_limit|PerDay")
_MODERATED = re.compile(r"moderat|flagged|guardrail|content.(?:policy|filter)|safety", re.IGNORECASE)
_ABOVE_RATE_LIMIT = re.compile(r"request too large for .*tokens per min", re.IGNORECASE)
_NO_SUCH_INPUT = re.compile(
    r"either text or image_url|image_url is only supported|not a multimodal model|at most 0 \w+"
    r"|(?:does not|doesn't|no endpoints found that) support (?:input.)?(?:audio|image|video)(?: inputs?|s)?\W*$"
    r"|(?:audio|image|video) input (?:modality )?is not (?:supported|enabled)",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"context.{0,20}(?:length|window)|too (?:large|long|many)|at most \d+|exceeds", re.IGNORECASE)


class RequestError(Exception):
    """This request has failed, and asking again at once would not help."""

    def __init__(self, message: str, usage: Mapping[str, int] | None = None) -> None:
        super().__init__(message)
        self.usage = usage or {}


class RetryableError(RequestError):
    """The request should be retried, after the service's own delay if it gives one."""

    def __init__(
        self,
        message: str,
        delay_seconds: float | None = None,
        *,
        is_overload: bool = False,
        usage: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(message, usage)
        self.delay_seconds, self.is_overload = delay_seconds, is_overload


class Unreachable(RetryableError):
    """Nothing answers at the address."""


class Blocked(RequestError):
    """The provider will not answer this."""


class PartlyRead(RequestError):
    """The server answered without reading all of the prompt."""

    def __init__(self, loss: str, usage: Mapping[str, int] | None = None) -> None:
        super().__init__(
            f"by the server's token counts, {loss}. Raise its context or use another server, or {FEWER_FRAMES} or "
            "other --inputs. If it only counts wrongly, give the argument check_usage=false",
            usage,
        )


class Forbidden(RequestError):
    """Either this request is not allowed, or none is."""


class AboveRateLimit(RequestError):
    """This request alone has more tokens than the account may send in a minute."""


class Fatal(RequestError):
    """No other request can succeed either."""


def from_status(status: int, headers: Mapping[str, str], body: Any, key_remedy: str) -> RequestError:
    """The error for an HTTP status. `body` may be JSON of any shape, or text."""
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error", error) if isinstance(error, dict) else error
    said = (error.get("message") or error.get("detail")) if isinstance(error, dict) else error
    whole = json.dumps(body, default=str)
    message = f"HTTP {status}: {' '.join(str(said or 'no message').split())}"
    if status == 401 or _BAD_KEY.search(whole):
        return Fatal(f"{message}\n{key_remedy}")
    if status == 403:
        return Blocked(message) if _MODERATED.search(whole) else Forbidden(message)
    if _ABOVE_RATE_LIMIT.search(message):
        return AboveRateLimit(f"{message} ({FEWER_FRAMES}, or an account with a higher limit)")
    if status not in (408, 429) and _NO_SUCH_INPUT.search(message):
        return Fatal(
            f"{message}\nThe model does not take one of the inputs. Give --inputs without it; "
            "--asr openai/whisper-small puts a transcript in place of the sound."
        )
    if status == 402 or _SPENT.search(whole):
        return Fatal(f"{message}\nThe quota is spent. Run the same command again when there is more.")
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(whole):
        return Fatal(f"{message}\nCheck the model's name and the address; an OpenAI-style one usually ends in /v1.")
    if _BLOCKED.search(whole) and not _FILTER_IS_DOWN.search(whole):
        return Blocked(message)
    delay, advice = _delay_seconds(headers, whole), headers.get("x-should-retry")
    if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
        return RetryableError(message, delay, is_overload=status in (429, 503, 529))
    too_large = status == 413 or _TOO_LARGE.search(message)
    return RequestError(message + (f" ({FEWER_FRAMES})" if too_large else ""))


def _delay_seconds(headers: Mapping[str, str], body: str) -> float | None:
    """The delay that a service asks for. OpenAI gives it in one of three headers, and Gemini in the body."""
    in_body = re.search(r'"retry_?[Dd]elay": "([\d.]+)s"', body)
    for text, unit in (
        (headers.get("retry-after-ms"), 1e-3),
        (headers.get("retry-after"), 1),
        (in_body and in_body[1], 1),
    ):
        if text and re.fullmatch(r"\d+(?:\.\d+)?", text):
            return float(text) * unit
        if text and (date := email.utils.parsedate_tz(text)):
            return max(0.0, email.utils.mktime_tz(date) - time.time())
    return None
