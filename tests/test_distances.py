import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import gaussadvice as ga
from cases import random_advice
from helpers import standard


def excess_on_a_line(mean, variance, tilt=0.0):
    """The integral of max(exp(tilt) p - q, 0), for p = N(mean, variance) and q = N(0, 1)."""
    p, q = stats.norm(mean, np.sqrt(variance)), stats.norm()
    roots = np.roots(
        [1 - 1 / variance, 2 * mean / variance, 2 * tilt - mean**2 / variance - np.log(variance)]
    )
    edges = np.concatenate([[-np.inf], np.sort(roots[np.isreal(roots)].real), [np.inf]])
    return np.maximum(np.exp(tilt) * np.diff(p.cdf(edges)) - np.diff(q.cdf(edges)), 0).sum()


@given(st.floats(-6, 6), st.floats(-12, 12).filter(lambda x: abs(x) > 1e-6))
def test_total_variation_in_one_dimension(mean, log_variance):
    distance = ga.total_variation(ga.Gaussian([mean], [np.exp(log_variance)]), standard(1))
    assert distance == pytest.approx(excess_on_a_line(mean, np.exp(log_variance)), abs=1e-9)


@pytest.mark.parametrize(
    ("mean", "variances"), [((0, 0), (2, 0.5)), ((0.3, 1), (1.001, 3)), ((0.01, 0), (1, 0.2))]
)
def test_total_variation_in_two_dimensions(mean, variances):
    def slice_at(x):
        tilt = stats.norm.logpdf(x, mean[0], np.sqrt(variances[0])) - stats.norm.logpdf(x)
        return stats.norm.pdf(x) * excess_on_a_line(mean[1], variances[1], tilt)

    expected = integrate.quad(slice_at, -11, 11, epsabs=1e-9, limit=200)[0]
    assert ga.total_variation(ga.Gaussian(mean, variances), standard(2)) == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("d", [2, 3, 10, 500, 20_000])
@pytest.mark.parametrize("size", [1e-4, 0.3, 4])
def test_total_variation_of_a_rescaling(d, size):
    v = 1 + size / np.sqrt(d)
    crossing = d * np.log(v) * v / (v - 1)
    expected = stats.chi2.cdf(crossing, d) - stats.chi2.cdf(crossing / v, d)
    assert ga.total_variation(ga.Gaussian(np.zeros(d), v), standard(d)) == pytest.approx(
        expected, rel=1e-6
    )


def test_tiny_distances_keep_their_relative_accuracy():
    distance = ga.total_variation(ga.Gaussian([0], [1 + 2**-36]), standard(1))
    assert distance == pytest.approx(2**-36 * stats.norm.pdf(1), rel=1e-4, abs=0)


@given(st.integers(1, 8), st.integers(0, 999))
def test_gaussian_distances_are_affine_invariant_symmetric_and_bounded(d, seed):
    rng = np.random.default_rng(seed)
    p = ga.Gaussian(rng.normal(0, 0.3, d), np.exp(rng.normal(0, 0.5, d)))
    turn = np.linalg.qr(rng.standard_normal((d, d)))[0] * np.exp(rng.normal(0, 4, (d, 1)))
    a, b = (ga.Gaussian(turn @ g.mean, turn @ g.covariance @ turn.T) for g in (p, standard(d)))
    distance, bounds = ga.total_variation(p, standard(d)), ga.total_variation_bounds(a, b)
    assert ga.total_variation(a, b) == pytest.approx(distance, abs=1e-9)
    assert ga.total_variation(b, a) == pytest.approx(distance, abs=1e-9)
    assert ga.kl_divergence(a, b) == pytest.approx(ga.kl_divergence(p, standard(d)))
    assert bounds.lower <= distance <= bounds.upper


def test_kl_and_hellinger_match_their_formulas(rng):
    p, q = random_advice(5, rng), random_advice(5, rng)
    p = ga.Gaussian(q.mean + 0.3, p.covariance)
    shift, ratio = p.mean - q.mean, np.linalg.solve(q.covariance, p.covariance)
    kl = (
        np.trace(ratio)
        - 5
        - np.log(np.linalg.det(ratio))
        + shift @ np.linalg.solve(q.covariance, shift)
    )
    middle, det = (p.covariance + q.covariance) / 2, np.linalg.det
    overlap = (det(p.covariance) * det(q.covariance) / det(middle) ** 2) ** 0.25 * np.exp(
        -shift @ np.linalg.solve(middle, shift) / 8
    )
    assert ga.kl_divergence(p, q) == pytest.approx(kl / 2)
    assert ga.hellinger(p, q) == pytest.approx(np.sqrt(1 - overlap))


def test_singular_gaussians_are_compared_on_their_support(rng):
    root, inner = rng.standard_normal((6, 2)), ga.Gaussian([0.2, 0], [1, 1.5])
    p, q = (ga.Gaussian(root @ g.mean, root @ g.covariance @ root.T) for g in (inner, standard(2)))
    assert ga.total_variation(p, q) == pytest.approx(ga.total_variation(inner, standard(2)))
    assert ga.kl_divergence(p, q) == pytest.approx(ga.kl_divergence(inner, standard(2)))
    for other in (
        standard(6),
        ga.Gaussian(q.mean + 1e-3, q.covariance),
        ga.Gaussian(q.mean, [1, 1, 0, 0, 0, 0]),
    ):
        assert (ga.total_variation(other, q), ga.kl_divergence(other, q)) == (1, np.inf)


chances = st.one_of(st.sampled_from([0, 1, 1e-9, 0.5]), st.floats(1e-3, 0.999))


@given(st.lists(st.tuples(chances, chances), min_size=1, max_size=8))
def test_product_distances_match_enumeration(pairs):
    p, q = (ga.BinaryProduct(side) for side in zip(*pairs, strict=True))
    outcomes = np.array(list(itertools.product([0, 1], repeat=len(pairs))))
    a, b = (np.where(outcomes, side.p, 1 - side.p).prod(axis=1) for side in (p, q))
    distance, bounds = np.abs(a - b).sum() / 2, ga.total_variation_bounds(p, q)
    assert ga.total_variation(p, q) == pytest.approx(distance, abs=1e-12)
    assert ga.kl_divergence(p, q) == pytest.approx(stats.entropy(a, b), abs=1e-12)
    assert ga.hellinger(p, q) ** 2 == pytest.approx(1 - np.sqrt(a * b).sum(), abs=1e-12)
    assert bounds.lower - 1e-12 <= distance <= bounds.upper + 1e-12


@pytest.mark.parametrize("tolerance", [1e-3, 1e-5])
@pytest.mark.parametrize(
    "groups",
    [
        [(37, 0.5, 0.6)],
        [(3000, 0.5, 0.502)],
        [(2000, 1e-4, 1e-9)],
        [(200, 0.999, 0.9995), (100, 0.3, 0.31)],
        [(2, 0.9, 0.1), (400, 0.5, 0.5001), (5, 0.01, 0)],
        [(100, 1e-5, 2e-5), (100, 2e-5, 1e-5)],
    ],
)
def test_large_products_meet_the_stated_error(groups, tolerance):
    # Within a group of equal coordinates, only the number of ones matters.
    a = b = np.ones(1)
    for size, p, q in groups:
        a, b = (
            np.outer(x, stats.binom.pmf(range(size + 1), size, r)).ravel()
            for x, r in ((a, p), (b, q))
        )
    sizes, ps, qs = zip(*groups, strict=True)
    p, q = ga.BinaryProduct(np.repeat(ps, sizes)), ga.BinaryProduct(np.repeat(qs, sizes))
    assert ga.total_variation(p, q, tolerance=tolerance) == pytest.approx(
        np.abs(a - b).sum() / 2, abs=tolerance
    )
