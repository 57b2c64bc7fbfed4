"""Truths and advice that the benchmarks and the tests share."""

import numpy as np
from scipy import optimize, stats

import gaussadvice as ga


def chi_square_count(degrees, epsilon, delta=0.05):
    return stats.chi2.isf(delta, degrees) / (2 * stats.norm.ppf((1 + epsilon) / 2)) ** 2


def random_advice(d, rng, dense=True):
    """Advice with a mean and a covariance of its own, in unequal units."""
    scale = np.exp(rng.normal(0, 0.5, d))
    if not dense:
        return ga.Gaussian(rng.normal(0, 5, d), scale**2)
    factor = rng.standard_normal((d, 2 * d)) * scale[:, None]
    return ga.Gaussian(rng.normal(0, 5, d), factor @ factor.T / (2 * d))


def symmetric_root(covariance):
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values) @ vectors.T


def sparse_shift(d, fraction, rng):
    shift, wrong = np.zeros(d), round(fraction * d)
    shift[rng.choice(d, wrong, replace=False)] = rng.choice([-1.0, 1.0], wrong)
    return shift


def correlated_pairs(d, rng):
    covariance, (a, b) = np.eye(d), rng.permutation(d)[: 2 * (d // 10)].reshape(2, -1)
    covariance[a, b] = covariance[b, a] = 0.3
    return covariance


def rank_two(d, rng):
    """One random direction has its variance doubled, and another halved."""
    directions = np.linalg.qr(rng.standard_normal((d, 2)))[0]
    return np.eye(d) + directions * [1.0, -0.5] @ directions.T


def at_distance(truth_of, advice, distance, most):
    """The member of a one-parameter family whose TV from the advice is `distance`."""
    size = optimize.brentq(lambda s: ga.total_variation(truth_of(s), advice) - distance, 0, most)
    return truth_of(size)


def just_outside(kind, d, epsilon):
    """A truth that is a hair more than epsilon from N(0, I)."""
    first, zeros = np.eye(1, d)[0], np.zeros(d)
    truth_of = {
        "dense": lambda s: ga.Gaussian(np.full(d, s / np.sqrt(d))),
        "one coordinate": lambda s: ga.Gaussian(s * first),
        "variance up": lambda s: ga.Gaussian(zeros, np.exp(s * first)),
        "variance down": lambda s: ga.Gaussian(zeros, np.exp(-s * first)),
        "all variances up": lambda s: ga.Gaussian(zeros, np.exp(s / np.sqrt(d))),
    }[kind]
    return at_distance(truth_of, ga.Gaussian(zeros), 1.001 * epsilon, 20)


REGIMES = {
    "balanced": [0.5, 0.3],
    "rare": [1e-3],
    "very rare": [1e-9],
    "near one": [0.99, 1 - 1e-6],
    "certain": [0, 1],
    "mixed": [0.5, 1e-9, 0, 0.99, 1, 1e-3],
}


def regime(kind, d):
    return ga.BinaryProduct(np.resize(REGIMES[kind], d))


def product_at_distance(q, distance, rng, wrong=None):
    """Moves the first `wrong` bits, on the scale where noise is constant, in random directions."""
    angles = np.arcsin(np.sqrt(q.p))
    moved = np.arange(q.dimension) < (wrong or q.dimension)
    direction = moved * rng.choice([-1, 1], q.dimension) / np.sqrt(moved.sum())

    def truth_of(size):
        return ga.BinaryProduct(np.where(moved, np.sin(angles + size * direction) ** 2, q.p))

    return at_distance(truth_of, q, distance, 0.6)


def mean_errors(d, rng):
    """(advice, truth) for each way in which a mean, such as a spectrum, is really off."""
    x = np.linspace(0, 1, d)

    def peaks(at):
        return 4 * np.cos(3 * at) + sum(
            9 * np.exp(-np.square((at - c) * 60)) for c in (0.2, 0.55, 0.7)
        )

    mean, spikes = peaks(x), np.zeros(d)
    spikes[rng.choice(d, 10, replace=False)] = 1
    offset = 0.3 * np.cos(11 * x) - 0.2 * x
    truths = {
        "a gain": 1.05 * mean,
        "a baseline": mean + 0.2,
        "a smooth offset": mean + offset,
        "a smooth gain": mean * (1 + 0.1 * x * x),
        "a shift": peaks(x - 0.3 / d),
        "a smooth offset and ten spikes": mean + offset + spikes,
    }
    return {name: (ga.Gaussian(mean), ga.Gaussian(truth)) for name, truth in truths.items()}


def covariance_errors(d, rng):
    """(advice, truth) for each way in which a covariance is really off."""
    sites, deviations = np.sort(rng.random(d)), np.exp(rng.normal(0, 0.2, d))

    def kernel(length):
        correlation = np.exp(-np.abs(np.subtract.outer(sites, sites)) * d / length)
        return correlation * np.outer(deviations, deviations)

    covariance = kernel(4)
    values, vectors = np.linalg.eigh(covariance)
    truths = {
        "a scale": 1.3 * covariance,
        "a longer correlation": kernel(5),
        "white noise": covariance + 0.03 * np.eye(d),
        "smooth gains": covariance * np.outer(*[np.exp(0.25 * np.cos(np.linspace(0, 5, d)))] * 2),
        "a gain for each column": covariance * np.outer(*[np.exp(rng.normal(0, 0.1, d))] * 2),
        "a power of the eigenvalues": vectors * values**1.15 @ vectors.T,
    }
    advice = ga.Gaussian(np.zeros(d), covariance)
    return {name: (advice, ga.Gaussian(np.zeros(d), truth)) for name, truth in truths.items()}
