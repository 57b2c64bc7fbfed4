"""The learners and the published algorithms, against drawing every row without advice.

A race on a sampler counts the sampler's time on both sides. NumPy's are far quicker than any
simulator that needs advice, so these show the learners' own cost at its worst.
"""

from functools import partial

import numpy as np

import gaussadvice as ga
import rivals
from cases import correlated_pairs, random_advice, sparse_shift
from races.data import normals, rng, standard
from timing import Race

# The rows that the plain estimate needs for a total variation of 0.1.
MEAN_ROWS, GAUSSIAN_ROWS, PRODUCT_ROWS = 8758, 84_000, 33_000
RUNS = 6


def average(n):
    """In chunks that stay in cache."""
    return sum(normals(151, 500).sum(axis=0) for _ in range(n // 151)) / n


def seeded_runs(learn, draw, advice):
    """A run's length is random, so a call makes the same few runs, with `draw(n, rng)`."""

    def run():
        for seed in range(RUNS):
            learn(partial(draw, rng=np.random.default_rng(seed)), advice, epsilon=0.1)

    return run


def means():
    advice = standard(500)
    plain = f"draw and average {MEAN_ROWS:,} rows", partial(average, MEAN_ROWS)
    learn = partial(ga.learn_mean, advice=advice, epsilon=0.1)
    shifts = {
        "perfect": np.zeros(500),
        "1% wrong": sparse_shift(500, 0.01, rng),
        "useless": rng.standard_normal(500),
    }
    for name, shift in shifts.items():
        source = ga.simulate(ga.Gaussian(shift), rng)
        yield Race("`learn_mean`, simulated", f"d = 500, {name}", partial(learn, source), *plain)
    nearly = ga.Gaussian(shifts["1% wrong"])
    yield Race(
        "`learn_mean`, NumPy sampler",
        "d = 500, 1% wrong",
        seeded_runs(ga.learn_mean, lambda n, rng: rng.standard_normal((n, 500)), nearly),
        *plain,
        scale=RUNS,
    )
    yield Race(
        "`test_and_optimize_mean`, simulated",
        "d = 500",
        partial(ga.test_and_optimize_mean, ga.simulate(advice, rng), advice, epsilon=0.1),
        *plain,
    )


def single_rows():
    """The alternative gets rows in the same way, and needs more of them."""
    advice = ga.Gaussian(sparse_shift(500, 0.01, rng))

    def rows():
        while True:
            yield rng.standard_normal(500)

    def told():
        learner = ga.MeanLearner(advice, epsilon=0.1)
        while not learner.done:
            learner.tell(rng.standard_normal(500))
        return learner.result()

    def running_sum():
        total = np.zeros(500)
        for _ in range(MEAN_ROWS):
            total += rng.standard_normal(500)
        return total / MEAN_ROWS

    size, plain = "d = 500, 1% wrong", (f"draw and add {MEAN_ROWS:,} single rows", running_sum)
    learn = partial(ga.learn_mean, advice=advice, epsilon=0.1)
    yield Race("`learn_mean`, single rows", size, lambda: learn(rows()), *plain)
    yield Race("`MeanLearner.tell`, single rows", size, told, *plain)


def gaussians():
    pairs, draw = ga.Gaussian(np.zeros(100), correlated_pairs(100, rng)), partial(normals, d=100)
    plain = (
        f"moments of {GAUSSIAN_ROWS:,} rows",
        partial(rivals.empirical_gaussian, draw, GAUSSIAN_ROWS),
    )
    options = {"advice": standard(100), "epsilon": 0.1}
    yield Race(
        "`learn_gaussian`, simulated",
        "d = 100, pairs",
        partial(ga.learn_gaussian, ga.simulate(pairs, rng), **options),
        *plain,
    )
    yield Race(
        "`learn_gaussian`, NumPy sampler",
        "d = 100, perfect",
        seeded_runs(ga.learn_gaussian, lambda n, rng: rng.standard_normal((n, 100)), standard(100)),
        *plain,
        scale=RUNS,
    )
    yield Race(
        "`test_and_optimize_covariance`, simulated",
        "d = 100",
        partial(ga.test_and_optimize_covariance, ga.simulate(pairs, rng), **options),
        *plain,
    )
    source, unrelated = ga.simulate(random_advice(1000, rng), rng), random_advice(1000, rng)
    yield Race(
        "`learn_gaussian`, simulated",
        "d = 1,000, useless dense advice",
        partial(ga.learn_gaussian, source, unrelated, epsilon=0.1),
    )


def products():
    def toss(n, rng):
        return rng.integers(0, 2, (n, 1000), dtype=bool)

    yield Race(
        "`learn_product`, NumPy sampler",
        "d = 1,000, perfect",
        seeded_runs(ga.learn_product, toss, ga.BinaryProduct(np.full(1000, 0.5))),
        f"draw and average {PRODUCT_ROWS:,} rows",
        lambda: toss(PRODUCT_ROWS, rng).mean(axis=0),
        scale=RUNS,
    )


def races():
    for topic in (means, single_rows, gaussians, products):
        yield from topic()
