"""Building, sampling and comparing distributions."""

from functools import partial

import numpy as np
from scipy import linalg, special, stats

import gaussadvice as ga
import rivals
from cases import random_advice
from races.data import normals, rng, standard
from timing import Race


def factor_and_invert(matrix):
    upper = linalg.cholesky(matrix.T)
    return upper, linalg.lapack.dtrtri(upper)[0]


def woodbury(factors, diagonal):
    """The factors over the diagonal, the Cholesky factor of the capacitance, and log det."""
    scaled = factors / diagonal[:, None]
    root = np.linalg.cholesky(np.eye(factors.shape[1]) + factors.T @ scaled)
    return scaled, root, np.log(diagonal).sum() + 2 * np.log(root.diagonal()).sum()


def woodbury_logpdf(rows, mean, diagonal, scaled, root, log_determinant):
    offsets = rows - mean
    shared = linalg.solve_triangular(root, (offsets @ scaled).T, lower=True)
    distances = np.square(offsets) @ (1 / diagonal) - np.square(shared).sum(axis=0)
    return -(distances + log_determinant + len(mean) * np.log(2 * np.pi)) / 2


def woodbury_solve(rows, diagonal, scaled, root):
    return rows / diagonal - linalg.cho_solve((root, True), (rows @ scaled).T).T @ scaled.T


def conditional(mean, covariance, seen, values):
    kept = np.delete(np.arange(len(mean)), seen)
    root = np.linalg.cholesky(covariance[np.ix_(seen, seen)])
    slopes = linalg.solve_triangular(root, covariance[np.ix_(seen, kept)], lower=True)
    shift = linalg.solve_triangular(root, values - mean[seen], lower=True) @ slopes
    return mean[kept] + shift, covariance[np.ix_(kept, kept)] - slopes.T @ slopes


def forms():
    for d in (1000, 3000):
        loadings = normals(d, 20)
        matrix = loadings @ loadings.T / 20 + np.eye(d)
        yield Race(
            "`Gaussian`",
            f"d = {d:,}",
            partial(ga.Gaussian, np.zeros(d), matrix),
            "LAPACK factor and inverse",
            partial(factor_and_invert, matrix),
        )
    p, seen = random_advice(500, rng), np.arange(0, 500, 2)
    yield Race(
        "`Gaussian.conditional`",
        "250 of 500",
        partial(p.conditional, dict.fromkeys(seen.tolist(), 0.0)),
        "SciPy Cholesky",
        partial(conditional, p.mean, p.covariance, seen, np.zeros(250)),
    )
    for n, d, k in ((100, 300, 5), (200, 50_000, 30)):
        factors, diagonal, mean = normals(d, k), rng.uniform(0.5, 2, d), np.ones(d)
        p, size = ga.Gaussian(mean, ga.Covariance.low_rank(factors, diagonal)), f"{n} × {d:,}"
        rows, kept, size = p.sample(n, rng), woodbury(factors, diagonal), f"{size}, rank {k}"
        yield Race(
            "`Gaussian.logpdf`",
            size,
            partial(p.logpdf, rows),
            "NumPy Woodbury, kept",
            partial(woodbury_logpdf, rows, mean, diagonal, *kept),
        )
        yield Race(
            "`Gaussian.solve`",
            size,
            partial(p.solve, rows),
            "NumPy Woodbury, kept",
            partial(woodbury_solve, rows, diagonal, *kept[:2]),
        )
        yield Race(
            "`Gaussian.sample`",
            size,
            partial(p.sample, n, rng),
            "NumPy",
            lambda: normals(n, d) * np.sqrt(diagonal) + normals(n, k) @ factors.T + mean,
        )


def races():
    yield from forms()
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
