"""Keeps OSQP and SCS from swallowing Ctrl-C.

While either runs, it replaces the process's handler of SIGINT, and keeps the old one in a global
variable. Two runs that overlap would put back each other's handlers, so they take turns here.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

Outcome = TypeVar("Outcome")

DELIVERY_SECONDS = 0.1
"""How long the process's own handler stays in place to receive a signal that is passed on."""

_turn = threading.RLock()


def solve_in_turn(
    solve: Callable[[], Outcome], was_interrupted: Callable[[Outcome], bool]
) -> Outcome:
    """Passes a Ctrl-C that stopped the solver on to the process, and goes on if that is all."""
    with _turn:
        while was_interrupted(outcome := solve()):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(DELIVERY_SECONDS)
        return outcome


def _forget_other_threads() -> None:
    """A forked child has none of its parent's other threads, so their turn would never end."""
    global _turn
    if _turn.acquire(blocking=False):
        _turn.release()
        return
    _turn = threading.RLock()
    if (handler := signal.getsignal(signal.SIGINT)) is not None:
        signal.signal(signal.SIGINT, handler)


os.register_at_fork(after_in_child=_forget_other_threads)
