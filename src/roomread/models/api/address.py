"""Where a service is, and the keys that go with it and nowhere else."""

import base64
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from roomread.errors import InputError
from roomread.models.secrets import hidden, hidden_in_reply, secrets_in


@dataclass(frozen=True)
class Provider:
    prefix: str
    url: str
    key_variables: Sequence[str]
    url_variable: str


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
        name, *given = re.split(r"@(?=https?://)", spec.removeprefix(provider.prefix), maxsplit=1)
        form = f"Write it as {provider.prefix}NAME, or {provider.prefix}NAME@http://HOST:PORT/PATH."
        if not name or re.search(r"://|@.*[:?]|@localhost|@\d+\.\d+\.", name):
            raise InputError(f"The {provider.prefix} model has no name, or an address that is not http. {form}")
        try:
            url = urlsplit(next(iter(given), None) or os.environ.get(provider.url_variable) or provider.url)
            host, _ = url.hostname, url.port
        except ValueError:
            host = None
        if not host:
            raise InputError(f"The address of {provider.prefix}{name} cannot be read. {form}")
        if key_variable and not os.environ.get(key_variable):
            shown = key_variable if re.fullmatch(r"[A-Z][A-Z\d_]*", key_variable) else "that variable"
            raise InputError(f"api_key_env: {shown} is not set. Give the name of a variable that holds the key.")
        # The provider's own key goes to its own host, or to the one that the SDK's variable names beside it.
        if not key_variable and (not given or (url.scheme, host) == ("https", urlsplit(provider.url).hostname)):
            key_variable = next(filter(os.environ.get, provider.key_variables), provider.key_variables[0])
        login = (unquote(url.username), unquote(url.password or "")) if url.username else None
        bare = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        key = os.environ.get(key_variable or "", "").strip() or None
        return cls(provider, name, bare, dict(parse_qsl(url.query)), login, key, key_variable)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_providers(self) -> bool:
        return self.host == urlsplit(self.provider.url).hostname

    @property
    def name(self) -> str:
        name = f"{self.provider.prefix}{self.model}" + ("" if self.is_providers else f"@{self.url}")
        return hidden(self.hide_in_reply(name), ())

    def hide(self, text: str) -> str:
        """Remove API keys from an error, since services quote a wrong key back."""
        return hidden(text, [*self._keys(), *self.query.values(), *(self.login or ())])

    def hide_in_reply(self, text: str) -> str:
        return hidden_in_reply(text, self._keys())

    def _keys(self) -> list[str]:
        keys = [self.key, *(os.environ.get(name) for name in self.provider.key_variables), *secrets_in(self.query)]
        if self.login:
            keys += [self.login[1] or self.login[0], base64.b64encode(":".join(self.login).encode()).decode()]
        return [key for key in keys if key]
