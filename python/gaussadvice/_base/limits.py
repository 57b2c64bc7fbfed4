"""Limits on memory, samples and threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from gaussadvice import _core
from gaussadvice._base.options import whole_number

BYTES_PER_ENTRY = 8
MOST_THREADS = 2**16
"""More than any machine has, and few enough to count in a C int."""


@dataclass(slots=True)
class Limits:
    """Requests beyond these are refused before any work is done.

    Assign to a field of `gaussadvice.limits` to move it for the whole process.

    Attributes
    ----------
    max_samples : float
        The rows that one call may draw from a sampler or an iterator. `simulate` has no limit.
    max_bytes : float
        The size of any one array that a call makes. The default of 4 GiB allows a covariance of up
        to 23,170 columns.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> ga.limits.max_samples
    200000000
    """

    max_samples: float = 200_000_000
    max_bytes: float = 4 * 2**30


limits = Limits()
_in_force = ContextVar("gaussadvice.limits", default=limits)
current_limits = _in_force.get


@contextmanager
def limits_as(others: Limits) -> Iterator[None]:
    """Within the block, and on this thread alone, `others` stand in for the process's limits."""
    token = _in_force.set(others)
    try:
        yield
    finally:
        _in_force.reset(token)


def check_samples(count: int) -> None:
    most = current_limits().max_samples
    if count > most:
        raise ValueError(
            f"this could draw {count:,} rows, over the limit of {most:,.0f}; "
            "raise gaussadvice.limits.max_samples, or use a larger epsilon"
        )


def has_room_for(entries: float) -> bool:
    return BYTES_PER_ENTRY * entries <= current_limits().max_bytes


def check_size(what: str, entries: float) -> None:
    if not has_room_for(entries):
        raise MemoryError(
            f"{what} needs {BYTES_PER_ENTRY * entries:,.0f} bytes, over the limit of "
            f"{current_limits().max_bytes:,.0f}; raise gaussadvice.limits.max_bytes"
        )


def check_square(dimension: int) -> None:
    if not has_room_for(dimension**2):
        check_size(f"a {dimension:,} by {dimension:,} matrix", dimension**2)


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limit the threads of the compiled core, within a `with` block and on the calling thread.

    Results do not depend on the number. NumPy's BLAS keeps its own limit, which `threadpoolctl`
    can set.

    Parameters
    ----------
    threads : int
        The most threads that a call may use. Outside the block, it is `loky.cpu_count()`.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import gaussadvice as ga
    >>> with ga.thread_limit(1):
    ...     ga.Moments.from_rows([[0.0], [2.0]]).mean
    array([1.])
    """
    previous = _core.swap_thread_limit(min(whole_number("threads", threads), MOST_THREADS))
    try:
        yield
    finally:
        _core.swap_thread_limit(previous)
