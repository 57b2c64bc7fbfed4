"""The learners and the published algorithms, against drawing every row without advice."""

from functools import partial

import numpy as np

import gaussadvice as ga
import rivals
from cases import correlated_pairs, sparse_shift
from races.data import normals, rng, standard
from timing import Race


def races():
    advice, source = standard(500), ga.simulate(standard(500), rng)

    def average(n):
        return sum(normals(151, 500).sum(axis=0) for _ in range(n // 151)) / n

    shifts = {
        "perfect": np.zeros(500),
        "1% wrong": sparse_shift(500, 0.01, rng),
        "useless": rng.standard_normal(500),
    }
    for name, shift in shifts.items():
        simulated = ga.simulate(ga.Gaussian(shift), rng)
        yield Race(
            "`learn_mean`, simulated",
            f"d = 500, {name}",
            partial(ga.learn_mean, simulated, advice, epsilon=0.1),
            "draw and average 8,758 rows",
            partial(average, 8758),
        )
    yield Race(
        "`learn_mean`, NumPy sampler",
        "d = 500, 1% wrong",
        partial(ga.learn_mean, lambda n: normals(n, 500) + shifts["1% wrong"], advice, epsilon=0.1),
        "draw and average 8,758 rows",
        partial(average, 8758),
    )
    yield Race(
        "`test_and_optimize_mean`, simulated",
        "d = 500",
        partial(ga.test_and_optimize_mean, source, advice, epsilon=0.1),
        "draw and average 8,758 rows",
        partial(average, 8758),
    )
    pairs, draw = ga.Gaussian(np.zeros(100), correlated_pairs(100, rng)), partial(normals, d=100)
    plain = "moments of 84,000 rows", partial(rivals.empirical_gaussian, draw, 84_000)
    yield Race(
        "`learn_gaussian`, simulated",
        "d = 100, pairs",
        partial(ga.learn_gaussian, ga.simulate(pairs, rng), standard(100), epsilon=0.1),
        *plain,
    )
    yield Race(
        "`learn_gaussian`, NumPy sampler",
        "d = 100, perfect",
        partial(ga.learn_gaussian, draw, standard(100), epsilon=0.1),
        *plain,
    )
    yield Race(
        "`test_and_optimize_covariance`, simulated",
        "d = 100",
        partial(
            ga.test_and_optimize_covariance, ga.simulate(pairs, rng), standard(100), epsilon=0.1
        ),
        *plain,
    )
    coins = ga.BinaryProduct(np.full(1000, 0.5))

    def toss(n):
        return rng.integers(0, 2, (n, 1000), dtype=bool)

    yield Race(
        "`learn_product`, NumPy sampler",
        "d = 1,000, perfect",
        partial(ga.learn_product, toss, coins, epsilon=0.1),
        "draw and average 33,000 rows",
        lambda: toss(33_000).mean(axis=0),
    )
