"""Cuts the replicates that are pending into tasks, by their number and size alone."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice.study.batch import PENDING
from gaussadvice.study.job import Job, Task

_TASKS = 256
"""A study is cut into about this many: enough to share out, and to lose little to a crash."""
_MOST_REPLICATES = 1 << 16
_LEAST_WORK, _MOST_WORK = 2e6, 1e8
"""For a task in the core, in the units of `native.work`. A smaller one would be mostly overhead,
and a larger one would keep Ctrl-C waiting."""


def count_pending(routes: Array) -> int:
    """The results still to come, from routes of shape (scenarios, methods, replicates)."""
    return int(np.count_nonzero(routes == PENDING))


def tasks_of(jobs: list[Job], routes: Array, batch_size: int | None) -> Iterator[Task]:
    share = math.ceil(count_pending(routes) / routes.shape[1] / _TASKS)
    for job, own_routes in zip(jobs, routes, strict=True):
        job = copy.copy(job)  # What it prepares is freed with the scenario's last task.
        size = batch_size or _size(job, share)
        wanted = own_routes == PENDING
        is_needed = wanted.any(axis=0)
        first = 0
        while is_needed[first:].any():
            first += int(is_needed[first:].argmax())
            yield Task(job, first, wanted[:, first : first + size].copy())
            first += size


def _size(job: Job, share: int) -> int:
    size = share
    if job.is_native:
        size = max(size, math.ceil(_LEAST_WORK / job.native_work))
    if job.native_work:
        size = min(size, math.ceil(_MOST_WORK / job.native_work))
    return min(size, _MOST_REPLICATES)
