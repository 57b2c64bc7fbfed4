"""Limits on memory, samples and threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gaussadvice import _core
from gaussadvice._base.options import whole_number


@dataclass(slots=True)
class Limits:
    """Requests beyond these are refused before any work is done. Assign to a field to lift it."""

    max_samples: float = 200_000_000
    """Rows that one call may draw from a sampler or an iterator. `simulate` has no limit."""
    max_bytes: float = 4 * 2**30
    """The size of any one array that a call makes: a covariance up to d = 23,170."""


limits = Limits()


def check_samples(count: int) -> None:
    if count > limits.max_samples:
        raise ValueError(
            f"this could draw {count:,} rows, over the limit of {limits.max_samples:,.0f}; "
            "raise gaussadvice.limits.max_samples, or use a larger epsilon"
        )


def check_size(what: str, entries: float) -> None:
    if 8 * entries > limits.max_bytes:
        raise MemoryError(
            f"{what} needs {8 * entries:,.0f} bytes, over the limit of {limits.max_bytes:,.0f}; "
            "raise gaussadvice.limits.max_bytes"
        )


def check_square(dimension: int) -> None:
    if 8 * dimension * dimension > limits.max_bytes:
        check_size(f"a {dimension:,} by {dimension:,} matrix", dimension**2)


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Within the block, calls made on this thread use at most `threads` threads of the core.

    Results do not depend on the number. NumPy's BLAS keeps its own limit.
    """
    previous = _core.swap_thread_limit(whole_number("threads", threads))
    try:
        yield
    finally:
        _core.swap_thread_limit(previous)
