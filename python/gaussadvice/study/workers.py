"""Where tasks run: on the calling thread, on threads, or on the user's executor. Nowhere else."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from queue import SimpleQueue
from typing import Protocol, TypeAlias, runtime_checkable

from gaussadvice._base.types import Array
from gaussadvice.study.batch import Batch
from gaussadvice.study.blas import one_blas_thread
from gaussadvice.study.job import Job, Task

Keep: TypeAlias = Callable[[Batch], None]

_MOST_TASKS_IN_FLIGHT = 4096
"""An executor's size is its own business, so it is sent enough for any number of workers."""
_MOST_BYTES_IN_FLIGHT = 1 << 30
"""Of scenarios waiting to be sent. A cluster's scheduler holds a copy for each task."""


@runtime_checkable
class Cluster(Protocol):
    """A Dask `Client`."""

    def get_executor(self) -> Executor: ...

    def submit(
        self, function: Callable[..., Batch], /, *arguments: object, pure: bool
    ) -> "Future[Batch]": ...


class Workers(Protocol):
    def run(self, tasks: Iterable[Task], keep: Keep) -> None:
        """Calls `keep`, on this thread, with all that gets finished: even if it then raises."""


@contextmanager
def workers_for(threads: int, executor: Executor | Cluster | None) -> Iterator[Workers]:
    with ExitStack() as stack:
        # A process pool may fork, and its workers would then have one BLAS thread for good.
        if not isinstance(executor, ProcessPoolExecutor):
            stack.enter_context(one_blas_thread())
        if executor is None and threads > 1:
            executor = ThreadPoolExecutor(threads, "gaussadvice-study")
            stack.callback(executor.shutdown, wait=False)
        if executor is None:
            yield _CallingThread()
        elif isinstance(executor, ThreadPoolExecutor):
            yield _Threads(executor)
        else:
            yield _Elsewhere(executor)


class _CallingThread:
    def run(self, tasks: Iterable[Task], keep: Keep) -> None:
        for task in tasks:
            batch = task.blank()
            try:
                task.fill(batch)
            finally:
                keep(batch)


class _Threads:
    """Threads fill batches that this one can see, so an interruption need not wait for them."""

    def __init__(self, executor: ThreadPoolExecutor) -> None:
        self._executor = executor

    def run(self, tasks: Iterable[Task], keep: Keep) -> None:
        stop, flight = threading.Event(), _Flight()
        begun: dict[int, Batch] = {}

        def work(task: Task) -> Batch:
            batch = task.blank()
            begun[id(batch)] = batch
            return task.fill(batch, stop)

        def submit(task: Task) -> None:
            flight.add(self._executor.submit(work, task), task.wanted.nbytes)

        try:
            for future in flight.finished(tasks, submit):
                keep(begun.pop(id(future.result())))
        finally:
            stop.set()
            flight.cancel()
            keep([strip.snapshot() for batch in begun.copy().values() for strip in batch])


class _Elsewhere:
    """Other processes, on this machine or on a cluster."""

    def __init__(self, executor: Executor | Cluster) -> None:
        self._executor = executor
        self._packed: tuple[Job, bytes] | None = None

    def run(self, tasks: Iterable[Task], keep: Keep) -> None:
        flight = _Flight()
        try:
            for future in flight.finished(tasks, lambda task: self._submit(task, flight)):
                keep(future.result())
        finally:
            flight.cancel()
            keep([strip for batch in flight.results() for strip in batch])

    def _submit(self, task: Task, flight: "_Flight") -> None:
        import cloudpickle  # Unlike pickle, it takes lambdas and functions defined in a notebook.

        if self._packed is None or self._packed[0] is not task.job:
            self._packed = task.job, cloudpickle.dumps(task.job)
        payload = self._packed[1]
        arguments = payload, task.first, task.wanted
        if isinstance(self._executor, Cluster):
            # Dask would take two equal calls for one.
            future = self._executor.submit(_run_packed, *arguments, pure=False)
        else:
            future = self._executor.submit(_run_packed, *arguments)
        flight.add(future, len(payload))


class _Flight:
    """The tasks that have been submitted, and whose results have not been taken."""

    def __init__(self) -> None:
        self._sizes: dict[Future[Batch], int] = {}
        self._bytes = 0
        self._done: SimpleQueue[Future[Batch]] = SimpleQueue()

    def add(self, future: "Future[Batch]", size: int) -> None:
        self._sizes[future] = size
        self._bytes += size
        future.add_done_callback(self._done.put)

    def finished(
        self, tasks: Iterable[Task], submit: Callable[[Task], None]
    ) -> Iterator["Future[Batch]"]:
        """Submits the tasks as room allows, and yields each future when it is done."""
        for task in tasks:
            while self._is_full() or not self._done.empty():
                yield from self._next()
            submit(task)
        while self._sizes:
            yield from self._next()

    def cancel(self) -> None:
        for future in self._sizes:
            if not future.done():
                future.cancel()

    def results(self) -> list[Batch]:
        """Of the tasks that have succeeded."""
        done = [future for future in self._sizes if future.done() and not future.cancelled()]
        return [future.result() for future in done if future.exception() is None]

    def _is_full(self) -> bool:
        return len(self._sizes) >= _MOST_TASKS_IN_FLIGHT or self._bytes > _MOST_BYTES_IN_FLIGHT

    def _next(self) -> Iterator["Future[Batch]"]:
        future = self._done.get()
        yield future
        self._bytes -= self._sizes.pop(future)


@lru_cache(maxsize=1)
def _unpacked(payload: bytes) -> Job:
    """A worker keeps its latest job, so that it factors the covariances once."""
    return pickle.loads(payload)


def _run_packed(payload: bytes, first: int, wanted: Array) -> Batch:
    with one_blas_thread():
        task = Task(_unpacked(payload), first, wanted)
        return task.fill(task.blank())
