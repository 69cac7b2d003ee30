"""Limiting the number of requests in flight to what a service accepts."""

import contextlib
import threading
import time
from collections.abc import Iterator


class Stopped(Exception):
    """The run has ended while this request waited for a permit."""


class RateLimiter:
    """The limit is halved when the service is overloaded, and grows back by one for each full round that succeeds."""

    def __init__(self, most: int) -> None:
        self.most, self.limit = most, float(most)
        self._in_flight, self._not_before, self._halved_at, self._is_stopped = 0, 0.0, 0.0, False
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def permit(self, after_seconds: float = 0.0) -> Iterator[float]:
        """Wait for a free permit, and yield the time at which it was granted."""
        earliest = time.monotonic() + after_seconds
        with self._changed:
            while not self._is_stopped:
                wait = max(earliest, self._not_before) - time.monotonic()
                if wait <= 0 and self._in_flight < int(self.limit):
                    break
                self._changed.wait(wait if wait > 0 else None)
            if self._is_stopped:
                raise Stopped
            self._in_flight += 1
        try:
            yield time.monotonic()
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def succeeded(self) -> None:
        with self._changed:
            self.limit = min(self.most, self.limit + 1 / self.limit)

    def overloaded(self, sent_at: float, delay_seconds: float) -> None:
        """Halve the limit, unless the request was sent before the last halving."""
        with self._changed:
            self._not_before = max(self._not_before, time.monotonic() + delay_seconds)
            if sent_at > self._halved_at:
                self.limit, self._halved_at = max(1.0, self.limit / 2), time.monotonic()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
