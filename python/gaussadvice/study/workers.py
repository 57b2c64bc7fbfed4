"""Where batches run: on this thread, on threads, on processes, or on the user's executor."""

import logging
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any

from gaussadvice.study.job import Job, run_packed
from gaussadvice.study.table import Batch

_MOST_RESTARTS = 3


class Workers:
    def __init__(self, count: int, executor: Any) -> None:
        self._owned = ThreadPoolExecutor(count) if executor is None and count > 1 else None
        self._executor: Executor | None = executor or self._owned
        self._local_count, self.count, self._restarts = count, count, 0
        self._packed: tuple[Job, bytes] | None = None
        if hasattr(executor, "get_executor"):  # A Dask client.
            self._executor = executor.get_executor(pure=False)
            self.count = max(count, sum(executor.nthreads().values()))
        elif executor is not None:
            self.count = getattr(executor, "_max_workers", count)

    @property
    def is_local(self) -> bool:
        return self._executor is None or isinstance(self._executor, ThreadPoolExecutor)

    def use_processes(self) -> None:
        """Loky's need no `__main__` guard in the user's script."""
        from loky import get_reusable_executor

        self._executor = get_reusable_executor(max_workers=self._local_count)

    def submit(self, job: Job, first: int, count: int) -> "Future[Batch]":
        future: Future[Batch] = Future()
        if self._executor is None:
            future.set_result(job.run(first, count))
        elif self.is_local:
            future = self._executor.submit(job.run, first, count)
        else:
            try:
                future = self._executor.submit(run_packed, self._payload(job), first, count)
            except BrokenExecutor as error:
                future.set_exception(error)
        return future

    def _payload(self, job: Job) -> bytes:
        import cloudpickle  # Unlike pickle, it takes lambdas and functions defined in a notebook.

        if self._packed is None or self._packed[0] is not job:
            self._packed = job, cloudpickle.dumps(job)
        return self._packed[1]

    def recover(self, error: BrokenExecutor) -> None:
        """A process pool cannot outlive one of its workers, so a new pool takes over."""
        self._restarts += 1
        if self._restarts > _MOST_RESTARTS:
            raise error
        logging.getLogger("gaussadvice").warning("A worker died; going on with new processes.")
        self.use_processes()

    def close(self) -> None:
        if self._owned:
            self._owned.shutdown(wait=False, cancel_futures=True)
