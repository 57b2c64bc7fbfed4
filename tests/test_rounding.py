"""Supports allow for the rounding of each number's own type, and no more."""

import io

import numpy as np
import pytest

import gaussadvice as ga
from helpers import Exact, sampler, standard

both_ways = pytest.mark.parametrize("exact", [False, True])
certificates = pytest.mark.parametrize("certify", [ga.certify_mean, ga.certify_gaussian])


def kernel(jitter):
    x = np.linspace(0, 1, 60)
    return np.exp(-np.square(np.subtract.outer(x, x) / 0.08) / 2) + jitter * np.eye(60)


@both_ways
def test_a_kernel_in_single_precision_keeps_its_small_directions(rng, exact):
    advice = ga.Gaussian(np.zeros(60), kernel(1e-6).astype(np.float32))
    truth = ga.Gaussian(4e-4 * (-1.0) ** np.arange(60), advice.covariance)
    assert advice.rank == 60
    assert ga.total_variation(truth, advice) == pytest.approx(0.87, abs=0.02)
    assert ga.certify_mean(truth.sample(2000, rng), advice, exact=exact).tv_bound > 0.85
    assert (
        ga.total_variation(ga.learn_mean(sampler(truth), advice, epsilon=0.1, exact=exact), truth)
        < 0.12
    )


@both_ways
def test_a_shift_in_a_direction_that_rounding_took_away_is_not_dropped(rng, exact):
    advice = ga.Gaussian(np.zeros(60), kernel(1e-8).astype(np.float32))
    rows = ga.Gaussian(4e-4 * (-1.0) ** np.arange(60), kernel(1e-8)).sample(2000, rng)
    assert ga.certify_mean(rows, advice, exact=exact).tv_bound == 1


@both_ways
@certificates
def test_a_constant_at_a_large_level_is_held_to_the_rows_own_precision(rng, certify, exact):
    advice = ga.Gaussian([1.7e9, 0], [0, 1])
    for deviation in (0, 10):
        rows = [1.7e9 + 20, 0] + [deviation, 1] * rng.standard_normal((3000, 2))
        assert certify(rows, advice, exact=exact).tv_bound == 1


def derived_column():
    root = np.vstack([np.eye(4), [0.3, -1.1, 0.7, 2]])
    return ga.Gaussian(100 * np.linalg.norm(root, axis=1), root @ root.T)


@both_ways
def test_single_precision_rows_gain_no_rank(rng, exact):
    truth = derived_column()
    rows = truth.sample(5000, rng)
    for certify in (ga.certify_mean, ga.certify_gaussian):
        double, single = (certify(r, truth, exact=exact) for r in (rows, rows.astype(np.float32)))
        assert (single.tv_bound, single.pvalue) == pytest.approx(
            (double.tv_bound, double.pvalue), rel=0.02
        )
    for advice in (truth, None):
        learned = ga.learn_gaussian(rows.astype(np.float32), advice, epsilon=0.1, exact=exact)
        assert (learned.certified, learned.distribution.rank) == (True, 4)
        assert ga.total_variation(learned, truth) < 0.12


@both_ways
@pytest.mark.parametrize("form", ["%.6g", "%.6f", "%.8e"])
def test_a_printed_covariance_gains_no_rank(rng, form, exact):
    for d in (5, 6, 9) * 4:
        root, text = rng.standard_normal((d, 4)), io.StringIO()
        np.savetxt(text, root @ root.T, form)
        advice = ga.Gaussian(np.zeros(d), np.loadtxt(io.StringIO(text.getvalue())))
        assert advice.rank == 4
        assert (
            ga.certify_gaussian(
                rng.standard_normal((2000, 4)) @ root.T, advice, exact=exact
            ).tv_bound
            < 0.1
        )


def test_a_typed_correlation_is_taken_as_exact():
    assert ga.Gaussian([0, 0], [[1, 0.999999], [0.999999, 1]]).rank == 2


@both_ways
@pytest.mark.parametrize("scale", [1e-100, 1e80])
def test_units_do_not_matter(rng, scale, exact):
    rows, advice = rng.standard_normal((3000, 4)), ga.Gaussian(np.zeros(4), scale**2)
    for certify in (ga.certify_mean, ga.certify_gaussian):
        expected = certify(rows, standard(4), exact=exact).tv_bound
        assert certify(rows * scale, advice, exact=exact).tv_bound == pytest.approx(expected)
    for learn in (ga.learn_mean, ga.learn_gaussian):
        plain, scaled = (
            learn(r, a, epsilon=0.1, exact=exact)
            for r, a in ((rows, standard(4)), (rows * scale, advice))
        )
        assert (scaled.certified, scaled.n_samples) == (True, plain.n_samples)


def test_luck_earns_no_bound_below_that_of_perfect_advice(rng):
    shift = np.full(1000, 1.349 / np.sqrt(1000))
    bounds = [
        Exact.certify_mean(shift + rng.standard_normal((5, 1000)), standard(1000)).tv_bound
        for _ in range(150)
    ]
    perfect = [
        Exact.certify_mean(rng.standard_normal((5, 1000)), standard(1000)).tv_bound
        for _ in range(150)
    ]
    assert min(bounds) >= np.quantile(perfect, 0.4)
