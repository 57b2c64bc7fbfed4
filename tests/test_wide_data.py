"""Far fewer rows than columns."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import gaussadvice as ga
from gaussadvice import _core
from gaussadvice._estimators.residuals import held_out_residuals
from helpers import standard


def factor_model(d, rng, k=4):
    spread = ga.Covariance.low_rank(rng.standard_normal((d, k)), rng.lognormal(0, 0.5, d))
    return ga.Gaussian(rng.standard_normal(d), spread)


def chain(d, correlation=0.7):
    return ga.Gaussian(np.zeros(d), correlation ** np.abs(np.subtract.outer(*[np.arange(d)] * 2)))


def test_nothing_builds_a_square_array(rng):
    truth = factor_model(d := 8000, rng)
    rows = truth.sample(20, rng)
    tracemalloc.start()
    advice = ga.estimate_gaussian(truth.sample(20, rng))
    estimate = ga.estimate_gaussian(rows, advice)
    assert estimate.distribution.spread.form == "low rank"
    assert ga.kl_divergence(truth, estimate) < 0.7 * ga.kl_divergence(truth, advice)
    assert estimate.parameter_covariance(np.ones(d)).shape == (1, 1)
    assert ga.estimate_mean(rows, truth).advice_weight > 0.9
    assert ga.certify_mean(rows, truth, exact=True).certified
    for exact in (False, True):
        assert ga.certify_gaussian(rows, truth, exact=exact).tv_bound == 1
    assert ga.certify_gaussian(rows + 1, standard(d), exact=True).pvalue < 1e-6
    assert len(ga.find_discrepancies(rows, truth)) < 2
    assert tracemalloc.get_traced_memory()[1] < 2 * d * d
    tracemalloc.stop()


@pytest.mark.parametrize("form", ["low rank", "full", "singular", "diagonal"])
def test_good_advice_helps_and_bad_advice_costs_little(rng, form):
    def advice_from(g):
        if form == "singular":
            return ga.Moments.from_rows(g.sample(60, rng))
        return ga.Gaussian(
            g.mean, {"full": g.covariance, "diagonal": g.variances}.get(form, g.spread)
        )

    truth = factor_model(400, rng)
    rows = truth.sample(25, rng)
    advices = advice_from(truth), advice_from(factor_model(400, rng)), None
    good, bad, none = (ga.kl_divergence(truth, ga.estimate_gaussian(rows, a)) for a in advices)
    assert good < {"singular": 0.6, "diagonal": 0.95}.get(form, 0.05) * none
    assert bad < 1.03 * none


def test_the_best_of_several_advices_is_taken(rng):
    truth = factor_model(300, rng)
    estimate = ga.estimate_gaussian(truth.sample(20, rng), [factor_model(300, rng), truth])
    assert estimate.advice_weights == (0, 1)


@pytest.mark.parametrize("kind", ["factors", "chain"])
def test_quality_has_no_cliff_where_the_method_changes(rng, kind):
    truth = factor_model(204, rng) if kind == "factors" else chain(204)
    rows = truth.sample(50, rng)
    wide = ga.kl_divergence(truth, ga.estimate_gaussian(rows)) / 204
    dense = ga.kl_divergence(truth.marginal(slice(200)), ga.estimate_gaussian(rows[:, :200])) / 200
    assert wide < 1.1 * dense


def test_mixed_units_change_nothing_but_the_units(rng):
    truth, units = factor_model(300, rng), np.geomspace(1e-5, 1e5, 300)
    rows, advice = truth.sample(20, rng), ga.estimate_gaussian(truth.sample(20, rng)).distribution
    scaled = ga.Gaussian(advice.mean * units, advice.spread.rescaled(units))
    plain = ga.estimate_gaussian(rows, advice, units="mixed").distribution
    other = ga.estimate_gaussian(rows * units, scaled, units="mixed").distribution
    assert_allclose(other.covariance / np.outer(units, units), plain.covariance, atol=1e-6)


def test_a_wild_row_leaves_the_rest_of_the_fit(rng):
    truth = factor_model(400, rng)
    rows = truth.sample(30, rng)
    clean = ga.estimate_gaussian(rows[1:]).distribution.spread
    rows[0] *= 1000
    assert_allclose(
        ga.estimate_gaussian(rows).distribution.spread.diagonal, clean.diagonal, rtol=0.5
    )


def test_regions_for_parameters_cover(rng):
    truth, covered = factor_model(220, rng), []
    jacobian = rng.standard_normal((220, 2)) + truth.spread.factors[:, :2]
    fresh = truth.sample(500, rng) - truth.mean
    for _ in range(40):
        estimate = ga.estimate_gaussian(truth.sample(40, rng))
        duals = estimate.distribution.solve(jacobian.T)
        errors = np.linalg.solve(duals @ jacobian, duals @ fresh.T)
        region = np.linalg.solve(estimate.parameter_covariance(jacobian), errors)
        covered.append(np.mean((errors * region).sum(axis=0) < 5.9915))
    assert 0.92 < np.mean(covered) < 0.98


def test_residuals_are_those_of_a_ridge_regression_without_the_fold(rng):
    vectors = rng.standard_normal((9, 30))
    design, target = vectors[3:].T, vectors[0]
    # The weights of the three other rows sum to 1, and those of the prior's vectors are free.
    system = np.zeros((7, 7))
    system[:6, :6] = design.T @ design + 6 * np.eye(6)
    system[6, :3] = system[:3, 6] = 1
    weights = np.linalg.solve(system, np.r_[design.T @ target, 1])[:6]
    assert_allclose(held_out_residuals(vectors, np.array([0, 3, 6]))[0], target - design @ weights)


@pytest.mark.parametrize(("d", "outside"), [(12, 0), (12, 50), (310, 0)])
def test_the_weights_are_the_likeliest(rng, d, outside):
    members = [np.eye(d), *(np.cov(rng.standard_normal((d, d))) for _ in range(2))]
    held = np.cov(ga.Gaussian(np.zeros(d), members[0] + members[1]).sample(d, rng).T)

    def loss(weights):
        mixed = np.tensordot(weights, members, 1)
        within = np.linalg.slogdet(mixed)[1] + np.trace(np.linalg.solve(mixed, held))
        return (within + outside * np.log(weights[0]) + 0.7 * outside / weights[0]) / 2

    weights, least = _core.best_weights(
        [(members, held, 1, outside, 0.7 * outside)], np.ones(3) / 2
    )
    best = optimize.minimize(loss, weights, bounds=[(0.01, 9), (0, 9), (0, 9)], tol=1e-6)
    assert_allclose(least, loss(weights))
    assert least < best.fun + 1e-4 * d
