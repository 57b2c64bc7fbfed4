"""The estimators for fixed data."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import GraphicalLassoCV

import gaussadvice as ga
import rivals
from cases import random_advice, sparse_shift
from gaussadvice.sklearn import AdvisedCovariance
from races.data import normals, rng, standard
from timing import Race


def races():
    for d, factors in ((50, 0), (50, 5), (130, 0), (130, 5)):
        loadings = 0.4 * normals(factors, d)
        rows = stats.zscore(normals(2 * d, d) + normals(2 * d, factors) @ loadings)
        advice = ga.Gaussian(
            np.zeros(d), np.corrcoef((normals(4 * d, d) + normals(4 * d, factors) @ loadings).T)
        )
        race = "`GraphicalLassoCV`", lambda: GraphicalLassoCV().fit(rows)
        yield Race(
            "`estimate_gaussian`",
            f"{2 * d} × {d}, {factors} factors",
            partial(ga.estimate_gaussian, rows, advice),
            *race,
        )
        if d == 50 and factors:
            yield Race(
                "`AdvisedCovariance.fit`",
                "same, frame",
                partial(AdvisedCovariance(advice).fit, pd.DataFrame(rows)),
                *race,
            )
    for n, d in ((2000, 1000), (20_000, 100), (200_000, 100)):
        yield Race(
            "`estimate_gaussian`",
            f"{n:,} × {d:,}",
            partial(ga.estimate_gaussian, normals(n, d), random_advice(d, rng)),
        )
    for n, d in ((30, 500), (30, 100_000), (30, 1_000_000)):
        rows = normals(n, d) + sparse_shift(d, 0.2, rng) / 2
        yield Race(
            "`estimate_mean`",
            f"{n} × {d:,}",
            partial(ga.estimate_mean, rows, standard(d)),
            "binned empirical Bayes",
            partial(rivals.shrink_mean, rows),
        )
