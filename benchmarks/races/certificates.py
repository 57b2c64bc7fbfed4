"""Certificates and discrepancies of fixed data."""

from functools import partial

import gaussadvice as ga
import rivals
from races.data import normals, standard
from timing import Race


def races():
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
