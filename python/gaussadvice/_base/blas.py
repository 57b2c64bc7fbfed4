"""Keeps NumPy's BLAS to one thread while our own threads are busy."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock, _restore, _users = threading.Lock(), ExitStack(), 0


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's results depend on its number of threads, and its idle threads spin.

    The limit is global to the process, so the last caller to leave restores it.
    """
    global _users
    with _lock:
        if _users == 0:
            _restore.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _restore.close()
