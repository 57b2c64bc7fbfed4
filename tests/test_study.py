"""Methods, scenarios and tables. Workers, checkpoints and kernels have files of their own."""

import pickle
import tracemalloc
from itertools import combinations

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
from study_cases import METHODS, SCENARIOS, SMALL, assert_same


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


BITS = study.Scenario(ga.BinaryProduct([0.2, 0.6]), ga.BinaryProduct([0.5, 0.5]), 30)


@pytest.mark.parametrize(
    ("scenario", "make", "cause"),
    [
        (SMALL, lambda: study.Learner(ga.learn_mean, epsilon=5), "epsilon"),
        (SMALL, lambda: study.Learner(ga.learn_gaussian, epsilon=0.1, delta=2), "delta"),
        (SMALL, lambda: study.Learner(ga.learn_mean, budget=-3), "budget"),
        (SMALL, lambda: study.Learner(ga.learn_mean, budget=9, checkpoint="a"), "checkpoint"),
        (SMALL, lambda: study.Learner(ga.learn_product, epsilon=0.1), "BinaryProduct"),
        (BITS, lambda: study.Learner(ga.learn_product, epsilon=5), "epsilon"),
        (
            SMALL,
            lambda: study.Learner(ga.test_and_optimize_mean, epsilon=0.1, constants="?"),
            "constants",
        ),
        (
            SMALL,
            lambda: study.Tester(testers.tolerant_mean_test, epsilon1=2, epsilon2=1),
            "epsilon",
        ),
        (BITS, lambda: study.Tester(testers.product_closeness_decision), "epsilon"),
        (BITS, lambda: study.Tester(testers.product_identity_test, resamples=0), "resamples"),
        (SMALL, lambda: study.Tester(ga.certify_mean, delta=5), "delta"),
        (SMALL, lambda: study.Tester(ga.certify_mean, epsilon=0.1), "epsilon"),
        (BITS, lambda: study.Tester(ga.certify_mean), "Gaussian"),
        (SMALL, lambda: study.Custom(lambda rows, advice: advice), "draw"),
    ],
)
def test_options_that_would_fail_every_replicate_are_refused_at_once(scenario, make, cause):
    calls = []
    with pytest.raises((ValueError, TypeError), match=cause):
        study.run(scenario, [study.Custom(calls.append), make()], replicates=3)
    assert not calls


@pytest.mark.parametrize("name", ["kl", "method", "scenario", "kl_se", "failed", "replicates", "n"])
def test_a_parameter_may_have_the_name_of_a_column(name):
    parameters = {name: 77, f"scenario_{name}": 88, "a": 1, "a_se": 2}
    scenario = study.Scenario(SMALL.truth, SMALL.advice, 5, parameters=parameters)
    table = study.run(scenario, study.Empirical(), replicates=4)
    summary = table.summary()
    for shown in (summary, table.to_pandas()):
        assert shown[f"scenario_scenario_{name}"][0] == 77
        assert shown[f"scenario_{name}"][0] == 88
    assert (summary["kl"], summary["method"], summary["n"]) == (table["kl"].mean(), "Empirical", 5)
    assert "a_se" in repr(summary)


def test_results_and_draws_are_read_only():
    table = study.run(SMALL, study.Empirical(), replicates=3)
    for name in table.columns:
        with pytest.raises(ValueError, match="read-only"):
            table[name][0] = 0
    frame = table.to_pandas()
    frame.loc[0, ["kl", "route"]] = 5.0, "failed"
    assert_same(table, study.run(SMALL, study.Empirical(), replicates=3))
    assert_same(pickle.loads(pickle.dumps(table)), table)
    views = (
        (lambda d: d.mean, lambda d: d.moments.mean),
        (lambda d: d.mean, lambda d: d.counts.ones),
    )
    for scenario, reads in zip((SMALL, BITS), views, strict=True):
        spoilers = [study.Custom(lambda draw, read=read: read(draw).fill(0)) for read in reads]
        honest = study.Custom(lambda draw: draw.mean)
        table = study.run(scenario, [*spoilers, honest], replicates=2)
        assert ["read-only" in failure.message for failure in table.failures] == [True] * 4
        assert_array_equal(table["kl"][4:], study.run(scenario, honest, replicates=2)["kl"])


@pytest.mark.parametrize("d", [1, 50])
def test_binary_rows_take_little_memory_or_are_refused_at_once(d, monkeypatch):
    def frequencies(rows, advice):
        return np.array([np.count_nonzero(column) for column in rows.T]) / len(rows)

    coins = ga.BinaryProduct(np.full(d, 0.3))
    cells = 1_000_000
    scenario = study.Scenario(coins, coins, cells // d)
    expected = study.run(scenario, study.Empirical(), replicates=1)
    tracemalloc.start()
    table = study.run(scenario, frequencies, replicates=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_allclose(table["kl"], expected["kl"])
    assert peak < 6 * cells
    monkeypatch.setattr(ga.limits, "max_bytes", 4 * cells)
    with pytest.raises(MemoryError, match="a sample of"):
        study.run(scenario, frequencies, replicates=1)


def test_methods_and_results_keep_the_homes_that_stored_pickles_name():
    homes = {
        "methods": "Advised CrossValidatedLasso Custom Empirical L1Ball Learner Tester",
        "table": "Failure Summary Table",
        "scenarios": "Scenario",
    }
    for module, names in homes.items():
        for name in names.split():
            assert pickle.loads(f"cgaussadvice.study.{module}\n{name}\n.".encode()) is getattr(
                study, name
            )


def test_a_subclass_of_a_built_in_method_runs_its_own_code():
    class Trusting(study.Empirical):
        def __call__(self, draw):
            return draw.advice

    assert_allclose(study.run(SMALL, Trusting(), replicates=2)["l2_error"], 1)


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
