"""Simulation studies. Each time is for one whole call of `study.run`."""

from functools import partial

import numpy as np

import gaussadvice as ga
from cases import random_advice
from gaussadvice import study
from races import study_rivals as numpy_study
from timing import Race

rng = np.random.default_rng(2027)


def race(job, size, scenario, method, replicates, rival, rival_name="vectorised NumPy", tv=False):
    return Race(
        f"`study.run`, {job}" + (", with `tv`" if tv else ""),
        f"{replicates:,} replicates, {size}",
        partial(
            study.run, scenario, method, replicates=replicates, tv=tv, threads=1, progress=False
        ),
        rival_name,
        partial(rival, replicates, rng),
    )


def means():
    scenario = study.sparse_shift(s=100, q=50, n=30)

    def of(job, method, replicates, estimate, **options):
        rival = partial(numpy_study.mean_study, estimate, scenario.truth.mean, 30)
        return race(job, "d = 500", scenario, method, replicates, rival, tv=True, **options)

    yield of("empirical mean", study.Empirical(), 20_000, np.asarray)
    yield of("l1 ball", study.L1Ball(50), 20_000, numpy_study.l1_ball(50))
    lasso = numpy_study.cross_validated_lasso(30, 5, rng)
    yield of("cross-validated LASSO", study.CrossValidatedLasso(), 2000, lasso)
    bayes = numpy_study.binned_empirical_bayes(30)
    yield of("advised mean", study.Advised(), 2000, bayes, rival_name="binned empirical Bayes")

    dense = random_advice(200, rng)
    root = np.linalg.cholesky(dense.covariance)
    rival = partial(numpy_study.mean_study, np.asarray, np.zeros(200), 30, root=root)
    scenario = study.Scenario(dense, dense, 30)
    yield race(
        "empirical mean", "dense d = 200", scenario, study.Empirical(), 20_000, rival, tv=True
    )


def covariances():
    scenario = study.sparse_change(d=20, pairs=2, n=100)
    for tv in (False, True):
        rival = partial(numpy_study.covariance_study, scenario.truth.covariance, 100, tv=tv)
        yield race(
            "empirical covariance", "d = 20", scenario, study.Empirical(), 2000, rival, tv=tv
        )


def bits():
    cases = [
        (20, 20_000, None),
        (500, 4000, None),
        (20, 1000, numpy_study.by_halves),
        (36, 50, numpy_study.by_fourier),
    ]
    for d, replicates, distances in cases:
        truth = ga.BinaryProduct(rng.uniform(0.2, 0.8, d))
        scenario = study.Scenario(truth, truth, 1000)
        rival = partial(numpy_study.binary_study, truth.p, 1000, total_variations=distances)
        yield race(
            "frequencies of bits",
            f"d = {d}",
            scenario,
            study.Empirical(),
            replicates,
            rival,
            tv=bool(distances),
        )


def races():
    yield from means()
    yield from covariances()
    yield from bits()
