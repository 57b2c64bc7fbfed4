"""The estimators for fixed data."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import GraphicalLassoCV, MinCovDet
from sklearn.decomposition import FactorAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import gaussadvice as ga
import rivals
from cases import random_advice, sparse_shift
from gaussadvice.sklearn import AdvisedCovariance
from races.data import normals, rng, standard
from timing import Race


def factor_rows(n, loadings):
    return normals(n, len(loadings)) @ loadings + normals(n, loadings.shape[1])


def wide_and_dirty():
    for n, d in ((50, 12_625), (100, 100_000)):
        loadings = normals(10, d)
        advice, rows = ga.estimate_gaussian(factor_rows(n, loadings)), factor_rows(n, loadings)
        size = f"{n} × {d:,}"
        yield Race("`estimate_gaussian`", size, partial(ga.estimate_gaussian, rows, advice))
        if n == 50:
            yield Race(
                "`estimate_gaussian`, no advice",
                size,
                partial(ga.estimate_gaussian, rows),
                "`FactorAnalysis`, told the rank",
                partial(FactorAnalysis(10).fit, rows),
            )
    advice = random_advice(1000, rng)
    yield Race(
        "`estimate_gaussian`",
        "50 × 1,000, dense advice",
        partial(ga.estimate_gaussian, advice.sample(50, rng), advice),
    )
    rows = factor_rows(200, normals(3, 30))
    holed = np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    yield Race(
        "`estimate_gaussian`, 10% missing",
        "200 × 30",
        partial(ga.estimate_gaussian, holed),
        "`IterativeImputer`",
        partial(IterativeImputer().fit_transform, holed),
    )
    yield Race(
        "`estimate_gaussian`, robust",
        "200 × 30",
        partial(ga.estimate_gaussian, rows, robust=True),
        "`MinCovDet`",
        partial(MinCovDet(random_state=0).fit, rows),
    )
    estimate, jacobian = ga.estimate_gaussian(rows), normals(30, 3)
    yield Race("`parameter_covariance`", "d = 30", partial(estimate.parameter_covariance, jacobian))
    model = AdvisedCovariance().fit(factor_rows(5000, normals(3, 30)))
    yield Race("`AdvisedCovariance.partial_fit`", "200 × 30", partial(model.partial_fit, rows))
    chunks = np.array_split(normals(200_000, 100), 200)
    yield Race(
        "`estimate_gaussian`, streamed",
        "200,000 × 100",
        lambda: ga.estimate_gaussian(iter(chunks)),
    )
    advice = random_advice(2000, rng)
    rows, fields = advice.sample(30, rng), (advice.mean, advice.covariance)
    yield Race(
        "`estimate_mean`, first call",
        "30 × 2,000, dense",
        lambda: ga.estimate_mean(rows, ga.Gaussian(*fields)),
        "one `eigh`",
        partial(np.linalg.eigh, fields[1]),
    )


def races():
    yield from wide_and_dirty()
    for d, factors in ((50, 0), (50, 5), (130, 5)):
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
    for n, d in ((100, 10), (2000, 1000), (20_000, 100), (200_000, 100)):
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
