"""A cache that is bounded by bytes."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import cachetools

T = TypeVar("T")


class LRUCache:
    """A thread-safe LRU cache. An evicted value is still found while anything else holds a reference to it.

    A value larger than the limit is kept until the next one comes. With a limit of 0, nothing is cached.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._recent: cachetools.LRUCache[Hashable, Any] = cachetools.LRUCache(
            limit_bytes, getsizeof=lambda value: min(size_of(value), limit_bytes)
        )
        self._in_use: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            try:
                return self._recent[key]
            except KeyError:
                return self._in_use.get(key)

    def put(self, key: Hashable, value: T) -> T:
        if self._recent.maxsize:
            with self._lock:
                self._recent[key] = value
                with contextlib.suppress(TypeError):  # Text and bytes cannot be referred to weakly.
                    self._in_use[key] = value
        return value

    def get_or_make(self, key: Hashable, make: Callable[[], T]) -> T:
        cached = self.get(key)
        return self.put(key, make()) if cached is None else cached


def size_of(value: Any) -> int:
    """The bytes of the arrays and the text in a nested value."""
    if isinstance(value, bytes | str):
        return len(value)
    if isinstance(value, Mapping):
        return sum(map(size_of, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(size_of, value))
    return int(getattr(value, "nbytes", 0))
