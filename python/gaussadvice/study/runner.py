"""A study's entry points."""

from __future__ import annotations

import json
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import ExitStack, closing

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import optional_flag, whole_number
from gaussadvice._base.types import Data, Path
from gaussadvice.study.batch import PENDING, Batch
from gaussadvice.study.blas import one_blas_thread
from gaussadvice.study.checkpoint import Description, open_for_run
from gaussadvice.study.job import Job
from gaussadvice.study.methods import MethodLike, as_method
from gaussadvice.study.names import as_text
from gaussadvice.study.plan import count_pending, tasks_of
from gaussadvice.study.progress import Progress
from gaussadvice.study.resume import Journal
from gaussadvice.study.scenarios import Scenario
from gaussadvice.study.summary import Row, renamed
from gaussadvice.study.table import Table
from gaussadvice.study.workers import Cluster, workers_for


def run(
    scenarios: Scenario | Iterable[Scenario],
    methods: MethodLike | Iterable[MethodLike],
    *,
    replicates: int,
    seed: int = 0,
    tv: bool = False,
    threads: int | None = None,
    executor: Executor | Cluster | None = None,
    batch_size: int | None = None,
    checkpoint: Path | None = None,
    progress: bool | None = None,
) -> Table:
    """Run every method on every replicate of every scenario, and measure its errors.

    The results depend on the seed. They do not depend on `threads`, `executor` or `batch_size`,
    nor on resuming.

    Parameters
    ----------
    scenarios : Scenario or list of them
        The truths to draw from, each with its advice.
    methods : Method or callable, or a list of them
        What to compare. A plain function is called as `f(rows, advice)`, and returns a
        distribution, a result, or a vector for the mean.
    replicates : int
        The number of independent samples for each scenario.
    seed : int
        Names the random streams.
    tv : bool
        Whether to measure the total variation too.
    threads : int, optional
        The number of threads, if there is no executor. 1 means the calling thread. The default is
        one for each CPU if every method runs in the compiled core, and otherwise 1.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Runs all the replicates. It is never replaced or shut down. Use a process pool to spread
        learners or your own functions over several CPUs.
    batch_size : int, optional
        The replicates in one task. Each task is then saved to the checkpoint as it ends. By default
        a study is cut into about 256 tasks, and saved at most five times a second.
    checkpoint : str or path, optional
        A file for finished work. Running the study again resumes it, and may add replicates,
        methods and scenarios. Failures are retried, and a method that has changed is run afresh.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, if tqdm is installed.

    Returns
    -------
    Table
        If the run is cut short, by Ctrl-C or a broken executor for example, the exception has the
        finished results in its attribute `table`.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=500, s=10, q=5, n=30)
    >>> table = study.run(scenario, [study.Empirical(), study.Advised()], replicates=200)
    >>> plain, advised = table.summary()["l2_error"]
    >>> print(f"{plain:.1f} {advised:.1f}")
    4.1 1.3
    """
    replicates = whole_number("replicates", replicates)
    batch_size = None if batch_size is None else whole_number("batch_size", batch_size)
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor or a Dask Client, not {executor!r}")
    jobs = _jobs(scenarios, methods, seed, bool(tv))
    if threads is None:
        threads = _core.available_cpus() if all(job.is_native for job in jobs) else 1
    threads = whole_number("threads", threads)
    names = _distinct([method.name for method in jobs[0].methods])
    parameters = [_parameters(job.scenario) for job in jobs]
    study = Description(int(seed), replicates, bool(tv), names, _storable(parameters))
    results = study.no_results()
    with ExitStack() as stack:
        bar = stack.enter_context(closing(Progress(optional_flag("progress", progress))))
        workers = stack.enter_context(workers_for(threads, executor))
        journal = None
        if checkpoint is not None:
            journal = Journal(stack.enter_context(open_for_run(checkpoint)), study, jobs)
            journal.resume(results, workers)
        bar.start(count_pending(results.routes) / len(names))

        def keep(batch: Batch) -> None:
            for strip in batch:
                results.add(strip)
            if journal:
                journal.save(batch, at_once=batch_size is not None)
            finished = sum(np.count_nonzero(strip.columns["route"] != PENDING) for strip in batch)
            bar.advance(finished / len(names))

        try:
            try:
                workers.run(tasks_of(jobs, results.routes, batch_size), keep)
            finally:
                if journal:
                    journal.finish()
        except BaseException as error:
            _attach(Table(parameters, names, results), error)
            raise
    return Table(parameters, names, results)


def replay(
    scenarios: Scenario | Iterable[Scenario],
    methods: MethodLike | Iterable[MethodLike],
    *,
    replicate: int,
    scenario: int = 0,
    method: int = 0,
    seed: int = 0,
) -> Data:
    """Run one method on one replicate of a study again, on the calling thread.

    Parameters
    ----------
    scenarios, methods, seed
        As given to `run`.
    replicate, scenario, method : int
        The row of the table.

    Returns
    -------
    object
        Whatever the method returned. If it raised, so does this.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=1, q=0)
    >>> learner = study.Learner(ga.learn_mean, epsilon=0.1)
    >>> study.replay(scenario, learner, replicate=7).certified
    True
    """
    job = _jobs(scenarios, methods, seed, tv=False)[scenario]
    with one_blas_thread():
        return job.methods[method](job.draw(whole_number("replicate", replicate, 0)))


def _jobs(
    scenarios: Scenario | Iterable[Scenario],
    methods: MethodLike | Iterable[MethodLike],
    seed: int,
    tv: bool,
) -> list[Job]:
    listed = [scenarios] if isinstance(scenarios, Scenario) else list(scenarios)
    given = methods if isinstance(methods, Iterable) else [methods]
    checked = [as_method(method) for method in given]
    if not listed or not checked:
        raise ValueError("a study needs at least one scenario and one method")
    if not all(isinstance(scenario, Scenario) for scenario in listed):
        raise TypeError("scenarios must be a flat list of Scenario")
    (word,) = np.random.SeedSequence(whole_number("seed", seed, 0)).generate_state(1, np.uint64)
    with one_blas_thread():
        for method in checked:
            method.check(listed)
        return [
            Job(scenario, index, checked, int(word), tv) for index, scenario in enumerate(listed)
        ]


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} #{i}" for i, name in enumerate(names)]


def _parameters(scenario: Scenario) -> Row:
    """With the scenario's name and n. A parameter that contradicts one of those is renamed."""
    own: Row = {"name": scenario.name, "n": scenario.n}
    own = {key: value for key, value in own.items() if value}
    clashes = [key for key in own if scenario.parameters.get(key, own[key]) != own[key]]
    return renamed(scenario.parameters, clashes) | own


def _storable(parameters: list[Row]) -> list[Row]:
    return json.loads(json.dumps(parameters, default=as_text, skipkeys=True))


def _attach(table: Table, error: BaseException) -> None:
    vars(error)["table"] = table
    finished = len(table) - table.n_pending
    error.add_note(f"{finished:,} of {len(table):,} results are in this exception's `table`.")
