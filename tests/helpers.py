import dataclasses
import sys
from functools import partial

import numpy as np
import pytest
from scipy import stats

import gaussadvice as ga

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="reads or caps memory as Linux does"
)


def standard(d):
    return ga.Gaussian(np.zeros(d))


def sampler(distribution, seed=0):
    return partial(distribution.sample, rng=np.random.default_rng(seed))


def assert_rate_at_most(events, rate):
    """Fails if so many events would be a one-in-a-thousand fluke at that rate."""
    assert stats.binom.sf(sum(events) - 1, len(events), rate) > 1e-3, f"{np.mean(events)} > {rate}"


def misses(learn, truth, advice, runs, epsilon, **options):
    """For each seeded run, whether the answer is more than epsilon from the truth."""
    results = [
        learn(ga.simulate(truth, seed), advice, epsilon=epsilon, **options) for seed in range(runs)
    ]
    assert all(result.certified for result in results)
    return [ga.total_variation(result.distribution, truth) > epsilon for result in results]


def mean_draws(learn, truth, advice, runs, **options):
    return np.mean(
        [
            learn(ga.simulate(truth, seed), advice, epsilon=0.1, **options).n_samples
            for seed in range(runs)
        ]
    )


class Exact:
    """The entry points with exact=True."""

    learn_mean = partial(ga.learn_mean, exact=True)
    learn_gaussian = partial(ga.learn_gaussian, exact=True)
    learn_product = partial(ga.learn_product, exact=True)
    certify_mean = partial(ga.certify_mean, exact=True)
    certify_gaussian = partial(ga.certify_gaussian, exact=True)


def assert_same_result(one, other):
    """To the last bit."""
    assert dataclasses.replace(one, distribution=None) == dataclasses.replace(
        other, distribution=None
    )
    for name in ("p", "mean", "covariance"):
        assert np.array_equal(*(getattr(r.distribution, name, 0) for r in (one, other)))
