import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import Lasso

import gaussadvice as ga
from cases import random_advice
from gaussadvice import _core, bounds, study, testers
from helpers import linux_only, standard
from memory import peak_megabytes
from rivals import l1_ball_study, lasso_lars_cv

SCENARIOS = [study.sparse_shift(d=70, s=5, q=3, n=20), study.low_rank_change(d=70, n=90)]
METHODS = [
    study.Empirical(),
    study.L1Ball(3),
    study.CrossValidatedLasso(),
    study.Advised(),
    study.Learner(ga.learn_gaussian, epsilon=0.2),
]


def assert_same(first, second):
    assert first.columns == second.columns
    for name in first.columns:
        assert_array_equal(first[name], second[name], err_msg=name)
    assert first.failures == second.failures


@pytest.fixture(scope="module")
def reference():
    return study.run(SCENARIOS, METHODS, replicates=12, seed=3, threads=1)


@pytest.fixture
def client():
    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        yield client


def test_threads_and_pools_give_the_same_bits(reference):
    assert reference.n_failed == 0
    assert len(np.unique(reference["l2_error"].reshape(reference.shape)[:, 0])) == 24
    for threads in (2, 5):
        assert_same(
            study.run(SCENARIOS, METHODS, replicates=12, seed=3, threads=threads), reference
        )
    for pool in (ThreadPoolExecutor(5), ProcessPoolExecutor(2, get_context("spawn"))):
        with pool:
            assert_same(
                study.run(SCENARIOS, METHODS, replicates=12, seed=3, executor=pool), reference
            )


def test_long_learner_studies_move_to_processes(reference, monkeypatch):
    monkeypatch.setattr(study.schedule, "_WORTH_PROCESSES", -1)
    monkeypatch.setattr(study.schedule, "_TRIAL_SECONDS", 0)
    assert_same(study.run(SCENARIOS, METHODS, replicates=12, seed=3, threads=2), reference)


def test_a_first_batch_that_outlasts_the_wait(reference, monkeypatch):
    waits = iter([wait([])])
    monkeypatch.setattr(study.schedule, "wait", lambda *a, **k: next(waits, None) or wait(*a, **k))
    monkeypatch.setattr(study.schedule, "_TRIAL_SECONDS", 0)
    assert_same(study.run(SCENARIOS, METHODS, replicates=12, seed=3, threads=2), reference)


def test_bits_do_not_depend_on_where_arrays_fall_in_memory(rng):
    coins = study.Scenario(
        ga.BinaryProduct(rng.uniform(0.4, 0.6, 300)), ga.BinaryProduct(np.full(300, 0.5)), 99
    )
    dense = study.Scenario(
        truth := random_advice(40, rng), ga.Gaussian(truth.mean + 0.01, truth.covariance), 9
    )
    studies = [
        (SCENARIOS, METHODS[::4]),
        (coins, study.Learner(ga.learn_product, epsilon=0.1)),
        (dense, [*METHODS[:4], study.Learner(ga.learn_mean, epsilon=0.1)]),
    ]
    for scenarios, methods in studies:
        tables, clutter = [], []
        for _ in range(6):
            clutter += [np.empty(size) for size in rng.integers(1, 120, 30)]
            tables.append(study.run(scenarios, methods, replicates=4, tv=True))
            assert_same(tables[-1], tables[0])


def test_native_batches_do_not_depend_on_their_cuts():
    one, two = (study.run(SCENARIOS[0], METHODS[:4], replicates=20_000, threads=t) for t in (1, 2))
    assert_same(one, two)
    assert not np.array_equal(
        study.run(SCENARIOS[0], METHODS[0], replicates=9, seed=1)["kl"], one["kl"][:9]
    )


def dying_once(marker):
    def method(draw):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return draw.mean

    return study.Custom(method)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_dask_gives_the_same_bits_even_if_a_worker_is_killed(reference, client, tmp_path):
    assert_same(study.run(SCENARIOS, METHODS, replicates=12, seed=3, executor=client), reference)
    method = dying_once(tmp_path / "died")
    survived = study.run(SCENARIOS, method, replicates=50, executor=client)
    assert (tmp_path / "died").exists()
    assert_same(survived, study.run(SCENARIOS, method, replicates=50))


def test_a_broken_process_pool_is_replaced(tmp_path):
    method = dying_once(tmp_path / "died")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        survived = study.run(SCENARIOS, method, replicates=50, executor=pool)
    assert (tmp_path / "died").exists()
    assert_same(survived, study.run(SCENARIOS, method, replicates=50))


def test_moments_of_a_dask_array_never_gather_it(rng, monkeypatch):
    import dask.array as da

    rows = rng.standard_normal((1000, 6))
    monkeypatch.setattr(da.Array, "__array__", None)
    assert_allclose(
        ga.Moments.from_rows(da.from_array(rows, ((0, *[50] * 20), 4))).covariance, np.cov(rows.T)
    )
    rows[777, 5] = np.nan
    with pytest.raises(ValueError, match="row 777, column 5"):
        ga.Moments.from_rows(da.from_array(rows, (50, 4)))


@pytest.mark.parametrize("dense", [False, True])
def test_replay_matches_the_batches(rng, dense):
    advice = random_advice(30, rng, dense)
    truth = ga.Gaussian(advice.mean + (np.arange(30) < 3), advice.covariance)
    scenarios, methods = (
        [SCENARIOS[0], study.Scenario(truth, advice, 23)],
        [*METHODS[:4], study.Learner(ga.learn_mean, epsilon=0.3)],
    )
    table = study.run(scenarios, methods, replicates=9, seed=5, tv=True)
    for m in range(5):
        result = study.replay(scenarios, methods, seed=5, scenario=1, method=m, replicate=7)
        fitted = (
            result.distribution
            if hasattr(result, "distribution")
            else ga.Gaussian(result, advice.covariance)
        )
        row = (table["scenario"] == 1) & (table["method"] == m) & (table["replicate"] == 7)
        expected = (
            np.linalg.norm(fitted.mean - truth.mean),
            ga.kl_divergence(truth, fitted),
            ga.total_variation(truth, fitted),
        )
        assert_allclose([table[name][row][0] for name in ("l2_error", "kl", "tv")], expected)


def test_methods_share_their_draws():
    def from_rows(rows, advice):
        answer = rows.mean(axis=0)
        rows[:] = 0
        return answer

    methods = [study.Empirical(), from_rows, from_rows, lambda rows, _: ga.Moments.from_rows(rows)]
    errors = study.run(
        [SCENARIOS[0], study.sparse_change(d=6, pairs=1, n=9)], methods, replicates=5
    )["l2_error"].reshape(2, 4, 5)
    assert_allclose(errors[0, 1:3], [errors[0, 0]] * 2)
    assert_allclose(errors[1, 3], errors[1, 0])
    assert_array_equal(study.run(SCENARIOS[0], methods[0], replicates=5)["l2_error"], errors[0, 0])
    bits = study.Scenario(ga.BinaryProduct([0.2, 0.6]), ga.BinaryProduct([0.5, 0.5]), 30)
    assert_allclose(*study.run(bits, methods[:2], replicates=5)["l2_error"].reshape(2, 5))


def test_simulated_studies_have_the_law_of_real_rows(rng):
    scenario = study.sparse_shift(d=40, s=8, q=4, n=12)
    ours = study.run(scenario, [study.L1Ball(4), study.CrossValidatedLasso()], replicates=4000)[
        "l2_error"
    ].reshape(2, -1)
    folds = (
        [
            part.mean(axis=0)
            for part in np.array_split(scenario.truth.mean + rng.standard_normal((12, 40)), 5)
        ]
        for _ in range(4000)
    )
    lasso = [
        np.linalg.norm(_core.cross_validated_lasso(np.array(f), 12)[0] - scenario.truth.mean)
        for f in folds
    ]
    assert (
        stats.ks_2samp(ours[0], l1_ball_study(scenario.truth.mean, 12, 4, 4000, rng)).pvalue > 1e-3
    )
    assert stats.ks_2samp(ours[1], lasso).pvalue > 1e-3


@pytest.mark.parametrize("size", [0, 1, 1e3])
def test_cross_validated_lasso_matches_scikit_learn(rng, size):
    rows = size * (np.arange(60) < 9) + rng.standard_normal((10, 60))
    folds = rows.reshape(5, 2, 60).mean(axis=1)
    estimate, threshold = _core.cross_validated_lasso(folds, 10)
    at_our_penalty = Lasso(threshold / 60, fit_intercept=False, tol=1e-12).fit(
        np.tile(np.eye(60), (10, 1)), rows.ravel()
    )
    assert_allclose(estimate, at_our_penalty.coef_, atol=1e-9)

    def held_out_error(t):
        trained = (folds.sum(axis=0) - folds) / 4
        return np.square(trained - trained.clip(-t, t) - folds).sum()

    theirs = 60 * lasso_lars_cv(rows).alpha_
    assert (
        held_out_error(threshold)
        <= min(map(held_out_error, [theirs, *np.linspace(0, 3, 3000)])) + 1e-9
    )
    assert threshold == pytest.approx(theirs, abs=0.03)


def test_failures_are_recorded_and_summaries_skip_them():
    def flaky(draw):
        if draw.rng.random() < 0.4:
            raise ArithmeticError("no luck")
        return draw.mean

    table = study.run(SCENARIOS[0], [study.Custom(flaky), lambda *_: [1, 2]], replicates=400)
    frame, summary = table.to_pandas(), table.summary()
    good = frame[frame.route != "failed"]
    assert summary["failed"].tolist() == [400 - len(good), 400]
    assert_allclose(
        [summary["l2_error"][0], summary["l2_error_se"][0]],
        [good.l2_error.mean(), good.l2_error.sem()],
    )
    assert (set(good.method), set(good.q)) == ({"flaky"}, {3})
    assert {f.message for f in table.failures} == {
        "ArithmeticError: no luck",
        "ValueError: the method returned 2 values, not 70",
    }
    assert "±" in repr(summary)
    with pytest.raises(ArithmeticError):
        study.replay(SCENARIOS[0], study.Custom(flaky), replicate=table.failures[0].replicate)


def test_mistakes_are_refused_before_running():
    with pytest.raises(ValueError, match="needs n >= 5"):
        study.run(study.sparse_shift(s=1, q=1, n=4), METHODS, replicates=1)
    with pytest.raises(TypeError, match="epsilon"):
        study.Learner(ga.learn_mean)
    with pytest.raises(TypeError, match="rows, advice"):
        study.run(SCENARIOS, lambda rows: rows, replicates=1)
    with pytest.raises(TypeError, match="instance"):
        study.run(SCENARIOS, [study.Empirical], replicates=1)


def test_testers_and_learners_as_methods(capsys):
    null, far = study.hard_closeness(d=200, epsilon=0.2, n=4000)
    binary = [
        study.Tester(t) for t in (testers.product_identity_test, testers.product_closeness_test)
    ]
    binary += [
        study.Tester(t, epsilon=0.2)
        for t in (testers.product_identity_decision, testers.product_closeness_decision)
    ]
    wrong = study.Scenario(ga.Gaussian([1, 0], [2, 1]), standard(2), 200)
    gaussian = [
        study.Tester(t, epsilon1=0, epsilon2=0.9)
        for t in (testers.tolerant_mean_test, testers.tolerant_covariance_test)
    ]
    gaussian += [study.Tester(ga.certify_mean), study.Tester(ga.certify_gaussian)]
    right = study.Scenario(standard(2), standard(2), 200)
    for scenarios, methods in (([null, far], binary), ([right, wrong], gaussian)):
        size, power = (
            study.run(scenarios, methods, replicates=40).summary()["rejection_rate"].reshape(2, -1)
        )
        assert size.max() < 0.2 < 0.9 < power.min()
    learners = [
        study.Learner(f, epsilon=0.1)
        for f in (ga.test_and_optimize_mean, ga.test_and_optimize_covariance)
    ]
    assert set(study.run(right, learners, replicates=3, progress=True)["route"]) == {"advice"}
    assert "replicates" in capsys.readouterr().err


KILLED_STUDY = """
import os, sys
from gaussadvice import study
calls = []
def method(draw):
    calls.append(1)
    if len(calls) == 30_000:
        os.kill(os.getpid(), 9)
    return draw.mean
scenario = study.sparse_shift(d=5, s=1, q=1, n=3)
study.run(scenario, study.Custom(method), replicates=31_000, checkpoint=sys.argv[1])
"""


def test_a_killed_study_resumes_to_the_same_bits(tmp_path):
    path, calls = tmp_path / "study.db", []
    assert subprocess.run([sys.executable, "-c", KILLED_STUDY, path]).returncode == -signal.SIGKILL
    with pytest.raises(ValueError, match="replicates are missing"):
        study.load(path)
    arguments = (
        study.sparse_shift(d=5, s=1, q=1, n=3),
        study.Custom(lambda draw: calls.append(1) or draw.mean, name="method"),
    )
    resumed = study.run(*arguments, replicates=31_000, checkpoint=path)
    assert 1000 < len(calls) < 31_000
    assert_same(resumed, study.run(*arguments, replicates=31_000))
    assert_same(study.load(path), resumed)


def test_other_checkpoints_are_refused_and_left_alone(tmp_path):
    path = tmp_path / "study.db"
    same = {
        "scenarios": SCENARIOS[0],
        "methods": lambda rows, _: rows[0],
        "replicates": 5,
        "checkpoint": path,
    }
    study.run(**same)
    before = path.read_bytes()
    changes = [
        {"seed": 1},
        {"replicates": 6},
        {"tv": True},
        {"methods": METHODS[0]},
        {"methods": lambda rows, _: rows[1]},
        {"scenarios": study.sparse_shift(d=70, s=5, q=3, n=20, rng=1)},
    ]
    for change in changes:
        with pytest.raises(ValueError, match="different study"):
            study.run(**same | change)
    assert path.read_bytes() == before
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="version 99"):
        study.run(**same)
    path.write_text("my notes, which are not a checkpoint")
    with pytest.raises(ValueError, match="not a readable checkpoint"):
        study.run(**same)
    assert path.read_text().startswith("my notes")


def test_the_first_checkpoint_format_opens_and_resumes(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / "checkpoint-1.db", tmp_path)
    stored = study.load(path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM batches WHERE first > 0")
    methods = [study.L1Ball(1), lambda *_: 1 / 0]
    resumed = study.run(
        study.sparse_shift(d=4, s=2, q=1, n=5), methods, replicates=6, tv=True, checkpoint=path
    )
    assert_allclose(stored["tv"], resumed["tv"])
    assert stored.failures == resumed.failures
    assert stored.n_failed == 6


@linux_only
def test_ten_million_replicates_need_little_beyond_their_columns():
    script = """
from gaussadvice import study
table = study.run(study.sparse_shift(d=8, s=2, q=1, n=30), study.L1Ball(1), replicates=10**7)
assert table.summary()["l2_error_se"] < 1e-4
"""
    assert peak_megabytes(script) < 25 * 10 + 200


@pytest.mark.parametrize("epsilon", [0.05, 0.1])
def test_hard_families_are_hard(epsilon):
    options = {"d": 40, "epsilon": epsilon, "members": 5}
    means, covariances = (
        study.hard_means(l1_error=2, **options),
        study.hard_covariances(l1_error=12, **options),
    )
    for family in (
        means,
        covariances,
        study.lecture_covariances(**options),
        study.hard_products(**options),
    ):
        distances = [ga.total_variation(a.truth, b.truth) for a, b in combinations(family, 2)]
        assert 2 * epsilon < min(distances) <= max(distances) < 5 * epsilon
    assert max(np.abs(s.truth.mean).sum() for s in means) <= 2
    assert max(np.abs(s.truth.covariance - np.eye(40)).sum() for s in covariances) <= 12
    null, far = study.hard_closeness(d=1000, epsilon=epsilon, n=100)
    assert ga.total_variation(null.truth, null.advice) == 0
    assert epsilon <= ga.total_variation(far.truth, far.advice) < 1.3 * epsilon
    with pytest.raises(ValueError, match="found only"):
        study.hard_means(d=1, epsilon=epsilon, l1_error=2)


def test_bounds_have_their_orders():
    assert bounds.mean_upper(10**4, 0.1, 0).value == pytest.approx(1e5)
    assert bounds.mean_upper(10**4, 0.1, 1e9).value == pytest.approx(1.1e6)
    assert bounds.covariance_upper(100, 0.1, 0.5).value == pytest.approx(1e6 * 0.26)
    assert "unproved" in bounds.covariance_upper(100, 0.1, 1).caveat
    assert bounds.mean_lower(1000, 0.1, 1).value == pytest.approx(1e4 / np.log(10))
    assert bounds.covariance_lower(10, 0.1, 1e9).value == pytest.approx(
        bounds.gaussian_learning(10, 0.1).value / np.log(10)
    )
    assert float(bounds.product_closeness(10**8, 0.1)) == pytest.approx(1e7)
