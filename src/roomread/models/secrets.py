"""Keeping keys out of what is shown and saved."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from roomread.errors import one_line

_HIDDEN = "[key]"

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|auth|secret)?(?:key|token)|secret|pass(?:word|wd|phrase)|auth(?:orization)?|credentials?"
    r"|bearer|cookie|sig|signature)$"
)
# The names that mean a credential and nothing else. `token` or `answer_key` may also be part of a prompt.
_CREDENTIAL_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|auth|secret|private|subscription)_?key|(?:api|access|auth|bearer|hf|hub|refresh|session)_?token"
    r"|secret|pass(?:word|wd|phrase)|authorization|credentials?|bearer|cookie)$"
)
# A key starts a word, which it also does after a Chinese character, an underscore or a written `\n`.
_WORD_START = r"(?:(?<![A-Za-z\d])|(?<=\\[nrt]))"
# The providers' keys. Errors and submissions are both searched with this.
_KEY = re.compile(_WORD_START + r"(?:sk-[\w-]{16,}|AIza[\w-]{20,}|hf_(?:oauth_|jwt_)?[A-Za-z\d]{20,})", re.ASCII)
# An error may also quote a key in part, or in a header. In a reply, ordinary words could look like that.
_QUOTED_IN_ERROR = re.compile(
    _WORD_START + r"sk-[\w*.-]{8,}|(?:(?<=Basic )|(?<=Bearer ))(?![A-Za-z][a-z]+\b)[\w+/.-]{8,}=*"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_URL_CREDENTIALS = re.compile(
    r"(?<=://)[^/@\s\"]+@|(?<=[?&])(?:[\w-]*(?:key|token|secret|sig))=[^&\s\"]*", re.IGNORECASE
)
# What people set for a server that wants no key: `anything`, `not needed`, `1234`.
_PLACEHOLDER = re.compile(r"[^\W\d_]{1,19}(?:[ '-][^\W\d_]{1,12})*|[\d.:-]{1,15}")
_SHORTEST_SECRET = 6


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
        for name, member in value.items():
            yield from secrets_in(member, is_secret=is_secret or by_name(str(name)), by_name=by_name)
    elif isinstance(value, list | tuple):
        for member in value:
            yield from secrets_in(member, is_secret=is_secret, by_name=by_name)
    elif is_secret:
        yield str(value)
        yield str(value).rpartition(" ")[2]  # without a scheme such as `Bearer`
    elif isinstance(value, str) and "://" in value:
        for password in _URL_PASSWORD.findall(value):
            yield unquote(password)
        query = dict(parse_qsl(value.partition("?")[2]))
        yield from secrets_in(query, by_name=by_name)


def without_url_credentials(text: str) -> str:
    """Remove logins, and keys in queries, from the addresses in a text."""
    return _URL_CREDENTIALS.sub("", text)


def without_keys(value: Any) -> Any:
    """A value of JSON in whose texts all that has the form of an API key is hidden."""
    if isinstance(value, Mapping):
        return {name: without_keys(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [without_keys(member) for member in value]
    if isinstance(value, str):
        return _KEY.sub(_HIDDEN, value)
    return value


def hidden_in_error(text: str, secrets: Iterable[str]) -> str:
    """Remove API keys from an error, since services and libraries quote them back."""
    text = _replace_secrets(text, secrets)
    text = _QUOTED_IN_ERROR.sub(_HIDDEN, text)
    return _KEY.sub(_HIDDEN, text)


def hidden_in_reply(text: str, secrets: Iterable[str]) -> str:
    """Remove API keys from a reply. Placeholder keys stay, since a model may say such words by chance."""
    real_secrets = [secret for secret in secrets if not _PLACEHOLDER.fullmatch(secret)]
    return _replace_secrets(text, real_secrets)


def harmless_error(error: BaseException | str, arguments: Mapping[str, Any] | None = None, limit: int = 300) -> str:
    """Describe an error from a user's own code, without any key from its arguments or the environment."""
    text = error if isinstance(error, str) else one_line(error, 100_000)
    text = hidden_in_error(text, secrets_in([arguments or {}, dict(os.environ)]))
    if len(text) > limit:
        return text[: limit - 3] + "..."
    return text


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[\W_]+", "_", name).lower()


def _replace_secrets(text: str, secrets: Iterable[str]) -> str:
    distinct = {secret.strip() for secret in secrets}
    # The longest go first, since one may contain another.
    for secret in sorted(distinct, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _HIDDEN)
            text = text.replace(quote(secret, safe=""), _HIDDEN)
    return text
