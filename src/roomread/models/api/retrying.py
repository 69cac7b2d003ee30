"""Sending a request to a service again after a passing failure, at a pace that the service accepts."""

import contextlib
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import tenacity

from roomread.models.api import errors
from roomread.models.api.pacing import RateLimiter, Stopped
from roomread.request import Reply

_LONGEST_DELAY_SECONDS = 30.0
_LONGEST_OBEYED_SECONDS = 900.0
# After this many consecutive requests without any response, the service counts as down.
_MOST_UNREACHED = 20


@dataclass
class InFlight:
    """What all the attempts at one request share."""

    #: Holds the rate limiter's permit. The engine closes it once the reply is saved.
    permit: contextlib.ExitStack
    #: False once the run has ended.
    is_wanted: Callable[[], bool]
    #: The tokens of every attempt.
    usage: Counter[str] = field(default_factory=Counter)
    #: When the latest attempt was sent.
    sent_at: float = 0.0


class Retrier:
    """Retries the requests to one service, and notices when it is down. Many threads share it."""

    def __init__(self, concurrency: int, retries: int, first_delay_seconds: float) -> None:
        self.limiter = RateLimiter(concurrency)
        self._most_attempts = retries + 1
        self._backoff = tenacity.wait_exponential(multiplier=first_delay_seconds, max=_LONGEST_DELAY_SECONDS)
        self._was_reached = False
        self._unreached_in_a_row = 0

    def send(self, send_once: Callable[[], Reply], request: InFlight) -> Reply:
        """Send a request under a new permit, which is given up while it waits to try again."""

        def attempt() -> Reply:
            request.permit.enter_context(self.limiter.permit())
            return self._attempt(send_once, request)

        def sleep(seconds: float) -> None:
            request.permit.close()
            self.limiter.sleep(seconds)

        request.permit.close()
        retrying = self._retrying(request, tenacity.retry_if_exception_type(errors.RetryableError), sleep)
        return retrying(attempt)

    def send_measurement(self, send_once: Callable[[], Reply], request: InFlight) -> Reply:
        """Send a request whose token count is all that is wanted.

        It goes out under the permit that `request` holds, so that a kill loses no more replies than are in flight.
        """

        def gave_no_count(error: BaseException) -> bool:
            return isinstance(error, errors.RetryableError) and not error.usage

        retrying = self._retrying(request, tenacity.retry_if_exception(gave_no_count), time.sleep)
        return retrying(self._attempt, send_once, request)

    def _retrying(
        self, request: InFlight, retry: tenacity.retry_base, sleep: Callable[[float], None]
    ) -> tenacity.Retrying:
        return tenacity.Retrying(
            retry=retry,
            after=lambda state: self._note_failure(_failure_of(state), state.attempt_number, request.sent_at),
            stop=tenacity.stop_after_attempt(self._most_attempts),
            wait=self._delay_seconds,
            sleep=sleep,
            reraise=True,
        )

    def _attempt(self, send_once: Callable[[], Reply], request: InFlight) -> Reply:
        if not request.is_wanted():
            raise Stopped
        request.sent_at = time.monotonic()
        try:
            reply = send_once()
        except errors.RequestError as failure:
            request.usage.update(failure.usage)
            if not isinstance(failure, errors.RetryableError):
                self._note_response()
            raise
        request.usage.update(reply.usage)
        self._note_response()
        self.limiter.succeeded()
        return reply

    def _delay_seconds(self, state: tenacity.RetryCallState) -> float:
        asked_seconds = _failure_of(state).delay_seconds
        if asked_seconds is not None:
            return asked_seconds
        return self._backoff(state) * random.uniform(0.75, 1)

    def _note_response(self) -> None:
        self._was_reached = True
        self._unreached_in_a_row = 0

    def _note_failure(self, failure: errors.RetryableError, attempt_number: int, sent_at: float) -> None:
        """Slow down for a service that is overloaded. Raises `Fatal` where no retry would help."""
        if isinstance(failure, errors.Unreachable):
            self._note_unreachable(failure, attempt_number)
        else:
            self._was_reached = True
        asked_seconds = failure.delay_seconds or 0
        if asked_seconds > _LONGEST_OBEYED_SECONDS:
            raise errors.Fatal(f"{failure}\nIt asks for {asked_seconds:.0f} s. Run the same command again then.")
        if failure.is_overload:
            self.limiter.overloaded(sent_at, asked_seconds)

    def _note_unreachable(self, failure: errors.Unreachable, attempt_number: int) -> None:
        is_last_attempt = attempt_number >= self._most_attempts
        if is_last_attempt:
            self._unreached_in_a_row += 1
        # An address that has never answered gets one retry at most.
        seems_wrong = not self._was_reached and (attempt_number > 1 or is_last_attempt)
        if seems_wrong or self._unreached_in_a_row >= _MOST_UNREACHED:
            raise errors.Fatal(f"{failure}\nCheck the address, and that the server is up; the same command goes on.")


def _failure_of(state: tenacity.RetryCallState) -> errors.RetryableError:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, errors.RetryableError)
    return failure
