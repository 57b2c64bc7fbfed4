"""Side-by-side timing."""

import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

import gaussadvice as ga


@dataclass
class Race:
    job: str
    size: str
    ours: Callable
    rival_name: str = ""
    rival: Callable | None = None
    _: KW_ONLY
    threads: int = 1
    limit: Callable | None = None
    """Gives the seconds that the hardware needs at the least."""
    scale: float = 1
    """How many times more of the job ours does in a call."""


@contextmanager
def threads(count):
    with threadpool_limits(count), ga.thread_limit(count), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def once(call, repeats=1):
    started = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - started) / repeats


def side_by_side(*calls):
    """Median seconds a call, over alternating turns of about 20 ms, after a warm-up."""
    first = [once(call) for call in calls]
    first = [t if t > 1 else once(call) for call, t in zip(calls, first, strict=True)]
    turns = 7 if max(first) < 0.3 else 3
    times = [
        [once(call, 1 + int(0.02 / t)) for call, t in zip(calls, first, strict=True)]
        for _ in range(turns)
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


@cache
def _seconds_per_flop():
    a = np.ones((1500, 1500))
    with threads(1):
        return min(once(lambda: a @ a) for _ in range(5)) / (2 * 1500**3)


def arithmetic(flops):
    """At the rate of BLAS on a large matrix product."""
    return lambda: flops * _seconds_per_flop()


def reading(array):
    """The time of one vectorised pass over the array's memory."""
    return lambda: side_by_side(array.ravel("K").view(np.uint8).max)[0]


def show(seconds):
    unit, name = next(
        (u, n)
        for u, n in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if seconds >= 0.9995 * u or n == "ns"
    )
    return f"{seconds / unit:.3g} {name}"
