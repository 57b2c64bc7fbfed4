"""Keeps Ctrl-C from landing in the middle of a change of state."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Self, TypeAlias

Handler: TypeAlias = Callable[[int, FrameType | None], object] | int | None


class Interrupts:
    """Within the block Ctrl-C acts as ever, except that it waits for a call to `whole` to end.

    Blocks may nest. Only the outermost touches the signal's handler, and it puts it back.
    """

    def __init__(self) -> None:
        self._depth, self._is_waiting = 0, False
        self._held: tuple[int, FrameType | None] | None = None
        self._handler: Handler = None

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

    def whole(self, change: Callable[..., None], *arguments: object) -> None:
        self._is_waiting = True
        try:
            change(*arguments)
        finally:
            self._is_waiting = False
        if self._held is not None:
            held, self._held = self._held, None
            self._receive(*held)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._is_waiting:
            self._held = number, frame
        elif callable(self._handler):
            self._handler(number, frame)
