"""The errors of a request to a service, by what can be done about them."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

_FEWER_FRAMES = "use fewer --frames, or a lower --set max_pixels"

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
        self.delay_seconds = delay_seconds
        self.is_overload = is_overload


class Unreachable(RetryableError):
    """Nothing answers at the address."""


class Blocked(RequestError):
    """The provider will not answer this."""


class PartlyRead(RequestError):
    """The server answered without reading all of the prompt."""

    def __init__(self, loss: str, usage: Mapping[str, int] | None = None) -> None:
        super().__init__(
            f"by the server's token counts, {loss}. Raise its context or use another server, or {_FEWER_FRAMES} or "
            "other --inputs. If it only counts wrongly, give the argument check_usage=false",
            usage,
        )


class Forbidden(RequestError):
    """Either this request is not allowed, or none is."""


class AboveRateLimit(RequestError):
    """This request alone has more tokens than the account may send in a minute."""


class Fatal(RequestError):
    """No other request can succeed either."""


def from_transport(cause: BaseException, message: str) -> RetryableError:
    """The error for a failure below HTTP. The SDKs' transports differ, so a refused connection is known by its name."""
    if "Connect" in type(cause).__name__:
        return Unreachable(message)
    return RetryableError(message)


def from_status(status: int, headers: Mapping[str, str], body: Any, key_remedy: str) -> RequestError:
    """The error for an HTTP status. `body` may be JSON of any shape, or text."""
    body_text = json.dumps(body, default=str)
    message = f"HTTP {status}: {_message_in(body)}"
    if status == 401 or _BAD_KEY.search(body_text):
        return Fatal(f"{message}\n{key_remedy}")
    if status == 403:
        return Blocked(message) if _MODERATED.search(body_text) else Forbidden(message)
    if _ABOVE_RATE_LIMIT.search(message):
        return AboveRateLimit(f"{message} ({_FEWER_FRAMES}, or an account with a higher limit)")
    if status not in (408, 429) and _NO_SUCH_INPUT.search(message):
        return Fatal(
            f"{message}\nThe model does not take one of the inputs. Give --inputs without it; "
            "--asr openai/whisper-small puts a transcript in place of the sound."
        )
    if status == 402 or _SPENT.search(body_text):
        return Fatal(f"{message}\nThe quota is spent. Run the same command again when there is more.")
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(body_text):
        return Fatal(f"{message}\nCheck the model's name and the address; an OpenAI-style one usually ends in /v1.")
    if _BLOCKED.search(body_text) and not _FILTER_IS_DOWN.search(body_text):
        return Blocked(message)
    if _should_retry(status, headers):
        return RetryableError(message, _delay_seconds(headers, body_text), is_overload=status in (429, 503, 529))
    if status == 413 or _TOO_LARGE.search(message):
        return RequestError(f"{message} ({_FEWER_FRAMES})")
    return RequestError(message)


def _message_in(body: Any) -> str:
    error = body[0] if isinstance(body, list) and body else body
    if isinstance(error, dict):
        error = error.get("error", error)
    if isinstance(error, dict):
        error = error.get("message") or error.get("detail")
    return " ".join(str(error or "no message").split())


def _should_retry(status: int, headers: Mapping[str, str]) -> bool:
    advice = headers.get("x-should-retry")
    if advice in ("true", "false"):
        return advice == "true"
    return status in (408, 409, 429) or status >= 500


def _delay_seconds(headers: Mapping[str, str], body_text: str) -> float | None:
    """The delay that a service asks for. OpenAI gives it in a header, as a number or a date, and Gemini in the body."""
    in_body = re.search(r'"retry_?[Dd]elay": "([\d.]+)s"', body_text)
    texts_and_units = [
        (headers.get("retry-after-ms"), 1e-3),
        (headers.get("retry-after"), 1),
        (in_body[1] if in_body else None, 1),
    ]
    for text, unit_seconds in texts_and_units:
        if not text:
            continue
        if re.fullmatch(r"\d+(?:\.\d+)?", text):
            return float(text) * unit_seconds
        date = email.utils.parsedate_tz(text)
        if date:
            return max(0.0, email.utils.mktime_tz(date) - time.time())
    return None
