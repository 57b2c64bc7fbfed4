"""A sampler on an executor."""

import itertools
import os
import signal
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import gaussadvice as ga
from helpers import assert_same_result, standard

ADVICE = ga.Gaussian(np.ones(60))


def skewed():
    return lambda n, rng: rng.exponential(1.1, (n, 60))


def learn(executor, draw=None, **options):
    return ga.learn_mean(
        ga.parallel(draw or skewed(), executor, seed=1), ADVICE, **{"epsilon": 0.07} | options
    )


class Recording:
    """An executor that runs each task at once, and keeps what came back."""

    def __init__(self):
        self.pieces = []

    def submit(self, function, *arguments):
        self.pieces.append(function(*arguments))
        future = Future()
        future.set_result(self.pieces[-1])
        return future


def test_any_number_of_workers_gives_the_same_bits():
    alone = learn(None)
    assert alone.certified
    assert alone.n_samples > 1024
    for workers in (1, 2, 5):
        with ThreadPoolExecutor(workers) as pool:
            assert_same_result(learn(pool), alone)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert_same_result(learn(pool), alone)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_dask_worker_may_be_killed(tmp_path):
    marker, draw = str(tmp_path / "killed"), skewed()

    def fatal(n, rng):
        if n > 1 and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return draw(n, rng)

    with Client(
        n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=50
    ) as client:
        assert_same_result(learn(client, fatal), learn(None))
    assert os.path.exists(marker)


def test_rows_are_reduced_on_the_workers_and_few_are_wasted():
    result = learn(executor := Recording())
    assert all((piece.sums is not None) == (piece.count > 1) for piece in executor.pieces)
    assert (
        result.n_samples <= sum(piece.count for piece in executor.pieces) <= 1.05 * result.n_samples
    )
    rows = ga.parallel(skewed(), seed=1)(result.n_samples)
    from_rows = ga.learn_mean(rows, ADVICE, epsilon=0.07)
    assert from_rows.n_samples == result.n_samples
    assert_allclose(from_rows.distribution.mean, result.distribution.mean, rtol=1e-12)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("kind", ["gaussian", "product"])
def test_covariances_and_bits_are_what_their_rows_give(kind, exact):
    def draw(n, rng):
        return rng.standard_normal((n, 3)) if kind == "gaussian" else rng.random((n, 3)) < 0.3

    call, executor = getattr(ga, f"learn_{kind}"), Recording()
    result = call(ga.parallel(draw, executor, seed=2), epsilon=0.02, exact=exact)
    assert any(piece.sums is not None for piece in executor.pieces) != exact
    from_rows = call(ga.parallel(draw, seed=2)(2 * result.n_samples), epsilon=0.02, exact=exact)
    assert ga.total_variation(result, from_rows) < 1e-9


def test_sixteen_workers_are_kept_busy():
    """A task waits until fifteen others are running, or gives up. Few may have to."""
    barrier, draw, waits = threading.Barrier(16), skewed(), []

    def together(n, rng):
        try:
            waits.append(barrier.wait(0.2) >= 0)
        except threading.BrokenBarrierError:
            barrier.reset()
            waits.append(False)
        return draw(n, rng)

    with ThreadPoolExecutor(16) as pool:
        learn(pool, together)
    assert np.mean(waits) > 0.7


def test_a_budget_limits_what_the_workers_draw():
    assert learn(executor := Recording(), budget=777, epsilon=0.01).n_samples == 777
    assert sum(piece.count for piece in executor.pieces) == 777


def test_a_failed_run_resumes_in_place_and_keeps_finished_work(tmp_path):
    calls, draw = itertools.count(), skewed()

    def flaky(n, rng):
        if next(calls) == 200:
            time.sleep(0.05)
            raise OSError("node lost")
        return draw(n, rng)

    with ThreadPoolExecutor(3) as pool:
        source, options = (
            ga.parallel(flaky, pool, seed=1),
            {"epsilon": 0.07, "checkpoint": tmp_path / "state"},
        )
        with pytest.raises(OSError, match="node lost"):
            ga.learn_mean(source, ADVICE, **options)
        assert_same_result(ga.learn_mean(source, ADVICE, **options), learn(executor := Recording()))
    # Workers may run 4% ahead of the last row used, which is some tens of pieces. Drawing the
    # finished work again would add hundreds.
    assert next(calls) <= len(executor.pieces) + 50


def test_a_bad_row_is_not_drawn_again(tmp_path):
    def spoilt(n, rng):
        return np.where(rng.random((n, 1)) < 0.005, np.nan, rng.exponential(size=(n, 60)))

    failures = 0
    while failures < 30:
        try:
            result = learn(None, spoilt, checkpoint=tmp_path / "state", epsilon=0.1)
            break
        except ValueError:
            failures += 1
    assert 0 < failures < 30
    assert result.certified


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_from_workers_are_aligned(frame):
    def draw(n, rng):
        return frame({"b": 5 + rng.random(min(n, 2)), "a": rng.random(min(n, 2))})

    advice = ga.Gaussian(pd.Series({"a": 0.0, "b": 0.0}), 1 / 12)
    result = ga.learn_mean(ga.parallel(draw, seed=0), advice, epsilon=0.02)
    assert_allclose(result.distribution.mean[["a", "b"]], [0.5, 5.5], atol=0.03)


def test_each_use_of_a_source_gives_new_rows():
    source = ga.parallel(lambda n, rng: rng.standard_normal(n), seed=0)
    first, second = (
        ga.learn_mean(source, standard(1), epsilon=0.1).distribution.mean for _ in "ab"
    )
    assert first != second
    assert len(np.unique(np.r_[source(700), source(700)])) == 1400
    with pytest.raises(TypeError, match="Executor"):
        ga.parallel(skewed(), 4)
