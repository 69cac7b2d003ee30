"""Where a model's time goes, and how much work it does."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

#: `seconds` and `counts`, each by name. It is what run.json holds.
Totals = dict[str, dict[str, Any]]


class Profile:
    """Thread-safe timings and counts. Time in a nested timing counts only for the inner one."""

    def __init__(self) -> None:
        self._totals: Totals = {"seconds": defaultdict(float), "counts": defaultdict(int)}
        self._lock = threading.Lock()
        self._thread = threading.local()

    def count(self, **amounts: int) -> None:
        self.add({"counts": amounts})

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        outer, self._thread.inner = getattr(self._thread, "inner", 0.0), 0.0
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - start
            self.add({"seconds": {name: seconds - self._thread.inner}})
            self._thread.inner = outer + seconds

    def add(self, totals: Mapping[str, Any]) -> None:
        with self._lock:
            for kind, own in self._totals.items():
                for name, amount in totals.get(kind, {}).items():
                    own[name] += amount

    def totals(self, since: Totals | None = None) -> Totals:
        """The totals so far, or those since an earlier result. Zeros are left out."""
        with self._lock:
            return {
                kind: {
                    name: more
                    for name, amount in own.items()
                    if (more := round(amount - (since[kind].get(name, 0) if since else 0), 4))
                }
                for kind, own in self._totals.items()
            }
