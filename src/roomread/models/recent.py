"""A cache that holds one clip's worth."""

from collections.abc import Callable
from typing import Any


class Recent:
    """Values by key, of which only those used since the last `forget_unused` stay."""

    def __init__(self) -> None:
        self._earlier: dict[Any, Any] = {}
        self._used: dict[Any, Any] = {}

    def __contains__(self, key: Any) -> bool:
        return key in self._used or key in self._earlier

    def get(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._used:
            self._used[key] = self._earlier.pop(key) if key in self._earlier else make()
        return self._used[key]

    def forget_unused(self) -> None:
        self._earlier, self._used = self._used, {}
