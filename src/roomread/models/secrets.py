"""Keeping keys out of what is shown and saved."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from roomread.errors import one_line

HIDDEN = "[key]"

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|auth|secret)?(?:key|token)|secret|pass(?:word|wd|phrase)|auth(?:orization)?|credentials?"
    r"|bearer|cookie|sig|signature)$"
)
# The names that mean a credential and nothing else. `token` or `answer_key` may also be part of a prompt.
_CREDENTIAL_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|auth|secret|private|subscription)_?key|(?:api|access|auth|bearer|hf|hub|refresh|session)_?token"
    r"|secret|pass(?:word|wd|phrase)|authorization|credentials?|bearer|cookie)$"
)
# A key starts a word, which it also does after a Chinese character, an underscore or a written `\\n`.
_STARTS = r"(?:(?<![A-Za-z\d])|(?<=\\[nrt]))"
_KEY = re.compile(_STARTS + r"(?:sk-[\w-]{16,}|AIza[\w-]{20,}|hf_[A-Za-z\d]{20,})", re.ASCII)
# An error may quote a key in part, or in a header.
_LOOKS_LIKE_KEY = re.compile(
    _STARTS + r"(?:sk-[\w*.-]{8,}|AIza[\w-]{20,}|hf_\w{20,})"
    r"|(?:(?<=Basic )|(?<=Bearer ))(?![A-Za-z][a-z]+\b)[\w+/.-]{8,}=*"
)
# What people set for a server that wants no key: `anything`, `not needed`, `1234`.
_PLACEHOLDER = re.compile(r"[^\W\d_]{1,19}(?:[ '-][^\W\d_]{1,12})*|[\d.:-]{1,15}")
_SHORTEST = 6


def is_secret_name(name: str) -> bool:
    """Whether a name may be a secret's: `api_key`, `token` and `answer_token` may, and `max_tokens` may not."""
    return bool(_SECRET_NAME.search(_in_snake_case(name))) or is_credential_name(name)


def is_credential_name(name: str) -> bool:
    """Whether a name is surely a credential's, as `api_key`, `X-Api-Key` and `accessToken` are."""
    return bool(_CREDENTIAL_NAME.search(_in_snake_case(name)))


def secrets_in(
    value: Any, *, is_secret: bool = False, by_name: Callable[[str], bool] = is_secret_name
) -> Iterator[str]:
    """The keys among some arguments, at any depth and in addresses too."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from secrets_in(each, is_secret=is_secret or by_name(str(name)), by_name=by_name)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each, is_secret=is_secret, by_name=by_name)
    elif is_secret:
        yield from (str(value), str(value).rpartition(" ")[2])
    elif isinstance(value, str) and "://" in value:
        yield from map(unquote, re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value))
        yield from secrets_in(dict(parse_qsl(value.partition("?")[2])), by_name=by_name)


def without_keys(value: Any) -> Any:
    """A value of JSON in whose texts all that has the form of an API key is hidden."""
    if isinstance(value, Mapping):
        return {name: without_keys(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_keys(item) for item in value]
    return _KEY.sub(HIDDEN, value) if isinstance(value, str) else value


def hidden(text: str, secrets: Iterable[str]) -> str:
    """Remove API keys from an error, since services and libraries quote them back."""
    return _LOOKS_LIKE_KEY.sub(HIDDEN, _replaced(text, secrets))


def hidden_in_reply(text: str, secrets: Iterable[str]) -> str:
    """Remove API keys from a reply. Placeholder keys stay, since a model may say such words by chance."""
    return _replaced(text, (each for each in secrets if not _PLACEHOLDER.fullmatch(each)))


def harmless_error(error: BaseException | str, arguments: Mapping[str, Any] | None = None, limit: int = 300) -> str:
    """Describe an error from a user's own code, without any key from its arguments or the environment."""
    text = error if isinstance(error, str) else one_line(error, 100_000)
    text = hidden(text, secrets_in([arguments or {}, dict(os.environ)]))
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[\W_]+", "_", name).lower()


def _replaced(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted({each.strip() for each in secrets if len(each.strip()) >= _SHORTEST}, key=len, reverse=True):
        text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
    return text
