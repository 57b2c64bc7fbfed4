"""Running replicates of one scenario: the work that a thread, a process or a cluster is sent."""

import copy
import threading
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gaussadvice._base.limits import current_limits, limits_as, thread_limit
from gaussadvice._base.types import Array
from gaussadvice.study import native
from gaussadvice.study.batch import (
    FAILED,
    FIXED,
    KEPT_FAILURES,
    PENDING,
    Batch,
    Strip,
    pending_columns,
)
from gaussadvice.study.blas import one_blas_thread
from gaussadvice.study.draw import Draw, Sampling
from gaussadvice.study.measure import measure
from gaussadvice.study.methods import Method
from gaussadvice.study.scenarios import Scenario


class Job:
    """A scenario with its methods, and all else that decides its results."""

    def __init__(
        self, scenario: Scenario, index: int, methods: list[Method], seed: int, tv: bool
    ) -> None:
        # Copies forget their cached factors, so that every worker computes them in the same way.
        truth, advice = copy.deepcopy((scenario.truth, scenario.advice))
        self.scenario = replace(scenario, truth=truth, advice=advice)
        self.index = index
        self.methods = methods
        self.seed = seed
        self.tv = tv
        self.limits = copy.copy(current_limits())
        self.with_rows = any(method.needs_rows(scenario) for method in methods)
        self.builders = [
            native.builder(method, self.scenario, self.with_rows) for method in methods
        ]

    @property
    def is_native(self) -> bool:
        """Whether every method runs in the core, which releases the GIL."""
        return all(self.builders)

    @property
    def native_work(self) -> float:
        """Of a replicate."""
        pairs = zip(self.methods, self.builders, strict=True)
        return sum(
            native.work(method, self.scenario, self.tv) for method, builder in pairs if builder
        )

    def depends_on_rows(self, method: int) -> bool:
        """Whether the method's results would differ if no method needed rows."""
        return self.with_rows and self.methods[method].uses_spread(self.scenario)

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.scenario, self.with_rows)

    @cached_property
    def kernels(self) -> list[native.Kernel | None]:
        pairs = zip(self.methods, self.builders, strict=True)
        return [build(method, self.sampling) if build else None for method, build in pairs]

    def draw(self, replicate: int) -> Draw:
        return Draw(self.sampling, (self.seed, self.index, replicate))


@dataclass(frozen=True)
class Task:
    """Consecutive replicates of a job."""

    job: Job
    first: int
    wanted: Array
    """Of shape (methods, replicates): which results to compute."""

    def blank(self) -> Batch:
        job, count = self.job, self.wanted.shape[1]
        return [
            Strip(job.index, method, self.first, pending_columns((count,), job.tv))
            for method in np.flatnonzero(self.wanted.any(axis=1)).tolist()
        ]

    def fill(self, batch: Batch, stop: threading.Event | None = None) -> Batch:
        """Each result can be read as soon as its route is written."""
        with thread_limit(1), one_blas_thread(), limits_as(self.job.limits):
            one_by_one = []
            for strip in batch:
                if kernel := self.job.kernels[strip.method]:
                    self._run_in_core(kernel, strip)
                else:
                    one_by_one.append(strip)
            for offset in range(self.wanted.shape[1] if one_by_one else 0):
                if stop and stop.is_set():
                    break
                draw = self.job.draw(self.first + offset)
                for strip in one_by_one:
                    if self.wanted[strip.method, offset]:
                        self._run_in_python(draw, strip, offset)
        return batch

    def _run_in_core(self, kernel: native.Kernel, strip: Strip) -> None:
        job, columns = self.job, strip.columns
        key = job.seed, job.index, self.first, 0
        kernel.run(key, columns["l2_error"], columns["kl"], columns.get("tv", np.empty(0)))
        columns["n_samples"][:] = job.sampling.n
        columns["route"][:] = np.where(self.wanted[strip.method], FIXED, PENDING)

    def _run_in_python(self, draw: Draw, strip: Strip, offset: int) -> None:
        job = self.job
        try:
            measures = measure(job.methods[strip.method](draw), job.scenario, job.tv)
        except Exception as error:
            measures = {"route": FAILED}
            if len(strip.messages) < KEPT_FAILURES:
                strip.messages[self.first + offset] = f"{type(error).__name__}: {error}"
        for name, value in measures.items():
            strip.columns[name][offset] = value
