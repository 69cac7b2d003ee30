"""A worker's side of an exchange, without Ray."""

import pytest

from roomread import Reply, Request, Text
from roomread.errors import ClipError
from roomread.models.cluster.messages import Order
from roomread.models.cluster.worker import Worker

MODEL = """
from roomread.errors import ClipError
from roomread.models.python import PythonModel

def answer(request):
    if request.key == "torn":
        raise ClipError("It is torn.")
    return "A"

class JobForEachRequest(PythonModel):
    def __init__(self):
        super().__init__(answer)

    def job_key(self, request):
        return request.key
"""


@pytest.fixture
def worker(tmp_path, monkeypatch):
    # A worker changes these, and monkeypatch puts them back.
    for name in ("OMP_NUM_THREADS", "TRANSFORMERS_VERBOSITY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        monkeypatch.setenv(name, "1")
    (tmp_path / "split_jobs.py").write_text(MODEL)
    worker = Worker(threads=1)
    worker.open(f"python:{tmp_path / 'split_jobs.py'}:JobForEachRequest", {}, reuse=True)
    yield worker
    worker.close()


def order(number, clip_number, *keys):
    requests = [Request(key=key, items=(key,), parts=(Text("?"),)) for key in keys]
    return Order(number, clip_number, f"clip {clip_number}", requests, more_follow=False)


def results_until_idle(worker, orders=(), ended_clips=()):
    *results, status = worker.exchange(orders, ended_clips)
    while not status.is_idle:
        *more, status = worker.exchange([], [])
        results += more
    return results


def test_an_error_is_reported_after_the_other_replies_of_its_order(worker):
    reply, error = results_until_idle(worker, [order(7, 0, "torn", "b")])
    assert reply == (7, Reply("b", "A"))
    assert error.order_number == 7
    assert isinstance(error.outcome, ClipError)


def test_each_reply_names_its_order(worker):
    results = results_until_idle(worker, [order(1, 0, "a"), order(2, 0, "b")])
    assert results == [(1, Reply("a", "A")), (2, Reply("b", "A"))]


def test_a_clip_waits_until_the_driver_ends_the_one_before(worker):
    assert results_until_idle(worker, [order(1, 0, "a"), order(3, 2, "b")]) == [(1, Reply("a", "A"))]
    assert results_until_idle(worker, ended_clips=[0]) == [(3, Reply("b", "A"))]
