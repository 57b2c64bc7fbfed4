import numpy as np
import pytest

import gaussadvice as ga
from cases import at_distance, just_outside, random_advice, symmetric_root
from gaussadvice import test_and_optimize_covariance, test_and_optimize_mean
from gaussadvice.published.covariance import frobenius_allowance
from helpers import assert_rate_at_most, misses, sampler, standard


def assert_ends_well(result, truth, route):
    assert (result.route, result.certified) == (route, True), result.reason
    assert ga.total_variation(result.distribution, truth) <= result.epsilon


@pytest.mark.parametrize("constants", ["tight", "printed"])
@pytest.mark.parametrize(("error", "route"), [(0, "advice"), (0.3, "optimized"), (30, "empirical")])
def test_every_route_of_algorithm_1(rng, error, route, constants):
    advice, shift = random_advice(200, rng), error * np.eye(200)[17]
    truth = ga.Gaussian(advice.mean + symmetric_root(advice.covariance) @ shift, advice.covariance)
    options = {"epsilon": 0.1, "constants": constants, "block_size": 2, "alpha": 5e-4}
    result, plan = (
        test_and_optimize_mean(ga.simulate(truth, rng), advice, **options),
        ga.plan_mean(advice, **options),
    )
    assert_ends_well(result, truth, route)
    assert result.l1_bound >= max(error, plan.least_l1_bound * (1 - 1e-12))
    extra = result.n_samples - plan.n_test
    assert {
        "advice": extra == 0,
        "optimized": 0 < extra <= plan.n_optimize,
        "empirical": extra == plan.n_empirical,
    }[route]


@pytest.mark.parametrize("d", [1, 2, 100])
def test_algorithm_1_runs_on_a_real_sampler_and_keeps_its_guarantee(d):
    assert_ends_well(
        test_and_optimize_mean(sampler(standard(d)), standard(d), epsilon=0.1),
        standard(d),
        "advice",
    )
    assert_rate_at_most(
        misses(test_and_optimize_mean, just_outside("dense", d, 0.1), standard(d), 300, 0.1), 0.05
    )


@pytest.mark.parametrize(
    ("error", "route"), [(0, "advice"), (0.25, "optimized"), (30, "empirical")]
)
def test_original_coordinates(rng, error, route):
    advice = ga.Gaussian(
        rng.standard_normal(400), 0.5 ** np.abs(np.subtract.outer(*[np.arange(400)] * 2))
    )
    truth = ga.Gaussian(advice.mean + error * np.eye(400)[9], advice.covariance)
    result = test_and_optimize_mean(
        ga.simulate(truth, rng),
        advice,
        epsilon=0.1,
        coordinates="original",
        block_size=2,
        alpha=2e-4,
    )
    assert_ends_well(result, truth, route)
    assert result.l1_bound >= error
    assert route != "optimized" or np.abs(
        result.distribution.mean - advice.mean
    ).sum() <= result.l1_bound * (1 + 1e-9)


@pytest.mark.parametrize(
    ("constants", "solver"), [("tight", "scs"), ("tight", "native"), ("printed", "scs")]
)
@pytest.mark.parametrize(
    ("error", "route"), [(0, "advice"), (0.25, "optimized"), (0.9, "empirical")]
)
def test_every_route_of_algorithm_6(rng, error, route, constants, solver):
    """The advice overstates a variance, so the paper's floor of 1 would exclude the truth."""
    advice, change = random_advice(20, rng), np.eye(20)
    change[0, 1] = change[1, 0] = error
    root = symmetric_root(advice.covariance)
    truth = ga.Gaussian(advice.mean + 5, root @ change @ root)
    options = {
        "epsilon": 0.1,
        "constants": constants,
        "solver": solver,
        "block_size": 2,
        "alpha": 3e-5,
    }
    result = test_and_optimize_covariance(ga.simulate(truth, rng), advice, **options)
    assert_ends_well(result, truth, route)
    assert result.l1_bound >= 2 * error
    assert (
        error == 0 or ga.total_variation(ga.Gaussian(truth.mean, advice.covariance), truth) > 0.08
    )
    assert result.rounds[0].n_samples == ga.plan_covariance(advice, **options).n_test


@pytest.mark.parametrize(("early_stop", "route"), [(True, "advice"), (False, "optimized")])
def test_algorithm_6_on_a_real_sampler(early_stop, route):
    truth = ga.Gaussian(np.full(20, 3))
    result = test_and_optimize_covariance(
        sampler(truth), standard(20), epsilon=0.1, early_stop=early_stop
    )
    assert_ends_well(result, truth, route)


@pytest.mark.parametrize("kind", ["variance up", "variance down"])
@pytest.mark.parametrize(
    ("d", "options"), [(1, {}), (3, {"eta": 0}), (6, {"scheme": "random", "eta": 0.5, "rng": 0})]
)
def test_algorithm_6_keeps_its_guarantee(d, options, kind):
    truth = just_outside(kind, d, 0.1)
    assert_rate_at_most(
        misses(test_and_optimize_covariance, truth, standard(d), 40, 0.1, **options), 0.05
    )


def test_rank_deficient_covariances(rng):
    root = rng.standard_normal((6, 3))
    flat = ga.Gaussian(np.ones(6), root @ root.T)
    for truth, advice, route in [
        (flat, flat, "advice"),
        (flat, standard(6), "empirical"),
        (standard(6), flat, "empirical"),
    ]:
        assert_ends_well(
            test_and_optimize_covariance(sampler(truth), advice, epsilon=0.3), truth, route
        )
    assert_ends_well(test_and_optimize_mean(sampler(flat), flat, epsilon=0.1), flat, "advice")


def test_the_frobenius_allowance_is_exact_for_one_small_variance():
    allowance = frobenius_allowance(0.02)
    assert ga.kl_divergence(ga.Gaussian([0], [1 - allowance]), standard(1)) == pytest.approx(0.02)


def test_plans():
    assert ga.plan_mean(standard(243), epsilon=0.1, eta=0.1).block_size == 9
    assert ga.plan_covariance(standard(9), epsilon=0.1, eta=0).block_size == 2
    plan = ga.plan_covariance(standard(20), epsilon=0.1)
    assert plan.least_l1_bound == pytest.approx(0.45 * plan.l1_limit)
    assert plan.n_test < 2e6


@pytest.mark.parametrize("plan", [ga.plan_mean, ga.plan_covariance])
def test_an_epsilon_below_a_floats_precision_is_refused_by_name(plan):
    with pytest.raises(ValueError, match="epsilon must be at least"):
        plan(standard(3), epsilon=1e-200)


def test_an_epsilon_that_leaves_the_covariance_no_allowance_is_refused():
    with pytest.raises(ValueError, match="larger epsilon"):
        ga.plan_covariance(standard(3), epsilon=1e-14, constants="printed")


def test_huge_counts_are_refused_at_once_unless_simulated():
    def never(n):
        raise AssertionError

    with pytest.raises(ValueError, match=r"could draw [\d,]+ rows.*limits.max_samples"):
        test_and_optimize_covariance(never, standard(20), epsilon=0.1, constants="printed")
    assert (
        test_and_optimize_covariance(
            ga.simulate(standard(20), 0), standard(20), epsilon=0.1, constants="printed"
        ).n_samples
        > 1e9
    )


@pytest.mark.parametrize("algorithm", [test_and_optimize_mean, test_and_optimize_covariance])
def test_a_short_source_is_not_certified(rng, algorithm):
    result = algorithm(rng.standard_normal((50, 5)), standard(5), epsilon=0.1)
    assert (result.certified, result.tv_bound, result.n_samples) == (False, 1, 50)
    assert result.n_missing > 0


def test_an_unconverged_solver_claims_nothing(monkeypatch):
    stopped = ga.solvers.Solution(np.eye(3), "not converged", 1, 1.0)
    monkeypatch.setattr(ga.published.covariance, "nearest_covariance", lambda *_, **__: stopped)
    result = test_and_optimize_covariance(
        ga.simulate(standard(3), 0), standard(3), epsilon=0.1, early_stop=False
    )
    assert (result.route, result.certified, result.tv_bound) == ("optimized", False, 1)


def one_correlation_just_outside(d):
    change = np.zeros((d, d))
    change[0, 1] = change[1, 0] = 1
    return at_distance(
        lambda s: ga.Gaussian(np.zeros(d), np.eye(d) + s * change), standard(d), 0.1001, 0.9
    )


@pytest.mark.parametrize(
    ("algorithm", "truth", "block_size"),
    [
        (test_and_optimize_mean, just_outside("one coordinate", 400, 0.1), 1),
        (test_and_optimize_covariance, one_correlation_just_outside(20), 2),
    ],
)
def test_the_optimized_route_keeps_the_guarantee(algorithm, truth, block_size):
    d, options = truth.dimension, {"epsilon": 0.1, "alpha": 3e-5, "block_size": block_size}
    results = [algorithm(ga.simulate(truth, seed), standard(d), **options) for seed in range(40)]
    assert {result.route for result in results} == {"optimized"}
    assert_rate_at_most([ga.total_variation(result, truth) > 0.1 for result in results], 0.05)
