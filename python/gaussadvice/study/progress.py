"""A study's progress bar."""

import time
from importlib.util import find_spec

from gaussadvice._base.progress import ProgressBar, progress_bar

_LONG_RUN = 2.0
"""Seconds after which a bar appears unasked."""


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        self._wanted = wanted
        self._bar: ProgressBar | None = None
        self._total = self._done = 0.0
        self._started = time.monotonic()

    def start(self, replicates: float) -> None:
        self._total = replicates
        self.advance(0)

    def advance(self, replicates: float) -> None:
        self._done += replicates
        if self._wanted is None and time.monotonic() - self._started > _LONG_RUN:
            self._wanted = find_spec("tqdm") is not None
        if self._wanted and self._bar is None:
            self._bar = progress_bar(round(self._total), " replicates")
        if self._bar is not None:
            self._bar.update(round(self._done) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
