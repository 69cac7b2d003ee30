"""A cache that is bounded by bytes."""

import contextlib
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


class LRUCache:
    """An LRU cache. An evicted value is still found while anything else holds a reference to it.

    It is thread-safe. With a limit of 0, it caches nothing.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._limit, self._bytes = limit_bytes, 0
        self._held: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._alive: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._held:
                return self._alive.get(key)
            self._held.move_to_end(key)
            return self._held[key][0]

    def put(self, key: Hashable, value: T) -> T:
        if self._limit:
            with self._lock:
                with contextlib.suppress(TypeError):  # Text and bytes cannot be referred to weakly.
                    self._alive[key] = value
                self._bytes += (size := size_of(value)) - self._held.pop(key, (None, 0))[1]
                self._held[key] = (value, size)
                while self._bytes > self._limit and len(self._held) > 1:
                    self._bytes -= self._held.popitem(last=False)[1][1]
        return value

    def get_or_make(self, key: Hashable, make: Callable[[], T]) -> T:
        found = self.get(key)
        return self.put(key, make()) if found is None else found


def size_of(value: Any) -> int:
    """The bytes of the arrays and the text in a nested value."""
    if isinstance(value, bytes | str):
        return len(value)
    if isinstance(value, Mapping | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, Mapping) else value))
    return int(getattr(value, "nbytes", 0))
