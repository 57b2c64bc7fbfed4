"""Certificates and discrepancies of fixed data."""

from functools import partial

import numpy as np
from scipy import stats

import gaussadvice as ga
import rivals
from races.data import normals, rng, standard
from timing import Race


def thresholded_correlations(rows):
    return np.nonzero(np.abs(np.corrcoef(rows, rowvar=False)) > 0.4)


def binomial_tests(bits, p):
    law, ones = stats.binom(len(bits), p), bits.sum(axis=0)
    return np.flatnonzero(2 * len(p) * np.minimum(law.cdf(ones), law.sf(ones - 1)) < 0.05)


def races():
    rows = normals(200, 4000)
    yield Race(
        "`find_discrepancies`",
        "200 × 4,000",
        partial(ga.find_discrepancies, rows, standard(4000)),
        "thresholded `corrcoef`",
        partial(thresholded_correlations, rows),
    )
    product = ga.BinaryProduct(rng.uniform(0.1, 0.9, 2000))
    bits = product.sample(2000, rng)
    yield Race(
        "`find_discrepancies`, bits",
        "2,000 × 2,000",
        partial(ga.find_discrepancies, bits, product),
        "`scipy.stats.binom`",
        partial(binomial_tests, bits, product.p),
    )
    for n, d in ((200, 20), (20_000, 200)):
        rows, size, advice = normals(n, d), f"{n:,} × {d}", standard(d)
        for certify in (ga.certify_mean, ga.certify_gaussian):
            yield Race(f"`{certify.__name__}`", size, partial(certify, rows, advice))
        yield Race(
            "`certify_mean`, exact",
            size,
            partial(ga.certify_mean, rows, advice, exact=True),
            "NumPy, SciPy",
            partial(rivals.certify_mean, rows),
        )
        yield Race(
            "`certify_gaussian`, exact",
            size,
            partial(ga.certify_gaussian, rows, advice, exact=True),
            "NumPy, SciPy",
            partial(rivals.certify_gaussian, rows),
        )
        yield Race(
            "`find_discrepancies`",
            size,
            partial(ga.find_discrepancies, rows, advice),
            "`scipy.stats`",
            partial(rivals.discrepancies, rows, advice.mean, advice.covariance),
        )
