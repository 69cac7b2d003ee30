"""The delays between a request's attempts, and what ends them."""

import contextlib

import pytest

from roomread import Reply
from roomread.models.api import errors
from roomread.models.api.pacing import Stopped
from roomread.models.api.retrying import InFlight, Retrier


@pytest.fixture
def in_flight():
    with contextlib.ExitStack() as permit:
        yield InFlight(permit, is_wanted=lambda: True)


def failing_with(*failures):
    """A request that raises these errors in turn, and then gets a reply."""
    left = list(failures)

    def send_once():
        if left:
            raise left.pop(0)
        return Reply("k", "A")

    return send_once


def test_the_delay_doubles_up_to_half_a_minute_unless_the_service_gives_one(in_flight):
    retrier = Retrier(concurrency=1, retries=4, first_delay_seconds=10)
    delays = []
    retrier.limiter.sleep = delays.append
    busy = errors.RetryableError("busy")
    assert retrier.send(failing_with(busy, busy, busy, errors.RetryableError("wait", 200)), in_flight).text == "A"
    for delay, longest in zip(delays[:3], [10, 20, 30], strict=True):
        assert 0.75 * longest <= delay <= longest
    assert delays[3:] == [200]


def test_the_last_failure_is_raised_as_it_is(in_flight):
    retrier = Retrier(concurrency=1, retries=1, first_delay_seconds=0)
    with pytest.raises(errors.RetryableError, match="second"):
        retrier.send(failing_with(errors.RetryableError("first"), errors.RetryableError("second")), in_flight)


def test_the_end_of_the_run_ends_a_delay(in_flight):
    retrier = Retrier(concurrency=1, retries=1, first_delay_seconds=0)

    def stop_and_fail():
        retrier.limiter.stop()
        raise errors.RetryableError("wait", 800)

    with pytest.raises(Stopped):
        retrier.send(stop_and_fail, in_flight)
