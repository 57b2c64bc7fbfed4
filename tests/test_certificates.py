import mpmath
import numpy as np
import pytest
from scipy import stats

import gaussadvice as ga
from cases import just_outside, random_advice
from gaussadvice import _core
from helpers import Exact, assert_rate_at_most, standard


@pytest.mark.parametrize(
    ("y", "d", "shift"),
    [(0.3, 1, 4), (40, 5, 30), (520, 500, 90), (10**6, 10**6, 4000), (3e4, 2, 3e4)],
)
def test_the_noncentral_ratio_matches_mpmath(y, d, shift):
    expected = mpmath.log(mpmath.hyp0f1(d / 2, shift * y / 4, maxterms=10**6)) - shift / 2
    assert _core.log_noncentral_ratio(y, d, shift) == pytest.approx(float(expected), abs=1e-8)


@pytest.mark.parametrize(
    ("d", "m", "t"), [(1, 2, 0.7), (3, 12, 0.2), (40, 41, 3), (200, 10**12, 0.01), (5, 50, -0.3)]
)
def test_the_null_transform_matches_mpmath(d, m, t):
    with mpmath.workdps(60):
        t, half = mpmath.mpf(t), mpmath.mpf(0.5)
        gammas = sum(
            mpmath.loggamma((m - j) * half + t * m) - mpmath.loggamma((m - j) * half)
            for j in range(1, d + 1)
        )
        expected = (
            t * m * d * (1 + mpmath.log(1 / (half * m)))
            + gammas
            - d * m * (half + t) * mpmath.log1p(2 * t)
        )
    assert _core.null_log_transform(d, m, float(t)) == pytest.approx(float(expected), abs=1e-9)


def test_a_nan_statistic_never_accepts():
    assert _core.mean_evidence(np.nan, 5, 100, 0) == -np.inf
    assert _core.gaussian_tv_bound(np.nan, 5, 100, 0.05) == 1
    assert _core.product_tv_bound(np.nan, 100, np.full(5, 0.5), 0.05) == 1


@pytest.mark.parametrize("d", [1, 20])
def test_the_mean_bound_has_exact_coverage(rng, d):
    truth = just_outside("dense", d, 0.3)
    missed = [
        Exact.certify_mean(truth.sample(30, rng), standard(d), delta=0.2).tv_bound < 0.3003
        for _ in range(1500)
    ]
    assert stats.binomtest(sum(missed), 1500, 0.2).pvalue > 1e-3


@pytest.mark.parametrize("kind", ["dense", "variance up", "variance down"])
@pytest.mark.parametrize(("d", "m"), [(1, 5), (3, 12), (30, 400)])
def test_the_lower_tail_bound_holds_for_the_renyi_divergence(rng, d, m, kind):
    """This skips Gilardoni's inequality, whose slack would hide an error in the tail bound."""
    truth = just_outside(kind, d, 0.1)
    source = ga.simulate(truth, rng)
    batches = [source.moments(m) for _ in range(3000)]
    statistics = np.array(
        [_core.likelihood_ratio(m, b.mean, b.covariance * (m - 1)) for b in batches]
    )
    for share in (0.02, 0.2):
        cut, bounds = np.quantile(statistics, share), []
        for t in np.geomspace(0.01, 10, 60):
            v, a = truth.variances, 1 / (1 + 2 * t)
            mixed = a + (1 - a) * v
            renyi = (a * truth.mean**2 / mixed + np.log(mixed) / (1 - a) - np.log(v)).sum() / 2
            peak = stats.chi2.pdf(d * (d + 1) / 2 - 2, d * (d + 1) / 2) if d > 1 else np.inf
            exponent = t * cut + _core.null_log_transform(d, m, t) - 2 * t * m * renyi
            bounds.append(exponent + np.log(min(1, peak * (2 + 1 / t))))
        assert_rate_at_most(statistics < cut, min(np.exp(min(bounds)), 1))
        assert min(bounds) < np.log(share * (2.5 if d == 30 else 15))


@pytest.mark.parametrize("kind", ["dense", "variance up", "variance down"])
def test_the_gaussian_bound_covers_and_is_not_vacuous(rng, kind):
    truth = just_outside(kind, 10, 0.1)
    bounds = np.array(
        [
            Exact.certify_gaussian(truth.sample(600, rng), standard(10), delta=0.2).tv_bound
            for _ in range(300)
        ]
    )
    assert_rate_at_most(bounds < 0.1001, 0.2)
    assert np.median(bounds) < 0.2


@pytest.mark.parametrize(
    ("certify", "d", "n"),
    [
        (Exact.certify_mean, 4, 3),
        (Exact.certify_gaussian, 1, 4),
        (Exact.certify_gaussian, 6, 8),
        (Exact.certify_gaussian, 12, 300),
        (Exact.certify_gaussian, 60, 8),
    ],
)
def test_pvalues_are_uniform_under_perfect_advice(rng, certify, d, n):
    advice = random_advice(d, rng)
    pvalues = [certify(advice.sample(n, rng), advice).pvalue for _ in range(1000)]
    assert stats.kstest(pvalues, "uniform").pvalue > 1e-3


def test_few_rows_give_a_pvalue_but_no_bound(rng):
    certificate = Exact.certify_gaussian(2 * rng.standard_normal((8, 200)), standard(200))
    assert (certificate.tv_bound, certificate.certified) == (1, False)
    assert certificate.pvalue < 1e-6
    assert "201 rows" in certificate.reason


@pytest.mark.parametrize("certify", [Exact.certify_mean, Exact.certify_gaussian])
def test_no_bound_across_different_supports(rng, certify):
    root = rng.standard_normal((6, 3))
    advice = ga.Gaussian(np.zeros(6), root @ root.T)
    rows = advice.sample(5000, rng)
    assert certify(rows, advice).tv_bound < 0.1
    for other in (rows + 1e-3, rows + 1e-3 * rng.standard_normal(rows.shape)):
        assert certify(other, advice).tv_bound == 1
        assert "rank 3" in certify(other, advice).reason
    assert certify(rows, standard(6)).tv_bound == 1
