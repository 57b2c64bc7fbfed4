"""One BLAS thread while a study works.

BLAS rounds differently on different numbers of threads, and Dask's workers, a process pool and the
caller each start with their own number. One thread is the only number that they can all share.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Protocol


class _Library(Protocol):
    def get_num_threads(self) -> int | None: ...
    def set_num_threads(self, count: int, /) -> None: ...


@cache
def _libraries() -> list[_Library]:
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which a method may load later)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Puts back only the counts that it lowered, so blocks that overlap leave no lasting change."""
    with ExitStack() as restore:
        for library in _libraries():
            threads = library.get_num_threads() or 1
            if threads > 1:
                restore.callback(library.set_num_threads, threads)
                library.set_num_threads(1)
        yield
