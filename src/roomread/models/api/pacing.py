"""Limiting the number of requests in flight to what a service accepts."""

import contextlib
import threading
import time
from collections.abc import Iterator


class Stopped(Exception):
    """The run has ended while this request waited."""


class RateLimiter:
    """The limit is halved when the service is overloaded, and grows back by one for each full round that succeeds."""

    def __init__(self, most: int) -> None:
        self.limit = float(most)
        self._most = most
        self._in_flight = 0
        self._paused_until = 0.0
        self._halved_at = 0.0
        self._stopped = threading.Event()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def permit(self) -> Iterator[None]:
        """Wait for a free permit, and hold it within the block. Raises `Stopped`."""
        with self._changed:
            self._wait_for_turn()
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def sleep(self, seconds: float) -> None:
        """Like `time.sleep`, but raises `Stopped` as soon as the run ends."""
        if self._stopped.wait(seconds):
            raise Stopped

    def succeeded(self) -> None:
        with self._changed:
            self.limit = min(self._most, self.limit + 1 / self.limit)

    def overloaded(self, sent_at: float, delay_seconds: float) -> None:
        """Pause all requests. Halve the limit too, unless the request was sent before the last halving."""
        with self._changed:
            now = time.monotonic()
            self._paused_until = max(self._paused_until, now + delay_seconds)
            if sent_at > self._halved_at:
                self.limit = max(1.0, self.limit / 2)
                self._halved_at = now

    def stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()

    def _wait_for_turn(self) -> None:
        while not self._stopped.is_set():
            pause_seconds = self._paused_until - time.monotonic()
            if pause_seconds > 0:
                self._changed.wait(pause_seconds)
            elif self._in_flight >= int(self.limit):
                self._changed.wait()
            else:
                return
        raise Stopped
