"""Starting or joining Ray, and sharing out what it has."""

import logging
import math
import os
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple
from unittest import mock

from roomread.errors import InputError, import_extra, one_line

LOCAL = "local"


class Connection(NamedTuple):
    ray: ModuleType
    #: Whether roomread made the connection, and so is to end it.
    is_ours: bool


def connect(address: str) -> Connection:
    """Connect to Ray. A connection that the user has made is used as it is."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == LOCAL:  # Despite its name, this keeps an instance on loopback on every system.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        return Connection(ray, is_ours=False)
    options = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == LOCAL:
            # Even with no dashboard and no statistics, Ray's API server asks the cloud's metadata addresses where it
            # runs.
            with mock.patch("ray._private.node.Node.start_api_server"):
                ray.init(LOCAL, include_dashboard=False, object_store_memory=2**29, **options)
        else:
            ray.init(address, **options)
    except (ConnectionError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"--ray {address}: Ray did not start ({one_line(error)}). Check the address.") from None
    return Connection(ray, is_ours=True)


def share(by_node: Sequence[float], workers: int) -> float:
    """The most GPUs or cores that each worker can have, where all of one worker's must lie on one node.

    With fewer than one each, it is a fraction with which they all fit on whole ones.
    """
    largest_node = int(max(by_node, default=0))
    for per_worker in range(largest_node, 0, -1):
        workers_that_fit = sum(amount // per_worker for amount in by_node)
        if workers_that_fit >= workers:
            return per_worker
    total = sum(int(amount) for amount in by_node)
    if not total:
        return 0
    workers_per_unit = math.ceil(workers / total)
    # Ray counts resources to four decimals.
    return math.floor(10_000 / workers_per_unit) / 10_000
