"""A study's entry points."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.blas import single_threaded_blas
from gaussadvice._base.options import whole_number
from gaussadvice._base.progress import progress_bar
from gaussadvice.study.checkpoint import Checkpoint, Path, empty_table, fingerprint, gaps
from gaussadvice.study.job import Job
from gaussadvice.study.methods import Custom, Learner, Method, as_method
from gaussadvice.study.scenarios import Scenario
from gaussadvice.study.schedule import Schedule, Span
from gaussadvice.study.table import Batch, Table
from gaussadvice.study.workers import Workers

_LONG_RUN = 2.0
"""Seconds after which a progress bar appears."""


def run(
    scenarios: Scenario | Iterable[Scenario],
    methods: Any,
    *,
    replicates: int,
    seed: int = 0,
    tv: bool = False,
    threads: int | None = None,
    executor: Any = None,
    checkpoint: "Path | None" = None,
    progress: bool | None = None,
) -> Table:
    """Runs every method on every replicate of every scenario.

    The results depend on the seed, and not on `threads`, `executor` or resuming. `tv` adds the
    total variation. `threads` defaults to all CPUs, or to 1 if a method is your own function.
    `executor` is any from `concurrent.futures`, or a Dask client. Finished work is saved to the
    file `checkpoint`, and is not done again. With tqdm, a bar appears on long runs.
    """
    jobs = _jobs(scenarios, methods, seed, tv)
    study = {
        "seed": int(seed),
        "replicates": whole_number("replicates", replicates),
        "tv": bool(tv),
        "methods": _distinct([method.name for method in jobs[0].methods]),
        "scenarios": [_details(job.scenario) for job in jobs],
    }
    table, built_in = empty_table(study), all(map(_is_built_in, jobs[0].methods))
    default = _core.available_cpus() if built_in or executor else 1
    count = default if threads is None else whole_number("threads", threads)
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        store, done = None, []
        if checkpoint is not None:
            study["distributions"] = [fingerprint(job.scenario) for job in jobs]
            store = stack.enter_context(closing(Checkpoint(checkpoint, study)))
            done = _resume(store, jobs, table)
        workers, spans = stack.enter_context(closing(Workers(count, executor))), gaps(table, done)
        schedule = Schedule(jobs, spans, workers, built_in and executor is None and count > 1)
        batches = stack.enter_context(closing(schedule.batches()))
        for batch in _with_progress(batches, sum(span[2] for span in spans), progress, stack):
            table._store(batch)
            if store:
                store.add(batch)
    return table


def replay(
    scenarios: Scenario | Iterable[Scenario],
    methods: Any,
    *,
    replicate: int,
    scenario: int = 0,
    method: int = 0,
    seed: int = 0,
) -> Any:
    """What one method returned on one replicate of that study. If it raised, so does this."""
    job = _jobs(scenarios, methods, seed, False)[scenario]
    with single_threaded_blas():
        return job.methods[method](job.draw(whole_number("replicate", replicate, 0)))


def _jobs(scenarios: Any, methods: Any, seed: int, tv: bool) -> list[Job]:
    listed = [scenarios] if isinstance(scenarios, Scenario) else list(scenarios)
    checked = [
        as_method(method) for method in (methods if isinstance(methods, Iterable) else [methods])
    ]
    if not listed or not checked:
        raise ValueError("a study needs at least one scenario and one method")
    if not all(isinstance(scenario, Scenario) for scenario in listed):
        raise TypeError("scenarios must be a flat list of Scenario")
    word = int(
        np.random.SeedSequence(whole_number("seed", seed, 0)).generate_state(1, np.uint64)[0]
    )
    return [Job(scenario, index, checked, word, tv) for index, scenario in enumerate(listed)]


def _is_built_in(method: Method) -> bool:
    """Users' code may keep state, so it stays on their thread unless they ask otherwise."""
    code = method.function if isinstance(method, Learner) else type(method)
    return not isinstance(method, Custom) and getattr(code, "__module__", "").startswith(
        "gaussadvice."
    )


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} #{i}" for i, name in enumerate(names)]


def _details(scenario: Scenario) -> dict[str, Any]:
    own = {"name": scenario.name, "n": scenario.n}
    return {**scenario.parameters, **{key: value for key, value in own.items() if value}}


def _resume(store: Checkpoint, jobs: list[Job], table: Table) -> list[Span]:
    """A name cannot show that a method's code is unchanged, so a few replicates are run again."""
    done, verified = [], set()
    for batch in store.batches():
        if batch.scenario not in verified:
            verified.add(batch.scenario)
            again = jobs[batch.scenario].run(batch.first, min(batch.count, 3))
            for name, values in again.columns.items():
                if not np.allclose(
                    values, batch.columns[name][:, : again.count], 1e-6, 1e-12, equal_nan=True
                ):
                    raise store.different_study("a method no longer gives the stored results")
        table._store(batch)
        done.append((batch.scenario, batch.first, batch.count))
    return done


def _with_progress(
    batches: Iterator[Batch], total: int, wanted: bool | None, stack: ExitStack
) -> Iterator[Batch]:
    bar, done, started = None, 0, time.perf_counter()
    for batch in batches:
        yield batch
        done += batch.count
        if wanted is None and time.perf_counter() - started > _LONG_RUN:
            wanted = find_spec("tqdm") is not None
        if wanted:
            bar = stack.enter_context(progress_bar(total, " replicates")) if bar is None else bar
            bar.update(done - bar.n)
