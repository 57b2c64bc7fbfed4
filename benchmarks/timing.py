"""Side-by-side timing."""

import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass

from threadpoolctl import threadpool_limits

import gaussadvice as ga

FEWEST_TURNS, MOST_TURNS = 3, 7
SECONDS_A_TURN = 0.01
SECONDS_A_RACE = 0.5


@dataclass
class Race:
    job: str
    size: str
    ours: Callable
    rival_name: str = ""
    rival: Callable | None = None
    _: KW_ONLY
    threads: int = 1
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
    """Median seconds a call, over alternating turns after a warm-up. A slow call gets one turn."""
    times = [[once(call)] for call in calls]
    started = time.perf_counter()
    for turn in range(MOST_TURNS):
        if turn >= FEWEST_TURNS and time.perf_counter() - started > SECONDS_A_RACE:
            break
        for call, seen in zip(calls, times, strict=True):
            if turn == 0 or min(seen) < SECONDS_A_RACE:
                seen.append(once(call, 1 + int(SECONDS_A_TURN / min(seen))))
    return [statistics.median(seen[1:]) for seen in times]


def show(seconds):
    unit, name = next(
        (u, n)
        for u, n in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if seconds >= 0.9995 * u or n == "ns"
    )
    return f"{seconds / unit:.3g} {name}"
