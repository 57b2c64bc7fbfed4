"""How far can the advice be from what produced these rows?"""

import math

from gaussadvice import _core
from gaussadvice._base.laws import (
    normal_quantile,
    shift_total_variation,
    special,
)
from gaussadvice._base.options import fraction
from gaussadvice._base.types import Data
from gaussadvice._inputs.rows import Table, as_table, summarise
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._sampling.gaussian_reader import GaussianReader
from gaussadvice.results import Certificate


def likelihood_ratio(moments: Moments, candidate: Gaussian) -> float:
    """Twice the count times the KL divergence of the empirical Gaussian from the candidate."""
    whitening = candidate._whitening
    mean = whitening.whiten(moments._mean - candidate._mean)
    return _core.likelihood_ratio(moments.n, mean, whitening.whiten_matrix(moments._full_scatter))


def certify_mean(rows: Data, advice: object, *, delta: float = 0.05) -> Certificate:
    """An exact upper confidence bound on the advice's TV error, its covariance being known."""
    guess, delta = as_gaussian(advice), fraction("delta", delta)
    reader = GaussianReader(guess)
    moments = summarise(rows, reader.read, guess.dimension, guess.labels)
    if mismatch := support_mismatch(moments, guess):
        return _refusal(mismatch, 0.0, moments.n, delta)
    y = _core.mean_statistic(moments.n, guess._whitening.whiten(moments._mean - guess._mean))
    pvalue = float(special().chdtrc(guess.rank, y)) if guess.rank else 1.0
    if problem := reader.contradiction(moments):
        return _refusal(problem, pvalue, moments.n, delta)
    bound = shift_total_variation(_largest_noncentrality(y, guess.rank, delta) / moments.n)
    return _certificate(bound, pvalue, moments.n, delta)


def certify_gaussian(rows: Data, advice: object, *, delta: float = 0.05) -> Certificate:
    """An upper confidence bound on the TV error of the advice's mean and covariance together.

    It takes more rows than dimensions. With fewer, the bound is 1 and the p-value is from T_n.
    """
    guess, delta = as_gaussian(advice), fraction("delta", delta)
    table = as_table(rows, guess.dimension, guess.labels).require(2, "certify_gaussian")
    reader, n, rank = GaussianReader(), len(table), guess.rank
    moments = reader.read(table)
    if mismatch := support_mismatch(moments, guess) or rank_shortfall(moments, rank):
        return _refusal(mismatch, 0.0, n, delta)
    if n <= rank:
        reason = f"a bound needs at least {rank + 1} rows, and there are {n}"
        return _refusal(reason, _few_rows_pvalue(table, guess), n, delta)
    if rank == 0:
        return _certificate(0.0, 1.0, n, delta)
    statistic = likelihood_ratio(moments, guess)
    pvalue = _core.gaussian_pvalue(statistic, rank, n)
    if problem := reader.contradiction(moments):
        return _refusal(problem, pvalue, n, delta)
    return _certificate(_core.gaussian_tv_bound(statistic, rank, n, delta), pvalue, n, delta)


def _largest_noncentrality(y: float, degrees: int, delta: float) -> float:
    """The noncentrality at which a chi-square is as small as y with probability delta."""
    if degrees == 0 or special().chdtr(degrees, y) <= delta:
        return 0.0
    # The length of the vector is at least its component along the mean.
    ceiling = (math.sqrt(y) + max(normal_quantile(delta), 0)) ** 2
    if y > 1e5 * degrees + 1e6 or delta < 1e-30:  # Beyond where SciPy computes the law well.
        return ceiling
    exact = float(special().chndtrinc(y, degrees, delta))
    return exact if special().chndtr(y, degrees, exact) <= delta * (1 + 1e-6) else ceiling


def _few_rows_pvalue(table: Table, guess: Gaussian) -> float:
    """From the gamma law with the first three null moments of T_n."""
    n, d = len(table), guess.rank
    pairs, cells = n * (n - 1) / 2, d * (d + 1) / 2
    total = pairs * _core.covariance_statistic(
        guess._whitening.whiten(table.dense().astype(float) - guess._mean)
    )
    variance = 4 * cells * pairs
    third = pairs * (8 * d * (d * d + 3 * d + 4) + 16 * (n - 2) * cells)
    scale = third / (2 * variance)
    shape = variance / scale**2
    return float(special().gammaincc(shape, max(shape + total / scale, 0)))


def _certificate(bound: float, pvalue: float, n: int, delta: float) -> Certificate:
    reason = f"the advice is within TV {bound:.3g} of the truth, with confidence {1 - delta:.10g}"
    return Certificate(bound, pvalue, True, reason, n, delta)


def _refusal(reason: str, pvalue: float, n: int, delta: float) -> Certificate:
    return Certificate(1.0, pvalue, False, reason, n, delta)
