"""Where a service is, and the keys that go with it and nowhere else."""

import base64
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from roomread.errors import InputError
from roomread.models.secrets import hidden_in_error, hidden_in_reply, secrets_in


@dataclass(frozen=True)
class Provider:
    prefix: str
    url: str
    key_variables: Sequence[str]
    url_variable: str

    @property
    def host(self) -> str | None:
        return urlsplit(self.url).hostname

    def key_variable_in_use(self) -> str:
        """The first of its key variables that is set, or else the first of all."""
        for name in self.key_variables:
            if os.environ.get(name):
                return name
        return self.key_variables[0]


@dataclass(frozen=True)
class Address:
    """A parsed `PROVIDER:NAME[@BASE_URL]`. Its `repr` never shows the key."""

    provider: Provider
    model: str
    #: The base URL, without a user, a password or a query.
    url: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    key: str | None = field(repr=False)
    #: The variable that the key is read from, if any is.
    key_variable: str | None

    @classmethod
    def parse(cls, provider: Provider, spec: str, key_variable: str | None) -> "Address":
        model, given_url = _split_spec(provider, spec)
        url = _parse_url(given_url or os.environ.get(provider.url_variable) or provider.url)
        if url is None:
            raise InputError(f"The address of {provider.prefix}{model} cannot be read. {_spec_remedy(provider)}")
        is_official = url.scheme == "https" and url.hostname == provider.host
        if key_variable:
            _check_is_set(key_variable)
        elif is_official or not given_url:
            # The provider's own key goes to its own host, or to the one that the SDK's variable names beside it.
            key_variable = provider.key_variable_in_use()
        host_and_port = url.netloc.rpartition("@")[2]
        return cls(
            provider=provider,
            model=model,
            url=f"{url.scheme}://{host_and_port}{url.path.rstrip('/')}",
            query=dict(parse_qsl(url.query)),
            login=(unquote(url.username), unquote(url.password or "")) if url.username else None,
            key=os.environ.get(key_variable or "", "").strip() or None,
            key_variable=key_variable,
        )

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_official(self) -> bool:
        """Whether the host is the provider's own, and not another server that speaks its API."""
        return self.host == self.provider.host

    @property
    def name(self) -> str:
        name = f"{self.provider.prefix}{self.model}"
        if not self.is_official:
            name += f"@{self.url}"
        return hidden_in_error(self.hide_in_reply(name), ())

    def hide_in_error(self, text: str) -> str:
        """Remove API keys from an error, since services quote a wrong key back."""
        return hidden_in_error(text, [*self._keys(), *self.query.values(), *(self.login or ())])

    def hide_in_reply(self, text: str) -> str:
        return hidden_in_reply(text, self._keys())

    def _keys(self) -> list[str]:
        keys = [self.key, *secrets_in(self.query)]
        keys += [os.environ.get(name) for name in self.provider.key_variables]
        if self.login:
            user, password = self.login
            keys.append(password or user)
            keys.append(base64.b64encode(f"{user}:{password}".encode()).decode())
        return [key for key in keys if key]


def _split_spec(provider: Provider, spec: str) -> tuple[str, str | None]:
    """The model's name, and the base URL if the spec has one."""
    model, *urls = re.split(r"@(?=https?://)", spec.removeprefix(provider.prefix), maxsplit=1)
    holds_address = re.search(r"://|@.*[:?]|@localhost|@\d+\.\d+\.", model)
    if not model or holds_address:
        raise InputError(
            f"The {provider.prefix} model has no name, or an address that is not http. {_spec_remedy(provider)}"
        )
    return model, urls[0] if urls else None


def _spec_remedy(provider: Provider) -> str:
    return f"Write it as {provider.prefix}NAME, or {provider.prefix}NAME@http://HOST:PORT/PATH."


def _parse_url(text: str) -> SplitResult | None:
    try:
        url = urlsplit(text)
        _ = url.port  # Reading the port checks it.
    except ValueError:
        return None
    return url if url.hostname else None


def _check_is_set(key_variable: str) -> None:
    if not os.environ.get(key_variable):
        # What does not look like a variable's name may be the key itself.
        shown = key_variable if re.fullmatch(r"[A-Z][A-Z\d_]*", key_variable) else "that variable"
        raise InputError(f"api_key_env: {shown} is not set. Give the name of a variable that holds the key.")
