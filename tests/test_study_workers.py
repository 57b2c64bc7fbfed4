"""Where a study runs, and what is left when it is cut short."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import gaussadvice as ga
from cases import random_advice
from gaussadvice import study
from study_cases import METHODS, SCENARIOS, SMALL, assert_part_of, assert_same

SPAWN = get_context("spawn")


def usual_study(**options):
    return study.run(SCENARIOS, METHODS, replicates=12, seed=3, **options)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture(scope="module")
def reference():
    return usual_study(threads=1)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, SPAWN) as pool:
        yield pool


def test_threads_and_pools_give_the_same_bits(reference, processes):
    assert reference.n_failed == 0
    assert len(np.unique(reference["l2_error"].reshape(reference.shape)[:, 0])) == 24
    assert_same(usual_study(threads=2), reference)
    assert_same(usual_study(threads=5, batch_size=5), reference)
    with ThreadPoolExecutor(5) as threads:
        assert_same(usual_study(executor=threads), reference)
    assert_same(usual_study(executor=processes), reference)


def test_bits_do_not_depend_on_the_threads_of_blas_which_are_put_back(rng):
    scenario = study.Scenario(random_advice(300, rng), random_advice(300, rng), 400)
    methods = [study.L1Ball(3), lambda rows, _: ga.Gaussian(rows.mean(0), np.cov(rows.T))]
    tables = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            before = blas_threads()  # A solver's own BLAS may be built for one thread.
            tables.append(study.run(scenario, methods, replicates=2, tv=True))
            assert threads in before
            assert blas_threads() == before
    assert_same(*tables)


def test_studies_that_overlap_leave_blas_as_it_was():
    both_running, first_is_over = threading.Barrier(2, timeout=60), threading.Event()
    first_is_running = threading.Event()

    def early(draw):
        first_is_running.set()
        both_running.wait()
        return draw.mean

    def late(draw):
        both_running.wait()
        first_is_over.wait(60)
        return draw.mean

    with threadpool_limits(3), ThreadPoolExecutor(2) as pool:
        before = blas_threads()
        first = pool.submit(study.run, SMALL, study.Custom(early), replicates=1)
        first_is_running.wait(60)
        second = pool.submit(study.run, SMALL, study.Custom(late), replicates=1)
        assert first.result().n_failed == 0
        first_is_over.set()
        assert second.result().n_failed == 0
        assert blas_threads() == before


def test_work_runs_only_where_it_was_asked_to(tmp_path):
    def places(**options):
        seen = set()
        method = study.Custom(lambda draw: seen.add(threading.current_thread()) or draw.mean)
        study.run(SMALL, method, replicates=50, **options)
        return seen

    assert places() == places(threads=1) == {threading.current_thread()}
    assert len(places(threads=2) - {threading.current_thread()}) in (1, 2)
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(threading.current_thread).result()
        for _ in ("a first run", "the replicates that a resumed run checks"):
            assert places(executor=pool, checkpoint=tmp_path / "study.db") == {worker}
    with pytest.raises(TypeError, match="executor"):
        places(executor=4)


def test_the_callers_limits_hold_on_workers_and_do_not_stay(processes, monkeypatch):
    method = study.Custom(lambda draw: draw.advice.sample(1000, 0).mean(axis=0))
    with monkeypatch.context() as patch:
        patch.setattr(ga.limits, "max_bytes", 10_000)
        here = study.run(SMALL, method, replicates=8)
        assert here.n_failed == 8
        assert_same(study.run(SMALL, method, replicates=8, threads=2), here)
        assert_same(study.run(SMALL, method, replicates=8, executor=processes), here)
    assert processes.submit(SMALL.advice.sample, 1000).result().shape == (1000, 5)


def start_of_a_long_learner_study(threads):
    calls = []

    def slow_fit(statistics, advice):
        calls.append(time.sleep(0.02))
        if len(calls) > 40:
            raise KeyboardInterrupt
        return advice

    learner = study.Learner(ga.learn_mean, epsilon=0.1, fit=slow_fit)
    with suppress(KeyboardInterrupt):
        study.run(study.sparse_shift(s=5, q=5), learner, replicates=500, threads=threads)
    return len(calls)


def test_a_long_study_of_learners_runs_inside_a_daemonic_process():
    """Such a process may have no children."""
    with SPAWN.Pool(1) as daemons:
        assert daemons.apply_async(start_of_a_long_learner_study, [2]).get(100) > 40


def test_bits_do_not_depend_on_where_arrays_fall_in_memory(rng):
    coins = study.Scenario(
        ga.BinaryProduct(rng.uniform(0.4, 0.6, 300)), ga.BinaryProduct(np.full(300, 0.5)), 99
    )
    truth = random_advice(41, rng)
    dense = study.Scenario(truth, ga.Gaussian(truth.mean + 0.01, truth.covariance), 9)
    studies = [
        (SCENARIOS, METHODS[::4]),
        (coins, [study.Empirical(), study.Learner(ga.learn_product, epsilon=0.1)]),
        (dense, [*METHODS[:4], study.Learner(ga.learn_mean, epsilon=0.1)]),
    ]
    for scenarios, methods in studies:
        tables, clutter = [], []
        for _ in range(6):
            clutter += [np.empty(size) for size in rng.integers(1, 120, 30)]
            tables.append(study.run(scenarios, methods, replicates=4, tv=True))
            assert_same(tables[-1], tables[0])


def dying_once(marker, at_call=0):
    calls = []

    def method(draw):
        calls.append(1)
        if len(calls) > at_call and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return draw.mean

    return study.Custom(method)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_dask_gives_the_same_bits_even_if_a_worker_is_killed(reference, tmp_path):
    from distributed import Client

    method = dying_once(tmp_path / "died")
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        assert_same(usual_study(executor=client), reference)
        survived = study.run(SCENARIOS, method, replicates=20, executor=client)
    assert (tmp_path / "died").exists()
    assert_same(survived, study.run(SCENARIOS, method, replicates=20))


def test_a_broken_pool_raises_and_finished_work_is_kept(tmp_path):
    method, path = dying_once(tmp_path / "died", at_call=30), tmp_path / "study.db"
    with ProcessPoolExecutor(1, SPAWN) as pool, pytest.raises(BrokenExecutor) as raised:
        study.run(SMALL, method, replicates=50, executor=pool, checkpoint=path)
    whole = study.run(SMALL, method, replicates=50, checkpoint=tmp_path / "whole.db")
    assert raised.value.table.n_pending == 20
    assert_part_of(raised.value.table, whole)
    assert_same(study.load(path), raised.value.table)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_leaves_every_finished_replicate_in_the_exception(threads):
    calls = []

    def method(draw):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return draw.mean

    with pytest.raises(KeyboardInterrupt) as raised:
        study.run(SMALL, study.Custom(method), replicates=100, batch_size=100, threads=threads)
    table, whole = raised.value.table, study.run(SMALL, study.Custom(method), replicates=100)
    assert_part_of(table, whole)
    summary = table.summary()
    assert (table.n_pending, summary["pending"], summary["replicates"]) == (93, 93, 7)
    assert_allclose(summary["kl"], whole["kl"][:7].mean())
    assert "7 of 100" in raised.value.__notes__[0]
    assert "93 pending" in repr(table)
