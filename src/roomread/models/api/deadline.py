"""A limit on the time of a whole reply. An HTTP client's own timeout starts again with every byte that arrives."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

from roomread.models.api.errors import RetryableError


class Deadline(threading.local):
    """Give `on_response` to the client as a response hook, and make each request within `running`."""

    _ends_at: float | None = None
    _timer: threading.Timer | None = None

    @contextlib.contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        self._ends_at = time.monotonic() + seconds
        self._timer = None
        self._passed = threading.Event()
        try:
            yield
        finally:
            self._ends_at = None
            if self._timer:
                self._timer.cancel()
            if self._passed.is_set():
                raise RetryableError(f"no reply within {seconds:g} s; the argument timeout=SECONDS allows longer")

    def on_response(self, response: Any) -> None:
        stream = response.extensions.get("network_stream")
        if self._ends_at is None or not stream:
            return
        seconds_left = self._ends_at - time.monotonic()
        self._timer = threading.Timer(seconds_left, _hang_up, args=(stream.get_extra_info("socket"), self._passed))
        self._timer.daemon = True
        self._timer.start()


def _hang_up(connection: socket.socket, passed: threading.Event) -> None:
    passed.set()
    with contextlib.suppress(OSError):  # The other side has hung up already.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
