import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gaussadvice as ga
from cases import random_advice
from helpers import standard


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("d", [1, 7, 70])
def test_logpdf_matches_scipy(rng, d, dense):
    gaussian = random_advice(d, rng, dense)
    rows = gaussian.sample(20, rng)
    assert_allclose(
        gaussian.logpdf(rows),
        stats.multivariate_normal(gaussian.mean, gaussian.covariance).logpdf(rows),
    )


def test_a_singular_density_lives_on_its_support(rng):
    root = rng.standard_normal((5, 2))
    gaussian = ga.Gaussian(np.ones(5), root @ root.T)
    rows = gaussian.sample(10, rng)
    reference = stats.multivariate_normal(np.ones(5), root @ root.T, allow_singular=True)
    assert gaussian.rank == 2
    assert_allclose(gaussian.logpdf(rows), reference.logpdf(rows))
    assert np.isneginf(gaussian.logpdf(rows + 1e-3)).all()


def test_normals_are_normal_in_the_body_and_the_tail():
    rows = standard(16).sample(1_000_000, 0)
    edges = np.concatenate([[-np.inf], np.linspace(-4.6, 4.6, 185), [np.inf]])
    expected = np.diff(stats.norm.cdf(edges)) * rows.size
    assert stats.chisquare(np.histogram(rows, edges)[0], expected).pvalue > 1e-3
    assert np.abs(np.corrcoef(rows.T) - np.eye(16)).max() < 5e-3
    assert len(np.unique(rows[:, 0])) == len(rows)


def test_seeds_repeat_and_the_global_generator_is_untouched():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_array_equal(standard(3).sample(5, 1), standard(3).sample(5, np.random.default_rng(1)))
    assert not np.array_equal(standard(3).sample(5), standard(3).sample(5))
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_a_gaussian_is_immutable_and_owns_its_data():
    mean, covariance = np.zeros(2), np.array([[2, 0.5], [0.5, 1]])
    gaussian = ga.Gaussian(mean, covariance)
    mean[0] = covariance[0, 0] = 9
    assert (gaussian.mean[0], gaussian.covariance[0, 0]) == (0, 2)
    with pytest.raises(ValueError, match="read-only"):
        gaussian.mean[0] = 1


@pytest.mark.parametrize(
    ("d", "rank", "n"), [(3, 3, 12), (11, 11, 5), (30, 30, 40), (6, 2, 9), (2, 2, 2)]
)
def test_simulated_moments_have_the_law_of_real_rows(rng, d, rank, n):
    root = rng.standard_normal((d, rank))
    truth = ga.Gaussian(rng.standard_normal(d), root @ root.T)
    source, probe = ga.simulate(truth, rng), rng.standard_normal(d)

    def features(m):
        c = m.covariance
        return (
            m.mean @ probe,
            probe @ c @ probe,
            c[0, -1],
            c[-1, -1],
            np.linalg.eigvalsh(c)[-min(rank, n - 1)],
        )

    simulated = [features(source.moments(n)) for _ in range(2000)]
    real = [
        features(ga.Moments.from_rows(truth.mean + rng.standard_normal((n, rank)) @ root.T))
        for _ in range(2000)
    ]
    assert stats.ks_2samp(simulated, real).pvalue.min() > 1e-3


def test_wishart_batches_and_huge_counts(rng):
    truth = random_advice(4, rng)
    scatters = ga.simulate(truth, rng).scatters(9, 20_000)
    reference = stats.wishart(9, truth.covariance)
    assert (
        np.abs((scatters.mean(axis=0) - reference.mean()) / np.sqrt(reference.var() / 20_000)).max()
        < 4
    )
    assert_allclose(scatters.var(axis=0), reference.var(), rtol=0.08)
    assert ga.total_variation(ga.simulate(truth, rng).moments(10**16).distribution, truth) < 1e-7


def test_binary_product_samples_and_scores(rng):
    product = ga.BinaryProduct([0, 0.2, 0.9, 1])
    rows = product.sample(20_000, rng)
    assert_allclose(rows.mean(axis=0), product.p, atol=0.01)
    assert_allclose(ga.simulate(product, rng).counts(10**9).distribution.p, product.p, atol=1e-4)
    rows[0, 0] = True
    assert_allclose(
        product.logpmf(rows), stats.bernoulli(product.p).logpmf(rows.astype(int)).sum(axis=1)
    )
    with pytest.raises(ValueError, match=r"1\.5 at entry 1 is not a probability"):
        ga.BinaryProduct([0, 1.5])
