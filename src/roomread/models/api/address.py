"""Where a service is, and the keys that go with it and nowhere else."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from roomread.errors import InputError

_LOOKS_LIKE_KEY = re.compile(r"\b(?:sk-[\w*.-]{8,}|AIza[\w-]{20,}|hf_\w{20,})")
_HIDDEN = "[key]"


@dataclass(frozen=True)
class Provider:
    prefix: str
    url: str
    key_variables: Sequence[str]
    url_variable: str


@dataclass(frozen=True)
class Address:
    """What `PROVIDER:NAME[@BASE_URL]` says. Its `repr` holds no key."""

    provider: Provider
    model: str
    #: Without a user, a password or a query.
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
        return self.hide(f"{self.provider.prefix}{self.model}" + ("" if self.is_providers else f"@{self.url}"))

    def hide(self, text: str, *, lookalikes: bool = True) -> str:
        """Text without any key: services quote a wrong one back."""
        ambient = (os.environ.get(name) for name in self.provider.key_variables)
        secrets = {each for each in (self.key, *ambient, *self.query.values(), *(self.login or ())) if each}
        # A short one, such as a server's placeholder, would match ordinary words.
        for secret in sorted((each for each in secrets if len(each) >= 6), key=len, reverse=True):
            text = text.replace(secret, _HIDDEN).replace(quote(secret, safe=""), _HIDDEN)
        return _LOOKS_LIKE_KEY.sub(_HIDDEN, text) if lookalikes else text
