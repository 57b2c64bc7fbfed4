"""Building, sampling and comparing distributions."""

from functools import partial

import numpy as np
from scipy import special, stats

import gaussadvice as ga
import rivals
from cases import random_advice
from races.data import normals, rng, standard
from timing import Race


def races():
    for n, d in ((100, 10), (5000, 300)):
        p, size = random_advice(d, rng), f"{n:,} × {d}"
        q = ga.Gaussian(p.mean + 0.1 / d, p.covariance * (1 + 0.3 * np.eye(d) / np.sqrt(d)))
        fields, rows = (p.mean, p.covariance, q.mean, q.covariance), p.sample(n, rng)
        root = np.linalg.cholesky(p.covariance)
        frozen = stats.multivariate_normal(*fields[:2])
        yield Race(
            "`Gaussian`",
            f"d = {d}",
            partial(ga.Gaussian, *fields[:2]),
            "SciPy frozen normal",
            partial(stats.multivariate_normal, *fields[:2]),
        )
        yield Race(
            "`Gaussian.sample`",
            size,
            partial(p.sample, n, rng),
            "NumPy, factor kept",
            lambda: normals(n, d) @ root.T + fields[0],
        )
        yield Race(
            "`Gaussian.logpdf`",
            size,
            partial(p.logpdf, rows),
            "SciPy frozen normal",
            partial(frozen.logpdf, rows),
        )
        yield Race(
            "`kl_divergence`",
            f"d = {d}",
            partial(ga.kl_divergence, p, q),
            "SciPy Cholesky",
            partial(rivals.kl_divergence, *fields),
        )
        yield Race(
            "`total_variation`",
            f"d = {d}",
            partial(ga.total_variation, p, q),
            "SciPy `eigh`, `quad`",
            partial(rivals.gaussian_total_variation, *fields),
        )
        yield Race(
            "`hellinger`",
            f"d = {d}",
            partial(ga.hellinger, p, q),
            "NumPy Cholesky",
            partial(rivals.hellinger, *fields),
        )
    yield Race(
        "`Gaussian.sample`",
        "2,000 × 500, identity",
        partial(standard(500).sample, 2000, rng),
        "`standard_normal`",
        partial(normals, 2000, 500),
    )
    for d, size in ((20, 2000), (200, 50)):
        truth = random_advice(d, rng)
        wishart = stats.wishart(1000, truth.covariance)
        yield Race(
            "Wishart draws",
            f"{size:,} at d = {d}",
            partial(ga.simulate(truth, rng).scatters, 1000, size),
            "`scipy.stats.wishart`",
            partial(wishart.rvs, size, rng),
        )

    p = rng.uniform(0.1, 0.9, 2000)
    q = p + rng.normal(0, 0.002, 2000)
    first, second = ga.BinaryProduct(p), ga.BinaryProduct(q)
    bits = first.sample(2000, rng)
    yield Race(
        "`BinaryProduct.sample`",
        "2,000 × 2,000",
        partial(first.sample, 2000, rng),
        "`random() < p`",
        lambda: rng.random((2000, 2000)) < p,
    )
    yield Race(
        "`BinaryProduct.logpmf`",
        "2,000 × 2,000",
        partial(first.logpmf, bits),
        "NumPy product",
        lambda: bits @ special.logit(p) + np.log1p(-p).sum(),
    )
    yield Race(
        "`kl_divergence`, bits",
        "d = 2,000",
        partial(ga.kl_divergence, first, second),
        "`rel_entr`",
        lambda: (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)).sum(),
    )
    yield Race(
        "`total_variation`, bits",
        "d = 2,000",
        partial(ga.total_variation, first, second),
        "Monte Carlo to only 1e-3",
        partial(rivals.product_total_variation, p, q, rng, 10_000),
    )
