"""Cuts the replicates that remain into batches that take a steady time, and keeps workers fed."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from gaussadvice.study.job import Job
from gaussadvice.study.table import Batch
from gaussadvice.study.workers import Workers

Span = tuple[int, int, int]
"""A scenario, a first replicate and a count."""

_LOCAL_SECONDS, _REMOTE_SECONDS = 0.05, 0.3
_LARGEST = 1 << 16
_TRIAL_SECONDS = 0.2
_WORTH_PROCESSES = 2.0
"""Seconds of interpreter-bound work that repay starting processes."""


class Schedule:
    """Results do not depend on how replicates are cut, so the cuts can follow the clock."""

    def __init__(
        self, jobs: list[Job], spans: list[Span], workers: Workers, may_leave_process: bool
    ) -> None:
        self._jobs, self._spans, self._workers = jobs, deque(spans), workers
        self._unsent = sum(count for _, _, count in spans)
        self._seconds_each: dict[int, float] = {}
        self._running: dict[Future[Batch], Span] = {}
        # Such work would only fight over the GIL on threads.
        self._held_back = may_leave_process and not all(all(job.natives) for job in jobs)

    def batches(self) -> Generator[Batch, None, None]:
        started = time.perf_counter()
        try:
            while self._spans or self._running:
                window = (
                    1 if self._held_back or self._workers.count == 1 else 2 * self._workers.count
                )
                while self._spans and len(self._running) < window:
                    span = self._cut()
                    self._running[self._workers.submit(self._jobs[span[0]], *span[1:])] = span
                for batch in self._collect():
                    self._seconds_each[batch.scenario] = batch.seconds / batch.count
                    yield batch
                if self._held_back and self._is_long(time.perf_counter() - started):
                    self._held_back = False
                    self._workers.use_processes()
        finally:
            for future in self._running:
                future.cancel()

    def _is_long(self, elapsed: float) -> bool:
        each = next(reversed(self._seconds_each.values()), elapsed)
        return elapsed > _TRIAL_SECONDS and self._unsent * each > _WORTH_PROCESSES

    def _cut(self) -> Span:
        scenario, first, count = self._spans.popleft()
        job, each = self._jobs[scenario], self._seconds_each.get(scenario)
        if each is None:
            size = 1 + 250_000 // job.scenario.truth.dimension**2 if all(job.natives) else 1
        else:
            # Batches shrink near the end, so that the workers finish together.
            seconds = _LOCAL_SECONDS if self._workers.is_local else _REMOTE_SECONDS
            fair = self._unsent * each / (2 * self._workers.count)
            size = 1 + int(min(seconds, max(fair, seconds / 20)) / max(each, 1e-9))
        size = min(size, count, _LARGEST)
        if size < count:
            self._spans.appendleft((scenario, first + size, count - size))
        self._unsent -= size
        return scenario, first, size

    def _collect(self) -> Iterator[Batch]:
        for future in wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            try:
                batch = future.result()
            except BrokenExecutor as error:
                self._workers.recover(error)
                self._spans.extendleft(self._running.values())
                self._unsent += sum(count for _, _, count in self._running.values())
                self._running.clear()
                return
            del self._running[future]
            yield batch
