"""Keeps Ctrl-C from landing in the middle of a change of state."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self


class Interrupts:
    """Within the block Ctrl-C acts as ever, except that it waits for a call to `whole` to end.

    Blocks may nest. Only the outermost touches the signal's handler, and it puts it back.
    """

    def __init__(self) -> None:
        self._depth, self._is_waiting, self._held = 0, False, list[tuple[Any, ...]]()
        self._handler: Any = None

    def __enter__(self) -> Self:
        if not self._depth:
            is_main = threading.current_thread() is threading.main_thread()
            self._handler = signal.getsignal(signal.SIGINT) if is_main else None
            if callable(self._handler):
                signal.signal(signal.SIGINT, self._receive)
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth and callable(self._handler):
            signal.signal(signal.SIGINT, self._handler)

    def whole(self, change: Callable[..., None], *arguments: Any) -> None:
        self._is_waiting = True
        try:
            change(*arguments)
        finally:
            self._is_waiting = False
        if self._held:
            self._receive(*self._held.pop())

    def _receive(self, *arguments: Any) -> None:
        if self._is_waiting:
            self._held = [arguments]
        elif callable(self._handler):
            self._handler(*arguments)
