"""Simulation studies."""

from functools import partial

import rivals
from gaussadvice import study
from races.data import rng
from timing import Race


def races():
    scenario = study.sparse_shift(s=100, q=50, n=30)
    rows = scenario.truth.sample(30, rng)

    def run(method, replicates, where=scenario):
        return partial(study.run, where, method, replicates=replicates, threads=1, progress=False)

    yield Race(
        "`study.run`, l1 ball",
        "20,000 replicates, d = 500",
        run(study.L1Ball(50), 20_000),
        "vectorised NumPy",
        partial(rivals.l1_ball_study, scenario.truth.mean, 30, 50, 20_000, rng),
    )
    yield Race(
        "`study.run`, cross-validated LASSO",
        "a replicate, d = 500, n = 30",
        run(study.CrossValidatedLasso(), 5000),
        "`LassoLarsCV`",
        partial(rivals.lasso_lars_cv, rows),
        scale=5000,
    )
    yield Race(
        "`study.run`, advised mean",
        "a replicate, d = 500",
        run(study.Advised(), 2000),
        "binned empirical Bayes",
        partial(rivals.shrink_mean, rows),
        scale=2000,
    )
    change = study.sparse_change(d=20, pairs=2, n=100)
    yield Race(
        "`study.run`, empirical covariance",
        "2,000 replicates, d = 20",
        run(study.Empirical(), 2000, change),
        "vectorised SciPy",
        partial(rivals.covariance_study, change.truth.covariance, 100, 2000, rng),
    )
